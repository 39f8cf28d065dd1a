"""A job's folder: recording its files, checking them, and replacing or deleting only those."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from phonotrace.plan import ownership
from phonotrace.plan.digests import file_digest, stamp_of, write_atomically
from phonotrace.plan.jobs import KEY, MARKER, PROVENANCE, recorded


def scratch_for(folder: Path) -> Path:
    """A new name under which a job can write what will become `folder`."""
    return folder.with_name(f".{folder.name}.{os.urandom(4).hex()}")


def is_scratch(folder: Path) -> bool:
    named = re.fullmatch(rf"\.{KEY}\.[0-9a-f]{{8}}", folder.name)
    return bool(named) and folder.is_dir() and not folder.is_symlink()


def seal(scratch: Path, record: dict[str, Any]) -> None:
    """Write the provenance, with each file's size, digest and stamp, and then the marker."""
    paths = sorted(path for path in scratch.rglob("*") if path.is_file())
    names = {path.relative_to(scratch).as_posix(): path for path in paths}
    contents = {
        "files": {name: path.stat().st_size for name, path in names.items()},
        "digests": {name: file_digest(path) for name, path in names.items()},
        "stamps": {name: stamp_of(path.stat()) for name, path in names.items()},
    }
    (scratch / PROVENANCE).write_text(json.dumps(record | contents, indent=1))
    (scratch / MARKER).touch()


def is_whole(
    folder: Path, digest: Callable[[str], str] = file_digest, *, thorough: bool = False
) -> bool:
    """Whether a job finished here, and every file that it wrote still has its content.

    Unless `thorough`, only files that were touched since the job ended are given to `digest`.
    """
    record = recorded(folder)
    if record is None:
        return False
    root = str(folder.absolute())
    return all(_is_intact(root, name, record, digest, thorough) for name in record["files"])


def _is_intact(
    root: str, name: str, record: dict[str, Any], digest: Callable[[str], str], thorough: bool
) -> bool:
    path = f"{root}/{name}"
    try:
        stat = os.stat(path)  # noqa: PTH116  (a Path costs more than the call)
    except OSError:
        return False
    if stat.st_size != record["files"][name]:
        return False
    # Version 0.1 recorded sizes alone.
    if "digests" not in record:
        return True
    untouched = not thorough and stamp_of(stat) == record["stamps"].get(name)
    return untouched or digest(path) == record["digests"].get(name)


def own_files(folder: Path) -> list[str]:
    """The files that are provably the job's, in an order in which they can be deleted."""
    record = recorded(folder)
    if record is None:
        return []
    root = str(folder.absolute())
    names = [
        name
        for name in record["files"]
        if ownership.is_plain_file(folder, name)
        and _is_intact(root, name, record, file_digest, thorough=False)
    ]
    has_marker = ownership.is_plain_file(folder, MARKER) and not (folder / MARKER).stat().st_size
    return [MARKER, *names, PROVENANCE] if has_marker else [*names, PROVENANCE]


def evict(folder: Path) -> None:
    """Delete a job's own files, and its folder unless something else is in it."""
    names = own_files(folder)
    for name in names:
        ownership.remove(folder, name)
    if names:
        with suppress(OSError):
            folder.rmdir()


def install(scratch: Path, folder: Path, *, replace: bool) -> list[Path]:
    """Make a sealed job the content of `folder`, and give whatever had to be set aside.

    Unless `replace`, a whole result that another run finished first is kept instead.
    """
    # One rename is enough, unless the folder already holds something.
    with suppress(OSError):
        scratch.rename(folder)
        return []
    if not replace and is_whole(folder):
        return []
    record = json.loads((scratch / PROVENANCE).read_bytes())
    earlier = set(own_files(folder)) - {MARKER}
    aside: list[Path] = []
    for name in earlier - {PROVENANCE, *record["files"]}:
        ownership.remove(folder, name)
    for name, digest in record["digests"].items():
        path = folder / name
        aside += ownership.make_parents(folder, name)
        if os.path.lexists(path) and name not in earlier and not ownership.holds(path, [digest]):
            aside.append(ownership.set_aside(folder, name))
        (scratch / name).replace(path)
        record["stamps"][name] = stamp_of(path.stat())
    if os.path.lexists(folder / PROVENANCE) and recorded(folder) is None:
        aside.append(ownership.set_aside(folder, PROVENANCE))
    write_atomically(folder / PROVENANCE, json.dumps(record, indent=1))
    return aside
