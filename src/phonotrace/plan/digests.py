"""Digests of input files' contents, remembered for as long as a file shows no sign of change."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

# A file written this recently could change again within one tick of its clock.
_SETTLED_NS = 2 * 10**9
# Planning only reads, since it may be for a dry run. What it learns waits here for a real one.
_unwritten: dict[Path, dict[str, list[str]]] = {}


def file_digest(path: str | Path) -> str:
    """Empty if the file cannot be read; reading it for its content will say why."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs as much as the read)
            while block := file.read(1 << 17):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()[:20]


def stamp_of(stat: os.stat_result) -> str:
    """What changes whenever a file is written or replaced, even if its times are put back."""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


class Digests:
    def __init__(self, cache: Path, root: Path) -> None:
        self._root = f"{root.absolute()}/"
        self._file = (
            cache / "digests" / f"{hashlib.sha256(os.fsencode(self._root)).hexdigest()[:16]}.json"
        )
        self._known: dict[str, list[str]] = {}
        self._changed = False
        with suppress(OSError, ValueError):
            self._known = json.loads(self._file.read_bytes())

    def of(self, path: str) -> str:
        """`path` is relative to the root, or absolute."""
        full = path if path.startswith("/") else self._root + path
        try:
            stat = os.stat(full)  # noqa: PTH116
        except (OSError, ValueError):
            return ""
        stamp = stamp_of(stat)
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        digest = file_digest(full)
        if digest and time.time_ns() - stat.st_ctime_ns > _SETTLED_NS:
            self._known[path], self._changed = [stamp, digest], True
        return digest

    def save(self) -> None:
        """Have `write_saved_digests` keep what has been learnt, for later runs."""
        if self._changed:
            _unwritten.setdefault(self._file.absolute(), {}).update(self._known)
            self._changed = False


def write_saved_digests() -> None:
    while _unwritten:
        path, known = _unwritten.popitem()
        write_atomically(path, json.dumps(known))


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        scratch.write_text(text, encoding="utf-8")
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
