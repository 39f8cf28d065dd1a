"""`python -m phonotrace.stages STAGE KEY THREADS LOG` runs one planned job."""

import os
import sys

# Dask supplies the threads. These are read once, when the libraries load.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

if __name__ == "__main__":
    from phonotrace.stages import server

    if sys.argv[1] == "serve":
        server.serve(int(sys.argv[2]), sys.argv[3:])
        os._exit(0)
    if (status := server.ask(sys.argv[1:])) is None:
        from phonotrace.stages.runner import run_job

        status = run_job(*sys.argv[1:])
    sys.stdout.flush()
    # Tearing down the numerical libraries takes longer than many jobs do.
    os._exit(status)
