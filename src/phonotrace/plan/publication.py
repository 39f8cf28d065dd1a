"""What phonotrace has put in results/NAME, by which a user's own files are told from it."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.plan import ownership
from phonotrace.plan.digests import file_digest, write_atomically
from phonotrace.plan.jobs import KEY, provenance, published

# Copies of the jobs' small files, with which `export` needs no cache.
RECORDS = f"{OUTPUT_TAG}/records"
# Where each store lay in the cache.
STORES = f"{OUTPUT_TAG}/stores.json"


class Publication:
    """One experiment's folder of results, and its ledger.

    The ledger names each copy with its digests, and each link with its targets. A name has
    several while it is being replaced, so that an interrupted change disowns nothing.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = folder / OUTPUT_TAG
        self.copies: dict[str, list[str]] = _read(self.state / "copies.json", {})
        self.links: dict[str, list[str]] = _read(self.state / "links.json", {})

    def is_complete(self, key: str, digest: Callable[[str], str]) -> bool:
        """Whether all that this job published is there. Tables may be edited, but not stores."""
        names = _read(self.state / key, None)
        if names is None or not all((self.folder / name).exists() for name in names):
            return False
        return all(
            digest(str((self.folder / name).absolute())) in digests
            for name, digests in self.copies.items()
            if ownership.store_of(name)
        )

    def is_users(self, name: str) -> bool:
        """Whether something has this name that is not a copy as it was published."""
        path = self.folder / name
        return os.path.lexists(path) and not ownership.holds(path, self.copies.get(name, []))

    def update(self, copies: dict[str, Path], stores: dict[str, Path]) -> Iterator[str]:
        """Replace what was published with these files and stores, and yield notes for the user."""
        self._adopt_unlisted_links(stores)
        links: dict[str, str] = {}
        if self._can_link():
            links = {name: self._target(name, store) for name, store in stores.items()}
        else:
            copies = copies | dict(_files_of(stores))
        digests = {name: file_digest(source) for name, source in copies.items()}
        copied_stores = {ownership.store_of(name) for name in self.copies}
        for ledger, planned in ((self.copies, digests), (self.links, links)):
            for name, proof in planned.items():
                ledger[name] = sorted({*ledger.get(name, []), proof})
        self._save()

        for marker in self._markers():
            marker.unlink(missing_ok=True)
        for name in self.links:
            if self._is_own_link(name):
                ownership.remove(self.folder, name)
        for name in sorted(self.copies.keys() - copies.keys()):
            yield from self._clear(name)
            if ownership.holds(self.folder / name, self.copies[name]):
                ownership.remove(self.folder, name)
        for name in sorted(stores.keys() | self.links.keys()):
            # Only a store that we copied is mended file by file. Any other would pass for current.
            mended = name in copied_stores and name not in links
            if os.path.lexists(self.folder / name) and not mended:
                yield ownership.note_on(ownership.set_aside(self.folder, name))
        for name, source in copies.items():
            yield from self._copy(source, name, digests[name])
        for name, target in links.items():
            yield from map(ownership.note_on, ownership.make_parents(self.folder, name))
            (self.folder / name).symlink_to(target)

        self.copies = {name: [digest] for name, digest in digests.items()}
        self.links = {name: [target] for name, target in links.items()}
        self._save()

    def withdraw(self) -> None:
        """Delete all that is still as it was published."""
        for name in self.links:
            if self._is_own_link(name):
                ownership.remove(self.folder, name)
        for name, digests in self.copies.items():
            if ownership.holds(self.folder / name, digests):
                ownership.remove(self.folder, name)

    def _copy(self, source: Path, name: str, digest: str) -> Iterator[str]:
        path = self.folder / name
        yield from map(ownership.note_on, ownership.make_parents(self.folder, name))
        yield from self._clear(name)
        if not os.path.lexists(path) or ownership.holds(path, set(self.copies[name]) - {digest}):
            scratch = Path(shutil.copyfile(source, self.state / "copying"))
            # A folder that the user has linked to may be on another disk.
            shutil.move(scratch, path)

    def _clear(self, name: str) -> Iterator[str]:
        """Move what is not ours from this name, unless it is a corrected TextGrid."""
        path = self.folder / name
        if not self.is_users(name):
            return
        if path.suffix == ".TextGrid" and path.is_file():
            yield f"note: {path} has been edited, so it is kept as it is"
        else:
            yield ownership.note_on(ownership.set_aside(self.folder, name))

    def _is_own_link(self, name: str) -> bool:
        path = self.folder / name
        return path.is_symlink() and str(path.readlink()) in self.links[name]

    def _target(self, name: str, store: Path) -> str:
        return os.path.relpath(store.absolute(), (self.folder / name).parent.resolve())

    def _can_link(self) -> bool:
        """exFAT and some network shares have no symbolic links."""
        trial = self.state / f"link-{os.urandom(4).hex()}"
        try:
            trial.symlink_to("lock")
        except OSError:
            return False
        trial.unlink()
        return True

    def _adopt_unlisted_links(self, stores: dict[str, Path]) -> None:
        """Version 0.1 listed no targets, so its links are known by their names and their jobs."""
        if (self.state / "links.json").exists():
            return
        jobs = tuple(f"/cache/{job.parent.name}/{job.name}/" for job in published(self.folder))
        names = {name for marker in self._markers() for name in _read(marker, [])}
        for name in names | stores.keys():
            if (self.folder / name).is_symlink():
                target = str((self.folder / name).readlink())
                if any(job in target for job in jobs):
                    self.links[name] = [target]
            elif name in names and name not in self.copies:
                # What stands in a link's place is not ours, but must not pass for current.
                self.links[name] = []

    def _markers(self) -> list[Path]:
        return [path for path in self.state.iterdir() if re.fullmatch(KEY, path.name)]

    def _save(self) -> None:
        write_atomically(self.state / "copies.json", json.dumps(self.copies))
        write_atomically(self.state / "links.json", json.dumps(self.links))


def _files_of(stores: dict[str, Path]) -> Iterator[tuple[str, Path]]:
    """The files that each store's job wrote, by their names in the results."""
    for name, store in stores.items():
        job = Path(*store.parts[:3])  # cache/STAGE/KEY
        prefix = f"{store.relative_to(job).as_posix()}/"
        for file in provenance(job)["files"]:
            if file.startswith(prefix):
                yield f"{name}/{file.removeprefix(prefix)}", job / file


def _read(path: Path, default: Any) -> Any:
    """A lost or damaged part of the ledger only means that less can be shown to be ours."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return default
