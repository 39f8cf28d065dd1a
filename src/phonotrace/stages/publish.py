"""Fill results/EXPERIMENT: copies of the tables, which users may edit, and links to the arrays."""

import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.plan.digests import file_digest, write_atomically
from phonotrace.plan.jobs import CACHE, PROVENANCE, RESULTS, provenance
from phonotrace.stages.work import Work, read_json


def run(work: Work) -> None:
    folder = RESULTS / work.params["experiment"]
    state = folder / OUTPUT_TAG
    state.mkdir(parents=True, exist_ok=True)
    with FileLock(state / "lock"):
        for marker in state.glob("?" * 20):
            marker.unlink()
        names = _publish(work, folder, state / "copies.json")
        write_atomically(state / work.name.partition("/")[2], json.dumps(names))


def _publish(work: Work, folder: Path, ledger: Path) -> list[str]:
    copies = {
        name: job / name for job in work.inputs["copies"] for name in provenance(job)["files"]
    }
    copies.pop(PROVENANCE, None)
    links = _links(work)
    # Each copy's digests so far, by which a file that the user has edited is told from ours.
    ours: dict[str, list[str]] = read_json(ledger) if ledger.exists() else {}
    for name, source in copies.items():
        ours[name] = sorted({*ours.get(name, []), file_digest(source)})
    write_atomically(ledger, json.dumps(ours))
    for path in [
        Path(root, name)
        for root, *entries in os.walk(folder)
        for names in entries
        for name in names
    ]:
        if path.is_symlink() and CACHE.name in path.readlink().parts:
            path.unlink()
    for name, digests in ours.items():
        path = folder / name
        if path.exists() and file_digest(path) not in digests:
            if path.suffix == ".TextGrid":
                work.say(f"note: {path} has been edited, so it is kept as it is")
                continue
            _set_aside(work, path)
        if name in copies:
            path.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(copies[name], ledger.with_name("copying"))).replace(path)
        else:
            path.unlink(missing_ok=True)
    for name, target in links.items():
        path = folder / name
        if path.exists():
            _set_aside(work, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(target.absolute(), path.parent.resolve()))
    for root, _, _ in os.walk(folder / "models", topdown=False):
        with suppress(OSError):
            Path(root).rmdir()
    used = {
        role: sorted({f"{job.parent.name}/{job.name}" for job in own})
        for role, own in work.inputs.items()
    }
    write_atomically(ledger.with_name("jobs.json"), json.dumps(used))
    return [*copies, *links]


def _links(work: Work) -> dict[str, Path]:
    """A folder of stores is linked store by store, so that a search for *.zarr finds them."""
    links: dict[str, Path] = {}
    for name, path in work.params["links"].items():
        target = CACHE / path
        if not path.endswith(".zarr"):
            links |= {f"{name}/{each.name}": each for each in sorted(target.glob("*.zarr"))}
        elif target.exists():
            links[name] = target
    return links


def _set_aside(work: Work, path: Path) -> None:
    names = (path.with_name(f"{path.stem}.edited-{number}{path.suffix}") for number in count(1))
    work.say(
        f"note: {path} has been edited, so it is kept as "
        f"{path.rename(next(n for n in names if not n.exists()))}"
    )
