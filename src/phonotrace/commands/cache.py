"""`status` and `clean`: what the cache holds, against what the config and the results need."""

import fcntl
import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.errors import InputError
from phonotrace.plan import jobs
from phonotrace.plan.config import load_config
from phonotrace.plan.jobs import CACHE, RESULTS, Job
from phonotrace.plan.workflow import Plan


def status(options: Namespace) -> None:
    plan = Plan(load_config(options.configfile))
    for name, publication in plan.experiments.items():
        pending = [job for job in publication.with_upstream() if not plan.is_done(job)]
        print(f"{name}: {f'{len(pending)} jobs to run' if pending else 'up to date'}")
        earlier = list(_used_by(RESULTS / name).values())
        for job in pending:
            print(f"  {job.name}: {_reason(job, earlier)}")


def clean(options: Namespace) -> None:
    if not (CACHE / OUTPUT_TAG).is_dir():
        raise InputError("there is no phonotrace cache here; give the working directory with -d")
    with jobs.RUNNING.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("a run is using this cache; clean when it has finished") from None
        kept = {name for folder in RESULTS.glob("*") for name in _used_by(folder)}
        if options.configfile or Path("config.yaml").exists():
            kept |= {job.name for job in Plan(load_config(options.configfile)).jobs.values()}
        unused = [
            folder
            for stage in jobs.STAGES
            for folder in sorted((CACHE / stage).glob("*"))
            if folder.is_dir() and f"{stage}/{folder.name}" not in kept
        ]
        size = sum(
            path.stat().st_size for folder in unused for path in folder.rglob("*") if path.is_file()
        )
        for folder in unused:
            print(folder)
            if not options.dry_run:
                jobs.evict(folder)
        if not options.dry_run:
            shutil.rmtree(jobs.order_file("", "").parent, ignore_errors=True)
    print(
        f"{'Would delete' if options.dry_run else 'Deleted'} {len(unused)} folders, "
        f"{size / 1e6:.1f} MB."
    )


def _used_by(folder: Path) -> dict[str, dict[str, Any]]:
    try:
        return jobs.ancestry(jobs.published(folder))
    except InputError:
        return {}


def _reason(job: Job, earlier: list[dict[str, Any]]) -> str:
    if job.stage == "publish":
        return "results/ has to be brought up to date"
    if any(each["key"] == job.key for each in earlier) or job.folder.exists():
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
