"""Running a job so that its result appears whole or not at all."""

import gc
import os
import resource
import shutil
import signal
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from phonotrace.errors import InputError
from phonotrace.interrupts import on_interrupt
from phonotrace.plan import cache, jobs, ownership
from phonotrace.stages.work import Work, read_json

# A process runs one job, and this is where it writes.
_scratch: Path | None = None


def run_job(stage: str, key: str, threads: str, log: str) -> int:
    """Run the job that the plan left an order for, and give its exit status."""
    global _scratch
    order = read_json(jobs.order_file(stage, key))
    folder = (jobs.CACHE / stage / key).absolute()
    inputs = {
        role: [jobs.CACHE.absolute() / name for name in names]
        for role, names in order["inputs"].items()
    }
    _scratch = cache.scratch_for(folder)
    on_interrupt(lambda _number: abandon())
    work = Work(
        f"{stage}/{key}", _scratch, order["params"], inputs, order.pop("context"),
        tuple(order["modules"]), order["versions"], int(threads), Path(log).absolute(),
    )  # fmt: skip
    try:
        work.log.parent.mkdir(parents=True, exist_ok=True)
        if stage == "publish":
            _stage(work).run(work)
            return 0
        if work.context["again"] or not cache.is_whole(folder):
            _compute(work, order | {"key": key}, folder)
        (folder / jobs.MARKER).touch()
    except Exception as error:
        # On a full disk, this makes room for the log.
        shutil.rmtree(work.output, ignore_errors=True)
        _complain(work, error)
        return 1
    finally:
        shutil.rmtree(work.output, ignore_errors=True)
    return 0


def abandon() -> NoReturn:
    """End this process at once, and leave nothing of its job."""
    if _scratch is None:
        os._exit(1)
    # Other threads may still be writing there, and only replacing the process stops them.
    tidy = "import shutil, sys; shutil.rmtree(sys.argv[1], ignore_errors=True); sys.exit(1)"
    # Another signal is likely, and must not stop the tidying.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    os.execv(sys.executable, [sys.executable, "-I", "-S", "-c", tidy, str(_scratch)])


def _compute(work: Work, record: dict[str, Any], folder: Path) -> None:
    started = time.monotonic()
    work.require_planned_code("the installed code now", "run the same command again")
    work.output.mkdir(parents=True)
    _stage(work).run(work)
    # macOS counts bytes, and Linux kilobytes.
    units_per_megabyte = 1 << 20 if sys.platform == "darwin" else 1 << 10
    usage = {
        "seconds": round(time.monotonic() - started, 3),
        "threads": work.threads,
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // units_per_megabyte,
    }
    cache.seal(work.output, record | usage)
    for kept in cache.install(work.output, folder, replace=work.context["again"]):
        work.say(ownership.note_on(kept))


def _stage(work: Work) -> Any:
    # Imports allocate many objects and free none, so collecting during them is wasted.
    gc.disable()
    module = [import_module(name) for name in work.modules][0]  # noqa: RUF015
    gc.freeze()
    gc.enable()
    return module


def _complain(work: Work, error: Exception) -> None:
    try:
        work.say(f"error: {_explanation(work, error)}")
    except OSError:
        print(f"error: {work.name}: {error}; its log could not be written", file=sys.stderr)


def _explanation(work: Work, error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"{work.name} ran out of memory; use fewer jobs, or a smaller `context`"
    if damaged := _unmark_damaged_inputs(work):
        return f"{damaged[0]} is damaged; run the same command again, which will make it anew"
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{work.name}: {error}; mend that and run the same command again"
    with work.log.open("a", encoding="utf-8") as log:
        traceback.print_exception(error, file=log)
    return (
        f"{work.name} failed unexpectedly ({type(error).__name__}: {error}); "
        f"please report it, with {work.log}"
    )


def _unmark_damaged_inputs(work: Work) -> list[Path]:
    """A failing disk can change a file and not its times, which the plan's quick check misses."""
    folders = dict.fromkeys(folder for own in work.inputs.values() for folder in own)
    damaged = [folder for folder in folders if not cache.is_whole(folder, thorough=True)]
    for folder in damaged:
        (folder / jobs.MARKER).unlink(missing_ok=True)
    return damaged
