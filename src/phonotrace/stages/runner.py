"""Running a job so that its result appears whole or not at all."""

import gc
import json
import os
import resource
import shutil
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from phonotrace.errors import InputError
from phonotrace.plan import jobs
from phonotrace.stages.work import Work, read_json


def run_job(stage: str, key: str, threads: int) -> int:
    """The exit status."""
    started = time.monotonic()
    order, folder = read_json(jobs.order_file(stage, key)), (jobs.CACHE / stage / key).absolute()
    inputs = {
        role: [jobs.CACHE.absolute() / name for name in names]
        for role, names in order["inputs"].items()
    }
    scratch = folder.with_name(f".{key}.{os.urandom(4).hex()}")
    work = Work(
        f"{stage}/{key}", scratch, order["params"], inputs, order.pop("context"),
        tuple(order["modules"]), order["versions"], threads, jobs.log_file(stage, key).absolute(),
    )  # fmt: skip
    try:
        work.log.parent.mkdir(parents=True, exist_ok=True)
        if stage == "publish":
            _stage(work).run(work)
            return 0
        if not jobs.is_whole(folder):
            work.require_planned_code("the installed code now", "run the same command again")
            scratch.mkdir(parents=True)
            _stage(work).run(work)
            _seal(work, order | {"key": key, "seconds": round(time.monotonic() - started, 3)})
            _move_into_place(scratch, folder)
        (folder / jobs.MARKER).touch()
    except (InputError, OSError, MemoryError) as error:
        shutil.rmtree(scratch, ignore_errors=True)
        _complain(work, error)
        return 1
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return 0


def _stage(work: Work) -> Any:
    # Imports allocate many objects and free none, so collecting during them is wasted.
    gc.disable()
    module = [import_module(name) for name in work.modules][0]  # noqa: RUF015
    gc.freeze()
    gc.enable()
    return module


def _complain(work: Work, error: Exception) -> None:
    message = f"error: {error}"
    if isinstance(error, MemoryError):
        message = f"error: {work.name} ran out of memory; use fewer jobs, or a smaller `context`"
    elif isinstance(error, OSError):
        message = f"error: {work.name}: {error}; mend that and run the same command again"
    try:
        work.say(message)
    except OSError:
        print("error: the log could not be written either", file=sys.stderr)


def _seal(work: Work, record: dict[str, Any]) -> None:
    files = sorted(path for path in work.output.rglob("*") if path.is_file())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (
        20 if sys.platform == "darwin" else 10
    )
    sizes = {str(path.relative_to(work.output)): path.stat().st_size for path in files}
    record |= {"threads": work.threads, "peak_megabytes": peak, "files": sizes}
    (work.output / jobs.PROVENANCE).write_text(json.dumps(record, indent=1))


def _move_into_place(scratch: Path, folder: Path) -> None:
    try:
        scratch.rename(folder)
    except OSError:
        # Another run may have finished the same job first.
        if not jobs.is_whole(folder):
            jobs.evict(folder)
            scratch.rename(folder)
