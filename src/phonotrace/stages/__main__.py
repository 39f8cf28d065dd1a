"""`python -m phonotrace.stages STAGE KEY THREADS` runs one planned job."""

import os
import sys

# Dask supplies the threads. These are read once, when the libraries load.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

if __name__ == "__main__":
    from phonotrace.stages.runner import run_job

    status = run_job(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    sys.stdout.flush()
    # Tearing down the numerical libraries takes longer than many jobs do.
    os._exit(status)
