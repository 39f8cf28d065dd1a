"""A local run's processes: starting the warm one (see `stages.server`), and stopping them all."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from phonotrace.plan.jobs import Job

_SERVER = "PHONOTRACE_SERVER"
_STOPPING_SECONDS = 10
# Libraries that a stage imports only once it is under way.
_LATE_IMPORTS = {
    "features": ["dask.threaded"],
    "report": ["matplotlib.backends.backend_svg", "pydantic.type_adapter"],
}


def start_server(pending: Sequence[Job]) -> None:
    """Jobs run by themselves if there is none. Only Linux can safely fork these libraries."""
    os.environ.pop(_SERVER, None)
    if sys.platform != "linux" or len(pending) < 3:
        return
    modules = [
        name for job in pending for name in (*job.modules, *_LATE_IMPORTS.get(job.stage, ()))
    ]
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            folder = tempfile.mkdtemp()
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            listener.bind(f"{folder}/jobs")
        except OSError:
            return
        listener.listen(128)
        command = [
            sys.executable,
            "-P",
            "-m",
            "phonotrace.stages",
            "serve",
            str(listener.fileno()),
            "phonotrace.stages.runner",
        ]
        server = subprocess.Popen(
            [*command, *dict.fromkeys(modules)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.kill)
    os.environ[_SERVER] = f"{folder}/jobs"


def stop_jobs() -> None:
    """Tell every process below this one to stop, and do not exit until they have tidied up."""
    processes = psutil.Process().children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    atexit.register(_wait_for, processes)


def _wait_for(processes: list[psutil.Process]) -> None:
    # `psutil.wait_procs` would also wait for zombies, which a container may never reap.
    deadline = time.monotonic() + _STOPPING_SECONDS
    for process in processes:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
