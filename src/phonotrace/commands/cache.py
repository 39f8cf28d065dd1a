"""`status` and `clean`: what the cache holds, against what the config and the results need."""

import fcntl
import os
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.errors import InputError
from phonotrace.plan import cache, jobs
from phonotrace.plan.config import load_config
from phonotrace.plan.jobs import CACHE, RESULTS, Job
from phonotrace.plan.workflow import Plan


def status(options: Namespace) -> None:
    plan = Plan(load_config(options.configfile))
    for name, publication in plan.experiments.items():
        pending = [job for job in publication.with_upstream() if not plan.is_done(job)]
        print(f"{name}: {f'{len(pending)} jobs to run' if pending else 'up to date'}")
        earlier = list(jobs.ancestry(jobs.published(RESULTS / name)).values())
        for job in pending:
            print(f"  {job.name}: {_reason(job, earlier)}")


def clean(options: Namespace) -> None:
    if not (CACHE / OUTPUT_TAG).is_dir():
        raise InputError("there is no phonotrace cache here; give the working directory with -d")
    with ExitStack() as stack:
        is_idle = _lock_out_runs(stack)
        used = _used_by_results()
        if options.configfile or Path("config.yaml").exists():
            used |= {job.name for job in Plan(load_config(options.configfile)).jobs.values()}
        sizes = [
            _discard(folder, options.dry_run) for folder in _unused(used, with_scratch=is_idle)
        ]
        if is_idle and not options.dry_run:
            for order in filter(jobs.is_order, jobs.ORDERS.glob("*.json")):
                order.unlink()
    done = "Would delete" if options.dry_run else "Deleted"
    print(f"{done} {len(sizes)} jobs, {sum(sizes) / 1e6:.1f} MB.")


def _unused(used: set[str], *, with_scratch: bool) -> Iterator[Path]:
    """Finished jobs that nothing uses and, if no job can be running, the remains of killed ones."""
    for stage in jobs.STAGES:
        for folder in sorted((CACHE / stage).glob("*")):
            is_job = not folder.is_symlink() and jobs.recorded(folder)
            is_unused = is_job and f"{stage}/{folder.name}" not in used
            if is_unused or (with_scratch and cache.is_scratch(folder)):
                yield folder


def _discard(folder: Path, dry_run: bool) -> int:
    """Delete what is phonotrace's in a folder, and give its size in bytes."""
    print(folder)
    if cache.is_scratch(folder):
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        if not dry_run:
            shutil.rmtree(folder)
        return size
    size = sum((folder / name).stat().st_size for name in cache.own_files(folder))
    if not dry_run:
        cache.evict(folder)
        if folder.exists():
            print("  it stays, holding only files that phonotrace cannot tell are its own")
    return size


def _lock_out_runs(stack: ExitStack) -> bool:
    """Keep runs from starting until `stack` closes. False if the file system has no locks."""
    try:
        lock = stack.enter_context(jobs.RUNNING.open("r+"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("a run is using this cache; clean when it has finished") from None
    except OSError:
        return False
    return True


def _used_by_results() -> set[str]:
    """The jobs that results/ came from, and those that the user's own links there lead to."""
    folders: list[Path] = []
    cache_root = CACHE.resolve()
    for experiment in RESULTS.glob("*"):
        folders += jobs.published(experiment)
    for root, subfolders, files in os.walk(RESULTS):
        links = (Path(root, name) for name in subfolders + files if Path(root, name).is_symlink())
        for target in map(Path, map(os.path.realpath, links)):
            if target.is_relative_to(cache_root):
                folders.append(CACHE.joinpath(*target.relative_to(cache_root).parts[:2]))
    # A job whose provenance is damaged has no ancestry, but is still in use.
    return {f"{folder.parent.name}/{folder.name}" for folder in folders} | set(
        jobs.ancestry(folders)
    )


def _reason(job: Job, earlier: list[dict[str, Any]]) -> str:
    if job.stage == "publish":
        return "results/ has to be brought up to date"
    if any(each["key"] == job.key for each in earlier) or jobs.recorded(job.folder):
        return "its files are damaged or incomplete"
    like = [each for each in earlier if each["modules"] == list(job.modules)]
    if not like:
        return "it is new"
    recipe = jobs.as_stored(job.recipe)
    changes = min((list(_changes(each, recipe)) for each in like), key=len)
    return "; ".join(dict.fromkeys(changes[:6]))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    if old["inputs"] != new["inputs"]:
        yield "an input changed"
    if new["stage"] not in ("evaluate", "report") or old["inputs"] == new["inputs"]:
        yield from _differences(old["params"], new["params"], "")
    for name, version in new["versions"].items():
        if old["versions"].get(name) != version:
            yield "its code changed" if name == "code" else f"{name} is now {version}"


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(name), new.get(name), name)
    elif old != new:
        yield (
            "the corpus's files changed"
            if key == "contents"
            else f"{key}: {str(old)[:40]} → {str(new)[:40]}"
        )
