"""Finding a corpus's files. Paths are plain strings, because a corpus may have a million."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

# In order of preference, where one recording is present in several forms.
AUDIO = (
    ".wav", ".flac", ".sph", ".wv1", ".nist", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64",
    ".rf64", ".ogg", ".oga", ".opus", ".mp3",
    # These cannot be read, but must be reported and not passed over.
    ".m4a", ".aac", ".wma", ".webm", ".amr",
)  # fmt: skip
TRACKS = (".ema", ".txy", ".pos")
# Marks the folders that phonotrace writes, which may lie inside a corpus.
OUTPUT_TAG = ".phonotrace"
NO_COMPANION = "file beside it"


def walk(root: Path, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Every file below `root` that is not hidden, relative to it, in order."""
    folder = root / prefix
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(
            f"{folder}: {error.strerror}; `path` should name the corpus's folder"
        ) from None
    real = os.path.realpath(folder)
    if real in above or (prefix and any(entry.name == OUTPUT_TAG for entry in entries)):
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from walk(root, f"{prefix}{entry.name}/", above | {real})
        else:
            yield prefix + entry.name


def without_suffix(path: str) -> tuple[str, str]:
    """The stem, with its folders, and the lower-case suffix. `X.WAV.wav` counts as `X.wav`."""
    stem, suffix = posixpath.splitext(path)
    return (stem[:-4] if stem.lower().endswith(".wav") else stem), suffix.lower()


class Tree:
    """The files below a folder, grouped by stem."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.stems: dict[str, dict[str, str]] = {}
        for path in walk(root):
            stem, suffix = without_suffix(path)
            self.stems.setdefault(stem, {}).setdefault(suffix, path)
        self._folded: dict[str, dict[str, str]] = {}

    def find(self, stem: str, suffixes: tuple[str, ...]) -> str:
        """The file with this stem, in any letter case, and the first of the suffixes; or ''."""
        own = self.stems.get(stem, {})
        if found := next((own[suffix] for suffix in suffixes if suffix in own), ""):
            return found
        if not self._folded:
            for each, files in self.stems.items():
                self._folded.setdefault(_fold(each), {}).update(files)
        others = self._folded.get(_fold(stem), {})
        return next((others[suffix] for suffix in suffixes if suffix in others), "")

    def named(self, ending: str) -> list[str]:
        paths = (path for files in self.stems.values() for path in files.values())
        return [path for path in paths if path.lower().endswith(ending)]

    def recordings(self, companions: tuple[str, ...] = ()) -> Iterator[Utterance]:
        """An utterance a recording, and a failed one for each companion file that has none."""
        for stem, files in self.stems.items():
            forms = [files[suffix] for suffix in AUDIO if suffix in files]
            if forms:
                yield Utterance(stem, forms[0])
            for other in forms[1:]:
                yield Utterance(
                    other, other, status="excluded", reason=f"{forms[0]} is used instead"
                )
            orphan = next((files[suffix] for suffix in companions if suffix in files), "")
            if orphan and not forms and not self.find(stem, AUDIO):
                yield Utterance(stem).fail(
                    f"{self.root / orphan}: there is no audio file of that name"
                )

    def companion(self, utterance: Utterance, suffixes: tuple[str, ...]) -> Path:
        if found := self.find(utterance.id, suffixes):
            return self.root / found
        raise InputError(
            f"{self.root / utterance.path}: there is no {' or '.join(suffixes)} {NO_COMPANION}"
        )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def folder_of(utterance: Utterance, root: Path, up: int = 1) -> str:
    """The name of the folder that holds the recording, or of one further up."""
    parts = (*root.absolute().parts, *utterance.id.split("/"))
    return parts[max(len(parts) - 1 - up, 0)]


def name_of(utterance: Utterance) -> str:
    return utterance.id.rpartition("/")[2]


def parse_name(utterance: Utterance, root: Path, pattern: str, example: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, name_of(utterance), re.IGNORECASE):
        return match
    raise InputError(f"{root / utterance.path}: the name should look like {example}")


def split_from_folders(utterance: Utterance, root: Path) -> None:
    """Take the `split` column from the nearest folder called train or test."""
    for part in reversed([root.absolute().name, *utterance.id.split("/")[:-1]]):
        if part.lower() in ("train", "test"):
            utterance.columns["split"] = part.lower()
            return
