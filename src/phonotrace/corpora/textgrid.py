"""Praat TextGrids, long or short."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from phonotrace.corpora.utterance import Span
from phonotrace.errors import InputError
from phonotrace.text import read_text

# Praat reads only strings, free-standing numbers and flags; all other words are comments.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*+)"|(?<![^\s=])([-+]?[\d.][^\s"]*)|<(exists|absent)>|![^\n]*|\[[^\]\n]*\]'
)
_OVERLAP = 1e-6


def read_textgrid(path: Path, encoding: str | None = None) -> dict[str, list[Span]]:
    """The interval tiers, without their empty intervals."""
    matches = _TOKEN.finditer(read_text(path, encoding))
    tokens = (match for match in matches if match.lastindex)
    try:
        return _tiers(tokens)
    except ValueError as error:
        raise InputError(
            f"{path}: not a valid TextGrid ({error}); save it again from Praat as text"
        ) from None


def _tiers(tokens: Iterator[re.Match[str]]) -> dict[str, list[Span]]:
    def take(group: int, kind: str) -> str:
        token = next(tokens, None)
        if token is None or token[group] is None:
            raise ValueError(f"expected {kind}, found {token[0][:30] if token else 'the end'}")
        return token[group]

    def string() -> str:
        return take(1, "a quoted text").replace('""', '"')

    def time() -> float:
        if not abs(value := float(take(2, "a time"))) < 1e9:
            raise ValueError(f"the time {value} is impossible")
        return value + 0.0

    def count() -> range:
        return range(int(take(2, "a count")))

    if not string().startswith("ooTextFile") or string() != "TextGrid":
        raise ValueError("its header is wrong")
    time(), time()
    tiers: dict[str, list[Span]] = {}
    for _ in count() if take(3, "<exists>") == "exists" else []:
        kind, name, _, _ = string(), string().strip(), time(), time()
        if kind == "TextTier":
            for _ in count():
                time(), string()
            continue
        if kind != "IntervalTier":
            raise ValueError(f"the tier '{name}' is of unknown class")
        spans = [Span(time(), time(), string().strip()) for _ in count()]
        ends = [span.end for span in spans]
        if any(
            s.end < s.start or s.start < end - _OVERLAP
            for s, end in zip(spans, [-1e9, *ends], strict=False)
        ):
            raise ValueError(f"intervals overlap in the tier '{name}'")
        if name in tiers:
            raise ValueError(f"two tiers are called '{name}'")
        tiers[name] = [span for span in spans if span.label and span.end > span.start]
    if next(tokens, None):
        raise ValueError("it goes on past its last tier")
    return tiers


def write_textgrid(path: Path, tiers: dict[str, list[Span]], duration: float) -> None:
    """Write the long format, with gaps filled so that every tier runs from 0 to `duration`."""
    limits = ["xmin = 0", f"xmax = {float(duration)!r}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *limits]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        intervals = list(_gapless(spans, duration))
        head = ['class = "IntervalTier"', f"name = {_quoted(name)}", *limits]
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in head)]
        lines.append(f"        intervals: size = {len(intervals)}")
        for index, (start, end, label) in enumerate(intervals, 1):
            body = [
                f"xmin = {float(start)!r}",
                f"xmax = {float(end)!r}",
                f"text = {_quoted(label)}",
            ]
            lines += [f"        intervals [{index}]:", *(" " * 12 + line for line in body)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _gapless(spans: Iterable[Span], duration: float) -> Iterator[Span]:
    reached = 0.0
    for span in sorted(spans):
        # Rounding removes slivers, and the exponents that some readers cannot parse.
        start = max(round(span.start, 4), reached)
        end = duration if span.end > duration - 1e-4 else round(span.end, 4)
        if end > start:
            if start > reached:
                yield Span(reached, start, "")
            yield Span(start, end, span.label)
            reached = end
    if duration > reached:
        yield Span(reached, duration, "")
