"""Turns in columns: FAVE's code, speaker, start, end and text, or Audacity's last three alone."""

import re
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.tables import Numbered, divided_into_cells
from phonotrace.corpora.tiers import UNNAMED, Tier, name_key
from phonotrace.corpora.utterance import Span
from phonotrace.errors import InputError

_TIME = re.compile(r"(?:\d{1,3}:){0,2}(?:-?\d{1,8}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]0?\d)?")
_COLUMNS = "FAVE's five columns: code, speaker, start, end and text"


def read_columns(path: Path, text: str) -> list[Tier] | None:
    """A tier for each speaker's code; None if the text is not a table of times."""
    for separator, rows in _tables(path, text):
        timed = [cells for _, cells in rows if sum(map(_is_time, cells)) >= 2]
        # A header may be the other of two rows. A list of numbers has no words.
        if not timed or 2 * len(timed) < len(rows) or all(map(_is_time, filter(None, timed[0]))):
            continue
        place = next((place for place in (2, 0) if _has_times(timed[0], place)), None)
        # Sentences have commas and numbers too.
        if separator != "\t" and path.suffix.lower() != ".csv" and (place != 2 or len(timed) < 2):
            continue
        if place is None or all(_has_more_times(cells, place) for cells in timed):
            raise InputError(
                f"{path}: this is a table of times, but not in {_COLUMNS}; rearrange it, or give "
                "the ELAN file or TextGrid that it came from"
            )
        return _tiers(path, rows, place, separator)
    return None


def _tables(path: Path, text: str) -> Iterator[tuple[str, list[Numbered]]]:
    for separator, records in divided_into_cells(path, text):
        try:
            rows = [(number, [cell.strip() for cell in cells]) for number, cells in records]
        except InputError:  # prose has stray quotes
            continue
        yield separator, [(number, cells) for number, cells in rows if any(cells)]


def _tiers(path: Path, rows: list[Numbered], place: int, separator: str) -> list[Tier]:
    """`place` is the column of the start."""
    tiers: dict[str, Tier] = {}
    for number, cells in rows:
        if not _has_times(cells, place):
            is_heading = not tiers and not any(map(_is_time, cells[place : place + 2]))
            # Audacity gives a label's frequencies on a line of their own.
            if is_heading or cells[0] == "\\":
                continue
            raise InputError(
                f"{path}, line {number}: expected {_COLUMNS if place else 'start, end and text'}, "
                "with the times in seconds"
            )
        code, speaker = cells[:2] if place else ("", "")
        name = code or speaker or UNNAMED
        tier = tiers.setdefault(name_key(name), Tier(name))
        tier.speaker = tier.speaker or speaker
        words = (" " if separator == "\t" else f"{separator} ").join(
            filter(None, cells[place + 2 :])
        )
        tier.spans.append(Span(_seconds(cells[place]), _seconds(cells[place + 1]), words))
    return list(tiers.values())


def _is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def _has_times(cells: list[str], place: int) -> bool:
    return len(cells) >= place + 2 and _is_time(cells[place]) and _is_time(cells[place + 1])


def _has_more_times(cells: list[str], place: int) -> bool:
    """Whether a duration, say, comes before the text."""
    return any(cells[place + 3 :]) and _is_time(cells[place + 2])


def _seconds(cell: str) -> float:
    *larger, seconds = cell.replace(",", ".").split(":")
    whole = sum(int(count) * 60**power for power, count in enumerate(reversed(larger), 1))
    return round(whole + float(seconds), 9)
