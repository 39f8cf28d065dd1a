"""Changing folders that may also hold a user's files.

A file is phonotrace's only while a record names it and it still has the recorded content.
Anything else is left where it is or, if it is in the way, renamed.
"""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from phonotrace.plan.digests import file_digest


def is_plain_file(folder: Path, name: str) -> bool:
    """Whether `name` is a file below `folder`, with no symbolic link on the way to it."""
    path = folder / name
    return path.is_file() and path.resolve() == folder.resolve() / name


def holds(path: Path, digests: Container[str]) -> bool:
    """Whether this is a file, and not a link to one, with one of these contents."""
    return not path.is_symlink() and path.is_file() and file_digest(path) in digests


def store_of(name: str) -> str:
    """The zarr store that holds the file of this relative name, or '' if none does."""
    store, suffix, _ = name.partition(".zarr/")
    return f"{store}.zarr" if suffix else ""


def set_aside(folder: Path, name: str, tag: str = "edited") -> Path:
    """Rename `NAME.csv` to `NAME.edited-1.csv`, or the next free number, and give that path.

    A part of a store moves out of it, because there a stray file would be read as its own.
    """
    path = folder / name
    store = store_of(name)
    for number in count(1):
        if store:
            free = folder / f"{store}.{tag}-{number}" / path.relative_to(folder / store)
        else:
            free = path.with_name(f"{path.stem}.{tag}-{number}{path.suffix}")
        if not os.path.lexists(free):
            break
    free.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(free)


def note_on(kept: Path) -> str:
    return f"note: a file or folder that phonotrace cannot tell is its own is now {kept}"


def make_parents(folder: Path, name: str) -> Iterator[Path]:
    """Make the folders that `name` needs, and give whatever had to be set aside for them."""
    for parent in reversed(Path(name).parents):
        if os.path.lexists(folder / parent) and not (folder / parent).is_dir():
            yield set_aside(folder, str(parent))
        (folder / parent).mkdir(exist_ok=True)


def remove(folder: Path, name: str) -> None:
    """Delete a file or link, and the folders below `folder` that held nothing else."""
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
