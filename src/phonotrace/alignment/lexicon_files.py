"""Lexicon files: CMU's form, Montreal's with its probabilities, and CSV."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from phonotrace.errors import InputError
from phonotrace.text import read_lines

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.I)
_COMMENT = re.compile(r'"?(;;;|#|sep=."?$)')
_MISSING_NUMBER = re.compile(r"NaN|nan|inf|n/a|N/A|#[A-Z/0]+[!?]?")
# A separator straight after the word. The comma in `1,000 W AH N` is none.
_SEPARATOR = re.compile(r'(?:"(?:[^"]|"")+"|[^\s,;"]+) *(;|(?<!\d),|,(?!\d{3}\s))')
_WORD_HEADER = re.compile(r"(head)?words?|orthography|spelling|graphemes?|token|entry", re.I)
_PHONES_HEADER = re.compile(
    r"(phone(me)?s?|pron(unciations?)?|(phonetic[ _]?)?transcriptions?|arpa(bet)?|ipa|(x-?)?sampa)"
    r"[ _.]?\d*|p\d+",
    re.I,
)
_PROBABILITY_HEADER = re.compile(r"(pron\w*[ _])?prob(ability)?", re.I)
_HEADER_WITHIN = 10
# Montreal's pronunciation probability may be followed by three numbers about pauses.
_MONTREAL_COLUMNS = 4

Row = tuple[int, list[str]]


class Entry(NamedTuple):
    line: int
    word: str
    phones: tuple[str, ...]
    probability: float


def read_entries(path: Path, encoding: str | None) -> list[Entry]:
    """A line per pronunciation: the word, any probabilities, and the phones."""
    rows = [
        (number, _divided(cells, f"{path}, line {number}"))
        for number, cells in _below_header(path, list(_rows(path, encoding)))
    ]
    # In SAMPA and in tone languages, a whole number may be a phone.
    digit_phones = {cell for _, cells in rows for cell in cells[1 + _numbers_after_word(cells) :]}
    all_numbered = all(_numbers_after_word(cells) for _, cells in rows)
    entries = []
    for number, cells in rows:
        try:
            entries.append(_entry(number, cells, all_numbered, digit_phones))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    unspaced = [each for each in entries if len(each.phones) == 1 and len(each.phones[0]) > 3]
    if 2 * len(unspaced) > len(entries):
        first = unspaced[0]
        raise InputError(
            f"{path}, line {first.line}: put spaces between the phones of '{first.phones[0]}'"
        )
    if len(entries) > 1 and _is_title(entries[0], entries[1:]):
        raise InputError(
            f"{path}, line {entries[0].line}: '{' '.join(entries[0].phones)}' does not look like "
            "phones; if this line is a title, put # before it"
        )
    return entries


def _divided(cells: list[str], place: str) -> list[str]:
    """The word, then each number and phone."""
    word, *rest = filter(None, cells) if cells[0] else cells
    for cell, following in pairwise(rest):
        if sum(not _NUMBER.fullmatch(each) for each in cell.split()) > 1:
            raise InputError(
                f"{place}: '{following}' follows the phones of '{word}'; give each pronunciation "
                "its own line, or add a header such as `word,phones,notes`"
            )
    return [word, *" ".join(rest).split()]


def _is_title(first: Entry, others: list[Entry]) -> bool:
    """Whether the first line's phones are long, like words, and stand in no other line."""
    is_long = any(phone.isalpha() and len(phone) > 4 for phone in first.phones)
    return is_long and all(set(first.phones).isdisjoint(each.phones) for each in others)


def _rows(path: Path, encoding: str | None) -> Iterator[Row]:
    lines = [
        (number, unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", line)))
        for number, line in read_lines(path, encoding)
        if not _COMMENT.match(line) and line.strip(',;"\t ')
    ]
    separators = [match[1] if (match := _SEPARATOR.match(line)) else "" for _, line in lines]
    usual = Counter(separators).most_common(1)[0][0] if lines else ""
    for _, line in lines[:_HEADER_WITHIN]:
        for separator in ",;":
            if _header_columns([name.strip('" ') for name in line.split(separator)]):
                usual = separator
    for (number, line), own in zip(lines, separators, strict=True):
        if separator := usual if usual and usual in line else own:
            try:
                (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            except csv.Error as error:
                raise InputError(f"{path}, line {number}: {error}") from None
        else:
            cells = _blank_separated(re.split(r"\s#\s", line)[0])
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _blank_separated(line: str) -> list[str]:
    cells = line.split("\t")
    first = cells[0].split()
    if len(cells) == 1 or (len(first) > 1 and _NUMBER.fullmatch(first[1])):
        cells = line.split()
    return [re.sub(r'^"([^"]+)"$', r"\1", cell.strip()) for cell in cells]


def _header_columns(names: list[str]) -> list[list[int]]:
    """The columns of words, probabilities and phones; nothing if these names are no header."""
    words, probabilities, phones = (
        [column for column, name in enumerate(names) if pattern.fullmatch(name)]
        for pattern in (_WORD_HEADER, _PROBABILITY_HEADER, _PHONES_HEADER)
    )
    return [words, probabilities, phones] if words and phones else []


def _below_header(path: Path, rows: list[Row]) -> Iterator[Row]:
    """The word, probability and phones of each row. A header says which columns those are."""
    place = next((i for i, row in enumerate(rows[:_HEADER_WITHIN]) if _header_columns(row[1])), -1)
    if place < 0:
        yield from rows
        return
    header = rows[place][1]
    words, probabilities, phones = _header_columns(header)
    # With one phone per cell, only the first of their columns may have a name.
    others = {column for column, name in enumerate(header) if name} - {*phones}
    for number, cells in rows[place + 1 :]:
        if cells == header:
            continue
        padded = cells + [""] * len(header)
        probability = padded[probabilities[0]] if probabilities else ""
        if probability and not _NUMBER.fullmatch(probability):
            raise InputError(f"{path}, line {number}: the probability '{probability}' is no number")
        own = [
            cell
            for column, cell in enumerate(cells)
            if column >= phones[0] and column not in others
        ]
        # As a decimal, it cannot be taken for a phone.
        yield number, [padded[words[0]], str(_value(probability)) if probability else "", *own]


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _numbers_after_word(cells: list[str]) -> int:
    return next(
        (i for i, cell in enumerate(cells[1:]) if not _NUMBER.fullmatch(cell)), len(cells) - 1
    )


def _entry(line: int, cells: list[str], all_numbered: bool, digit_phones: set[str]) -> Entry:
    word, *rest = cells
    if not word:
        raise ValueError("give the word before its phones")
    word = re.sub(r"(?<=.)\(\d+\)$", "", word)
    if len(word.split()) > 1 and word[0] not in "[<({":
        raise ValueError(f"'{word}' is more than one word; give each its own line")
    probability = 1.0
    count = _numbers_after_word(cells)
    if count and (
        not rest[0].isdigit()
        or (rest[0] in ("0", "1") and (all_numbered or rest[0] not in digit_phones))
    ):
        probability = _value(rest[0])
        if not 0 <= probability <= 1:
            raise ValueError(f"the probability of '{word}' is {rest[0]}; give one from 0 to 1")
        rest = rest[_MONTREAL_COLUMNS if count >= _MONTREAL_COLUMNS else 1 :]
    phones = tuple(re.sub(r"^/(.*)/$|^\[(.*)\]$", r"\1\2", " ".join(rest)).split())
    if not phones:
        raise ValueError(f"give the phones after '{word}'")
    for phone in phones:
        if (_NUMBER.fullmatch(phone) and not phone.isdigit()) or _MISSING_NUMBER.fullmatch(phone):
            raise ValueError(
                f"'{phone}' is no phone; give '{word}' one probability or four, then its phones"
            )
        if len(phone) > 1 and re.search("[,;]", phone):
            raise ValueError(
                f"'{phone}' is no phone; separate the phones of '{word}' with spaces, and give "
                "each pronunciation its own line"
            )
    return Entry(line, word, phones, probability)
