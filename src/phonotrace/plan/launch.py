"""Starting the warm process that runs a local run's jobs; see `stages.server`."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from phonotrace.plan.jobs import Job

_SERVER = "PHONOTRACE_SERVER"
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
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.kill)
    os.environ[_SERVER] = f"{folder}/jobs"
