"""Writing CSV that spreadsheets, R and pandas all read as the same text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

# A cell that a spreadsheet would run, or that already looks like the escape of one.
_FORMULA = re.compile(r"'*(?:[=\t\r]|[-+@](?![\d.]+$).)", re.S)
_NUMBER = re.compile(r"[-+](?:(?:\d+(?:[.,]\d*)*|[.,]\d+)(?:e[-+]?\d+)? ?%?|inf)", re.I)


def escape(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    return value


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[dict[str, Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escape, header))
    writer.writerows([_cell(row.get(name)) for name in header] for row in rows)


def header_of(rows: Iterable[dict[str, Any]]) -> list[str]:
    return list({name: None for row in rows for name in row})


def write_csv(path: Path, rows: Iterable[dict[str, Any]], header: Sequence[str] = ()) -> None:
    """Without a `header`, the columns are all the rows' keys, in order of appearance."""
    if not header:
        rows = list(rows)
        header = header_of(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, header, rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read back what `write_csv` wrote; no rows if there is no such file."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return [{unescape(k): unescape(v) for k, v in row.items()} for row in csv.DictReader(file)]


def with_own_columns(row: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The row, then the corpus's columns; one whose name is taken gets `corpus_` before it."""
    return row | {f"corpus_{name}" if name in row else name: value for name, value in own.items()}
