"""One warm process that forks a local run's jobs, so that the libraries load only once.

`serve` runs in that process, and `ask` in each job's own command.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

ADDRESS = "PHONOTRACE_SERVER"


def ask(arguments: Sequence[str]) -> int | None:
    """Have the server run a job. Its exit status, or None if no server takes it.

    The arguments are the stage, the key, the number of threads and the log.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS])
            socket.send_fds(connection, [json.dumps([os.getcwd(), *arguments]).encode()], [1, 2])  # noqa: PTH109
            if not connection.recv(1):
                return None
        except (KeyError, OSError):
            return None
        status = connection.recv(1)
    if not status:
        stage, key, _, log = arguments
        message = f"error: {stage}/{key} was killed, perhaps for want of memory"
        print(message, file=sys.stderr)
        with suppress(OSError), open(log, "a", encoding="utf-8") as file:  # noqa: PTH123
            print(message, file=file)
    return status[0] if status else 1


def serve(descriptor: int, modules: list[str]) -> None:
    """Import `modules` between requests, until standard input closes."""
    listener = socket.socket(fileno=descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    while True:
        ready, _, _ = select.select([listener, sys.stdin], [], [], 0 if modules else None)
        if sys.stdin in ready:
            # The run was killed outright, so it could not remove the socket's folder.
            shutil.rmtree(os.path.dirname(listener.getsockname()), ignore_errors=True)  # noqa: PTH120
            return
        if not ready:
            # A module that fails here fails again in its job, which reports it.
            with suppress(Exception):
                import_module(modules.pop(0))
            continue
        with listener.accept()[0] as connection:
            if not os.fork():
                listener.close()
                _run(connection)


def _run(connection: socket.socket) -> None:
    import threading
    import traceback

    from phonotrace.stages import runner

    def stop_with_client() -> None:
        with suppress(OSError):
            connection.recv(1)
        runner.abandon()

    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        message, outputs, _, _ = socket.recv_fds(connection, 1 << 16, 2)
        folder, *arguments = json.loads(message)
        os.chdir(folder)
        for target, output in enumerate(outputs, 1):
            os.dup2(output, target)
        connection.send(b"+")
        threading.Thread(target=stop_with_client, daemon=True).start()
        status = runner.run_job(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            connection.send(bytes([status]))
        os._exit(0)
