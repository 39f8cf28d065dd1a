"""Ready features, with a row for each token, or for each frame of a token."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from phonotrace.corpora.formats.manifest import other_columns
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import Table, header_key, is_numeric, read_table
from phonotrace.corpora.utterance import FAILED, Utterance
from phonotrace.errors import InputError

# The header of a column that puts a token's frames in order.
FRAME_ORDER = re.compile(
    r"(frame|time|t|timepoint|timestamp|point|step)([_.]?\(?(s|ms|sec|index|idx|no|number|id)\)?)?"
)
# Unless they are evenly timed, fewer rows than this may be a word's repetitions and not its frames.
_LEAST_FRAMES = 6
_TAKE = re.compile(r"(rep|repetition|take|trial|token|session|block)([_.]\w+)?")
Times = list[float | None]


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    names = settings.columns or ()
    required = [settings.label, settings.speaker, *names]
    if settings.rows == "frames":
        required.append("utterance")
    table = read_table(source, required, encoding=settings.encoding)
    rows = list(_rows(table, settings))
    groups: dict[tuple[str, str], list[int]] = {}
    for number, row in enumerate(rows):
        groups.setdefault((row.speaker, row.id), []).append(number)
    tokens = list(groups.values())
    if settings.rows == "tokens" or len(tokens) == len(rows):
        yield from rows
        return
    times = _frame_times(table)
    if not settings.rows and not _are_frames(table, rows, tokens, times):
        yield from rows
        return
    for members in tokens:
        where = table.rows[members[0]].where
        if times:
            members.sort(key=lambda number: times[number] or 0)
        token = _joined([rows[number] for number in members], where)
        if times and len({times[number] for number in members} - {None}) < len(members):
            token.fail(
                f"{where}: the times of the utterance '{token.id}' repeat or are missing; give "
                "each token its own `utterance`"
            )
        yield token


def _rows(table: Table, settings: CorpusSettings) -> Iterator[Utterance]:
    label, speaker = header_key(settings.label), header_key(settings.speaker)
    numbers = table.numbers([header_key(name) for name in settings.columns or ()])
    for number, (row, values) in enumerate(zip(table.rows, numbers, strict=True), 1):
        columns = other_columns(table, row, {"label", "speaker", "utterance", "path", "text"})
        utterance = Utterance(
            row.cells.get("utterance") or str(number), "", row.cells[speaker], row.cells[label],
            columns=columns, values=values,
        )  # fmt: skip
        if row.problem:
            utterance.fail(row.problem)
        elif not (utterance.speaker and utterance.label):
            utterance.fail(
                f"{row.where}: the label or speaker is empty; fill it in or delete the row"
            )
        elif all(value is None for value in values):
            utterance.status, utterance.reason = "excluded", f"{row.where}: every feature is empty"
        yield utterance


def _frame_times(table: Table) -> Times | None:
    for key in filter(FRAME_ORDER.fullmatch, table.names):
        if any(is_numeric([row.cells[key]]) for row in table.rows):
            return [time for (time,) in table.numbers([key])]
    return None


def _are_frames(
    table: Table, rows: list[Utterance], tokens: list[list[int]], times: Times | None
) -> bool:
    """Whether the rows that share a speaker and `utterance` are frames; an error if in doubt."""
    repeated = [members for members in tokens if len(members) > 1]
    labels = [{rows[number].label for number in members} for members in repeated]
    if all(len(own) == len(members) for own, members in zip(labels, repeated, strict=True)):
        return False  # such as the different vowels of one sentence
    takes = list(filter(_TAKE.fullmatch, table.names))
    one_take = all(
        len({table.rows[number].cells[key] for number in members}) == 1
        for key in takes
        for members in repeated
    )
    adjacent = all(members[-1] - members[0] < len(members) for members in repeated)
    long_runs = (adjacent or bool(times)) and median(map(len, tokens)) >= _LEAST_FRAMES
    evenly_timed = [
        _are_evenly_spaced([times[n] for n in members]) for members in repeated if times
    ]
    regular = 2 * sum(evenly_timed) > len(repeated)
    # An `utterance` that only repeats the label names the word, and not one token of it.
    names_words = len({row.id for row in rows}) <= len({row.label for row in rows})
    mostly_one_label = 2 * sum(len(own - {""}) == 1 for own in labels) > len(labels)
    if one_take and mostly_one_label and (regular or (long_runs and not names_words)):
        return True
    first = repeated[0][1]
    raise InputError(
        f"{table.rows[first].where}: the utterance '{rows[first].id}' has several rows. Under "
        "`corpus`, set `rows: frames` if they are one token's frames, or `rows: tokens` if each "
        "is a token"
    )


def _are_evenly_spaced(times: Times) -> bool:
    """Frames are, but for any gaps; the onsets of a word's repetitions are not."""
    steps = [after - before for before, after in pairwise(sorted({time or 0 for time in times}))]
    return len(steps) > 1 and median(steps) <= 1.1 * min(steps)


def _joined(frames: list[Utterance], where: str) -> Utterance:
    """One token from its rows. Those with no features are passed over."""
    if failed := [frame for frame in frames if frame.status == FAILED]:
        return failed[0]
    first = next((frame for frame in frames if frame.ok), frames[0])
    constant = {
        name: cell
        for name, cell in first.columns.items()
        if all(frame.columns[name] == cell for frame in frames)
    }
    values = [value for frame in frames if frame.ok for value in frame.values]
    token = replace(first, columns=constant, values=values)
    if len({(frame.label, frame.columns.get("split")) for frame in frames}) > 1:
        token.fail(
            f"{where}: the rows of the utterance '{first.id}' differ in label or split; give each "
            "token its own `utterance`"
        )
    return token
