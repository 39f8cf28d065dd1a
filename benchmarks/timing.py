"""What the benchmarks share. Importing this holds BLAS to one thread."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy  # noqa: F401  (threadpoolctl limits only the libraries already loaded)
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_limits

from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.resources import ROOT

CORPORA = Path(os.environ["PHONOTRACE_CORPORA"]).resolve()
threadpool_limits(1)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work, repeats=3):
    """The fastest of several runs, which leaves out compilation."""
    return min(seconds(work) for _ in range(repeats))


def report(what, ours, peer, theirs):
    print(f"{what}: {ours:.4g} s; {peer}: {theirs:.4g} s; ratio {theirs / ours:.2f}", flush=True)


def shell(folder, *arguments, cores=None, **env):
    """Run a Python module or script, and give its wall time."""
    limit = (
        (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]))
        if cores
        else None
    )
    command = [sys.executable, *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(
            command,
            cwd=folder,
            env=os.environ | env,
            preexec_fn=limit,
            check=True,
            stdout=subprocess.DEVNULL,
        )
    )


def pipeline(folder, experiment, jobs=16, *, fresh=True, **options):
    """`snakemake` on one experiment, called `e`."""
    for name in ("cache", "results") if fresh else ():
        shutil.rmtree(Path(folder, name), ignore_errors=True)
    Path(folder, "config.yaml").write_text(json.dumps({"experiments": {"e": experiment}}))
    return shell(
        folder, "-m", "snakemake", "-s", ROOT / "Snakefile", "-j", jobs, "--quiet", "all", **options
    )


def utterances_of(format, path):
    listing = list_corpus(CorpusSettings(format=format, path=str(CORPORA / path)))
    Inspection(listing.utterances, listing.root).read_headers()
    return listing.utterances, listing.root
