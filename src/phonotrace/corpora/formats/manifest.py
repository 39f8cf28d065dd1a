"""A table with a row an utterance."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import (
    without_suffix,
)
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import Row, Table, header_key, read_table
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError, suggest

# What people call the `path` column.
PATH_HEADERS = dict.fromkeys(
    ("file", "filename", "file_name", "filepath", "file_path", "audio", "wav", "recording"), "path"
)


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    table = read_table(source, ["path", settings.speaker], PATH_HEADERS, encoding=settings.encoding)
    label, speaker = header_key(settings.label), header_key(settings.speaker)
    if label not in table.names and (
        label != "label" or not {"text", "phones"} & table.names.keys()
    ):
        raise InputError(
            f"{source}: it needs a column '{settings.label}' or 'text'; "
            f"{suggest(label, table.names)}"
        )
    own = {
        "path",
        "start",
        "end",
        "text",
        "channel",
        "articulators",
        "utterance",
        "label",
        "speaker",
    }
    for row, (start, end, channel) in zip(
        table.rows, table.numbers(["start", "end", "channel"]), strict=True
    ):
        path = _portable(row.cells["path"], source.parent)
        times = "" if start is None and end is None else f"@{start or 0:.10g}"
        phones = row.cells.get("phones")
        utterance = Utterance(
            row.cells.get("utterance") or without_suffix(path)[0] + times or row.where,
            path,
            row.cells[speaker],
            row.cells.get(label, ""),
            row.cells.get("text") or (f"[{phones}]" if phones else ""),
            start,
            end,
            None if channel is None else int(channel),
            other_columns(table, row, own),
            articulators=_portable(row.cells.get("articulators", ""), source.parent),
        )
        if row.problem:
            utterance.fail(row.problem)
        for name, value in (
            ("path", path),
            ("speaker", utterance.speaker),
            ("label or text", utterance.transcript),
        ):
            if not value:
                utterance.fail(f"{row.where}: the {name} is empty; fill it in or delete the row")
        if (start or 0) < 0 or (end is not None and end <= (start or 0)):
            utterance.fail(f"{row.where}: `start` must be at least 0, and `end` later than it")
        if (start is None) != (end is None) and row.cells.get("start") and row.cells.get("end"):
            utterance.fail(
                f"{row.where}: only one of `start` and `end` is known; fill in the other"
            )
        if channel is not None and (channel < 1 or channel % 1):
            utterance.fail(f"{row.where}: channels count from 1")
        yield utterance


def other_columns(table: Table, row: Row, used: set[str]) -> dict[str, str]:
    return {
        key if key == "split" else name: row.cells[key]
        for key, name in table.names.items()
        if key not in used
    }


def _portable(written: str, root: Path) -> str:
    """A path as this machine knows it, though it was written on Windows or macOS."""
    path = posixpath.normpath(written.replace("\\", "/")) if written else ""
    if re.match(r"[A-Za-z]:/|//", path):
        parts = path.split("/")
        tails = ("/".join(parts[first:]) for first in range(1, len(parts)))
        return next((tail for tail in tails if (root / tail).is_file()), path)
    decomposed = unicodedata.normalize("NFD", path)
    return (
        decomposed
        if decomposed != path and not (root / path).exists() and (root / decomposed).exists()
        else path
    )
