"""What the benchmarks share. Importing this holds BLAS to one thread."""

import os
import time
from pathlib import Path

import numpy  # noqa: F401  (threadpoolctl limits only the libraries already loaded)
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_limits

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
