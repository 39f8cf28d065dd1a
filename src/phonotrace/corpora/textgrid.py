"""Praat TextGrids: reading the long, short and binary forms, and writing the long one."""

import io
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

from phonotrace.corpora.tiers import Tier, free_name
from phonotrace.corpora.utterance import Span
from phonotrace.errors import InputError
from phonotrace.text import decode, read_bytes

BINARY_MARK = b"ooBinaryFile"
# Praat reads only strings, free-standing numbers and flags; all other words are comments.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*+)"|(?<![^\s=])([-+]?[\d.][^\s"]*)|<(exists|absent)>|![^\n]*|\[[^\]\n]*\]'
)
_WORDS_OR_PHONES = re.compile(r"(?:.+ - )?(?:word|phone)s?( \(\d+\))?", re.I)
_OVERLAP = 1e-6


def read_textgrid(path: Path, encoding: str | None = None) -> dict[str, list[Span]]:
    """The interval tiers, without their empty intervals."""
    return intervals_of(parse_textgrid(path, read_bytes(path), encoding), path)


def intervals_of(tiers: Iterable[Tier], path: Path) -> dict[str, list[Span]]:
    """The labelled intervals of the tiers that have exact times.

    Words and phones are trusted as they are, so their tiers must be in order and unambiguous.
    """
    intervals = {}
    for tier in tiers:
        if tier.points or tier.spoken is not None:
            continue
        spans = sorted(span for span in tier.labelled if span.end > span.start)
        if match := _WORDS_OR_PHONES.fullmatch(tier.name):
            if match[1]:
                name = tier.name.removesuffix(match[1])
                raise InputError(f"{path}: two tiers are called '{name}'; rename one")
            if any(later.start < span.end - _OVERLAP for span, later in pairwise(spans)):
                raise InputError(f"{path}: intervals overlap in the tier '{tier.name}'; mend them")
        intervals[tier.name] = spans
    return intervals


def parse_textgrid(path: Path, data: bytes, encoding: str | None = None) -> list[Tier]:
    """Every tier, whole. The second of two with one name is called `NAME (2)`."""
    binary = data.startswith(BINARY_MARK)
    fields = _BinaryFields(data) if binary else _TextFields(decode(path, data, encoding))
    try:
        return _tiers(fields)
    except ValueError as error:
        raise InputError(
            f"{path}: not a valid TextGrid ({error}); if Praat opens it, save it again with "
            "`Save as text file`"
        ) from None


class _TextFields:
    def __init__(self, text: str) -> None:
        self._tokens = (match for match in _TOKEN.finditer(text) if match.lastindex)

    def _take(self, group: int, kind: str) -> str:
        token = next(self._tokens, None)
        if token is None or token[group] is None:
            raise ValueError(f"expected {kind}, found {token[0][:30] if token else 'the end'}")
        return token[group]

    def has_header(self) -> bool:
        return self.string().startswith("ooTextFile")

    def string(self) -> str:
        return self._take(1, "a quoted text").replace('""', '"')

    class_name = string

    def number(self) -> float:
        return float(self._take(2, "a time"))

    def count(self) -> int:
        return int(self._take(2, "a count"))

    def exists(self) -> bool:
        return self._take(3, "<exists>") == "exists"

    def at_end(self) -> bool:
        return next(self._tokens, None) is None


class _BinaryFields:
    """The same fields in the same order, big-endian."""

    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)

    def _bytes(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise ValueError("it is cut short")
        return data

    def _unpack(self, code: str) -> Any:
        return struct.unpack(code, self._bytes(struct.calcsize(code)))[0]

    def has_header(self) -> bool:
        return self._bytes(len(BINARY_MARK)) == BINARY_MARK

    def string(self) -> str:
        if (size := self._unpack(">H")) != 0xFFFF:
            return self._bytes(size).decode("latin-1")
        # UTF-16, whose length counts a surrogate pair as one character.
        units = bytearray()
        for _ in range(self._unpack(">H")):
            units += self._bytes(2)
            if 0xD8 <= units[-2] <= 0xDB:
                units += self._bytes(2)
        return units.decode("utf-16-be")

    def class_name(self) -> str:
        return self._bytes(self._unpack(">B")).decode("latin-1")

    def number(self) -> float:
        return float(self._unpack(">d"))

    def count(self) -> int:
        return int(self._unpack(">i"))

    def exists(self) -> bool:
        return bool(self._unpack(">B"))

    def at_end(self) -> bool:
        return not self._file.read(1)


def _tiers(fields: _TextFields | _BinaryFields) -> list[Tier]:
    def time() -> float:
        if not abs(value := fields.number()) < 1e9:
            raise ValueError(f"the time {value} is impossible")
        return value + 0.0

    if not fields.has_header() or fields.class_name() != "TextGrid":
        raise ValueError("its header is wrong")
    time(), time()
    tiers: list[Tier] = []
    for _ in range(fields.count() if fields.exists() else 0):
        kind = fields.class_name()
        name = free_name(fields.string().strip(), [tier.name for tier in tiers])
        if kind not in ("IntervalTier", "TextTier"):
            raise ValueError(f"the tier '{name}' is of unknown class")
        tier = Tier(name, points=kind == "TextTier")
        time(), time()
        for _ in range(fields.count()):
            start = time()
            end = start if tier.points else time()
            tier.spans.append(Span(start, end, fields.string()))
        tiers.append(tier)
    if not fields.at_end():
        raise ValueError("it goes on past its last tier")
    return tiers


def write_textgrid(path: Path, tiers: dict[str, list[Span]], duration: float) -> None:
    """Write computed intervals, with every tier running from 0 to `duration`."""
    write_tiers(path, rounded_tiers(tiers, duration), duration)


def rounded_tiers(tiers: dict[str, list[Span]], duration: float) -> list[Tier]:
    """Computed intervals without their slivers and slight overlaps."""
    return [Tier(name, list(_rounded(spans, duration))) for name, spans in tiers.items()]


def write_tiers(path: Path, tiers: Sequence[Tier], duration: float) -> None:
    """Write tiers that are in order and free of overlaps. The grid grows to hold them all."""
    first = min([0.0, *(tier.spans[0].start for tier in tiers if tier.spans)])
    last = max([duration, *(tier.spans[-1].end for tier in tiers if tier.spans)])
    limits = [f"xmin = {_number(first)}", f"xmax = {_number(last)}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *limits]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, tier in enumerate(tiers, 1):
        if tier.points:
            kind, unit = "TextTier", "points"
            entries = [
                [f"number = {_number(time)}", f"mark = {_quoted(label)}"]
                for time, _, label in tier.spans
            ]
        else:
            kind, unit = "IntervalTier", "intervals"
            entries = [
                [f"xmin = {_number(start)}", f"xmax = {_number(end)}", f"text = {_quoted(label)}"]
                for start, end, label in _gapless(tier.spans, first, last)
            ]
        head = [f'class = "{kind}"', f"name = {_quoted(tier.name)}", *limits]
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in head)]
        lines.append(f"        {unit}: size = {len(entries)}")
        for index, entry in enumerate(entries, 1):
            lines += [f"        {unit} [{index}]:", *(" " * 12 + line for line in entry)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")


def _number(time: float) -> str:
    """Exact, and without the exponent that some readers cannot parse."""
    return format(Decimal(repr(float(time))), "f") if time else "0"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _rounded(spans: Iterable[Span], duration: float) -> Iterator[Span]:
    reached = 0.0
    for span in sorted(spans):
        start = max(round(span.start, 4), reached)
        end = duration if span.end > duration - 1e-4 else round(span.end, 4)
        if end > start:
            yield Span(start, end, span.label)
            reached = end


def _gapless(spans: Iterable[Span], first: float, last: float) -> Iterator[Span]:
    reached = first
    for span in spans:
        if span.start > reached:
            yield Span(reached, span.start, "")
        yield span
        reached = span.end
    if last > reached:
        yield Span(reached, last, "")
