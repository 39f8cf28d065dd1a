"""Tables as people save them: CSV with any usual separator, TSV and Excel."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from phonotrace.errors import InputError, suggest
from phonotrace.text import read_bytes, read_text

_HEADER_WITHIN = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--", "?", "-", "."}
_GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"

Numbered = tuple[int, list[str]]


def header_key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


@dataclass
class Row:
    where: str  # the file and line, for messages
    cells: dict[str, str]  # by `header_key`
    problem: str = ""


@dataclass
class Table:
    names: dict[str, str]  # each header's own spelling, by `header_key`
    rows: list[Row]
    separator: str

    def numbers(self, keys: Sequence[str]) -> list[list[float | None]]:
        """These columns of every row; None where empty. A bad cell becomes its row's problem."""
        cells = {_tidy_number(row.cells.get(key, "")) for row in self.rows for key in keys}
        decimal = self._decimal_mark(cells)
        table: list[list[float | None]] = []
        for row in self.rows:
            table.append([])
            for key in keys:
                try:
                    table[-1].append(_number(_tidy_number(row.cells.get(key, "")), decimal))
                except ValueError as error:
                    table[-1].append(None)
                    row.problem = f"{row.where}: {self.names[key]} is '{row.cells[key]}', {error}"
        return table

    def _decimal_mark(self, cells: set[str]) -> str:
        """'.' or ',', or '' where every marked number could be in thousands."""
        marks = {
            max(".,", key=cell.rfind)
            for cell in cells
            if re.fullmatch(r"[-+]?[\d.,]*[.,]\d+(e[-+]?\d+)?", cell)
            and not any(re.fullmatch(_GROUPED % mark, cell) for mark in (r"\.", ","))
        }
        if len(marks) == 1:
            return marks.pop()
        return "." if self.separator != ";" and not any("," in cell for cell in cells) else ""


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether a column holds numbers, in any notation, and nothing else but gaps."""
    filled = {_tidy_number(cell) for cell in cells} - _MISSING
    return bool(filled) and all(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell) for cell in filled)


def plain_numbers(cells: Sequence[str], what: str) -> list[float]:
    """A column that was kept as text, as numbers."""
    table = Table({"": "a cell"}, [Row(what, {"": cell}) for cell in cells], ",")
    values = [value for (value,) in table.numbers([""])]
    if None in values:
        raise InputError(
            table.rows[values.index(None)].problem or f"{what}: a cell is empty; fill it in"
        )
    return [value or 0.0 for value in values]


def _tidy_number(cell: str) -> str:
    return (
        re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", unicodedata.normalize("NFKC", cell))
        .replace("−", "-")
        .lower()
    )


def _number(cell: str, decimal: str) -> float | None:
    if cell in _MISSING:
        return None
    if not decimal and re.fullmatch(_GROUPED % "[.,]", cell):
        raise ValueError("which may be a decimal or thousands; save numbers with no thousands mark")
    decimal = decimal or max(".,", key=cell.rfind)
    whole, mark, fraction = cell.partition(decimal)
    if re.fullmatch(_GROUPED % "[.,]", whole):
        whole = re.sub("[.,]", "", whole)
    plain = whole + (mark and ".") + fraction
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", plain) or abs(float(plain)) > 1e15:
        raise ValueError("which should be a plain number")
    return float(plain)


def read_table(
    path: Path,
    required: Iterable[str],
    aliases: dict[str, str] | None = None,
    *,
    encoding: str | None = None,
) -> Table:
    """Read every cell as text. The header is the first row that has the `required` columns.

    A header in `aliases` stands for a column that is otherwise absent.
    """
    wanted = {header_key(name): name for name in required}
    nearest: set[str] = set()
    for separator, records in _readings(path, encoding):
        for _, (number, header) in zip(range(_HEADER_WITHIN), records, strict=False):
            keys = [header_key(_clean(cell)) for cell in header]
            for alias, name in (aliases or {}).items():
                if alias in keys and name not in keys:
                    header[keys.index(alias)] = keys[keys.index(alias)] = name
            if wanted.keys() <= set(keys):
                return _table(path, number, header, records, separator)
            nearest = max(
                nearest, set(keys) - {""}, key=lambda seen: (len(seen & wanted.keys()), len(seen))
            )
    if not nearest:
        raise InputError(
            f"{path}: the file is empty; it needs the columns {', '.join(wanted.values())}"
        )
    lacking = next(name for key, name in wanted.items() if key not in nearest)
    raise InputError(
        f"{path}: no header row has the column '{lacking}'; {suggest(lacking, nearest)}"
    )


def _table(
    path: Path, line: int, header: list[str], records: Iterator[Numbered], separator: str
) -> Table:
    keys = [header_key(_clean(cell)) for cell in header]
    names = {key: _clean(cell) for key, cell in zip(keys, header, strict=True) if key}
    if repeated := [name for key, name in names.items() if keys.count(key) > 1]:
        raise InputError(f"{path}, line {line}: two columns are called '{repeated[0]}'; rename one")
    rows = []
    for number, record in records:
        cells = [_clean(cell) for cell in record]
        if not any(cells) or [header_key(cell) for cell in cells[: len(keys)]] == keys:
            continue
        row = Row(f"{path}, line {number}", dict.fromkeys(names, ""))
        row.cells.update((key, cell) for key, cell in zip(keys, cells, strict=False) if key)
        if any(cells[len(keys) :]):
            row.problem = (
                f"{row.where}: {len(cells)} cells under {len(keys)} headers; "
                f"put quotes around any cell that holds '{separator}'"
            )
        elif separator and any(
            "\n" in cell and cell.count(separator) >= len(keys) - 1 for cell in cells
        ):
            row.problem = (
                f"{row.where}: a quote here swallows the following rows; close or double it"
            )
        rows.append(row)
    return Table(names, rows, separator)


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip(" \t\n\u200b\ufeff")


def _readings(path: Path, encoding: str | None) -> Iterator[tuple[str, Iterator[Numbered]]]:
    """Each way that the file may divide into cells: by sheet, or by separator."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save this as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from (("", iter(sheet)) for sheet in _sheets(path))
        return
    yield from divided_into_cells(path, read_text(path, encoding))


def divided_into_cells(path: Path, text: str) -> Iterator[tuple[str, Iterator[Numbered]]]:
    """Each likely separator, tabs first, with the numbered rows that it gives."""
    yield (
        "\t",
        ((n, list(map(_unquote, line.split("\t")))) for n, line in enumerate(text.split("\n"), 1)),
    )
    yield from ((separator, _records(path, text, separator)) for separator in ",;|")


def _unquote(cell: str) -> str:
    """Tab-separated cells are split before quotes are read, so a stray one stays in its cell."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _records(path: Path, text: str, separator: str) -> Iterator[Numbered]:
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is never closed; close or double it"
        ) from None


def _sheets(path: Path) -> list[list[Numbered]]:
    from openpyxl import load_workbook

    data = read_bytes(path)
    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        return [
            [(n, [_excel_text(cell) for cell in row]) for n, row in enumerate(sheet.iter_rows(), 1)]
            for sheet in book.worksheets
        ]
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(f"{path}: not a readable Excel file ({error}); save it again") from None


def _excel_text(cell: object) -> str:
    value, shown = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if (
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and math.isfinite(value)
        and value % 1 == 0
    ):
        return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)
    return "" if value is None else str(value)
