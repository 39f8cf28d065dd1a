"""Every benchmark, or those named: `python benchmarks/run.py [kernels models interfaces ...]`.

Set PHONOTRACE_CORPORA, and leave the machine otherwise idle. `interfaces.whole_job` runs one part.
"""

import sys
from importlib import import_module

for name in sys.argv[1:] or ["kernels", "models", "interfaces", "scale", "spelling"]:
    module, _, part = name.partition(".")
    print(f"== {name}", flush=True)
    getattr(import_module(module), part or "main")()
