"""One row of the utterance table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from phonotrace.corpora.tables import header_key
from phonotrace.errors import InputError, suggest

OK, FAILED, EXCLUDED = "ok", "failed", "excluded"


class Span(NamedTuple):
    start: float  # seconds into the recording
    end: float
    label: str


@dataclass
class Utterance:
    id: str
    path: str = ""  # relative to the corpus's root, or absolute
    speaker: str = ""
    label: str = ""
    text: str = ""
    start: float | None = None
    end: float | None = None
    channel: int | None = None
    columns: dict[str, str] = field(default_factory=dict)
    words: list[Span] = field(default_factory=list)
    phones: list[Span] = field(default_factory=list)
    timing: str = ""  # who timed the words and phones: `reference`, `corrected` or `automatic`
    articulators: str = ""  # a path, like `path`
    values: list[float | None] = field(default_factory=list)  # a feature table's rows, end to end
    anonymous: bool = False  # the speaker is unknown, and `speaker` holds the recording's name
    standard_set: str = (
        ""  # `train`, `test` or `unused`, where the corpus has a protocol of its own
    )
    tier: str = ""  # of the transcript, if this is a turn in one
    status: str = OK
    reason: str = ""
    # Filled in by ingest:
    rate: int = 0
    duration: float = 0.0  # of the whole recording
    digest: str = ""  # of the recording's file
    # Filled in by the aligner:
    unaligned: str = ""  # why it has no times
    doubt: str = ""  # why its times should not be trained on
    # Filled in by the split:
    corpus: int = 0
    held_out_in: str | None = None

    @property
    def ok(self) -> bool:
        return self.status == OK

    @property
    def span(self) -> tuple[float, float]:
        return self.start or 0.0, self.duration if self.end is None else self.end

    @property
    def seconds(self) -> float:
        return self.span[1] - self.span[0]

    @property
    def transcript(self) -> str:
        return self.text or self.label

    def fail(self, reason: str) -> "Utterance":
        if self.ok:
            self.status, self.reason = FAILED, reason
        return self

    @contextmanager
    def recording_failure(self) -> Iterator["Utterance"]:
        """Within this, a bad input fails this utterance and no other."""
        try:
            yield self
        except InputError as error:
            self.fail(str(error))

    def cells(self) -> dict[str, str]:
        named = {"utterance": self.id, "label": self.label, "speaker": self.speaker}
        return named | {"path": self.path, "text": self.text} | self.columns


def lacks_times(utterance: Utterance, tiers: Iterable[str]) -> bool:
    return not all(getattr(utterance, tier) for tier in tiers)


def column(utterances: Sequence[Utterance], wanted: str, *, required: bool = True) -> list[str]:
    """A column's cells. Its name may differ in case and spacing, also from corpus to corpus."""
    names = [*Utterance("").cells(), *{name: None for each in utterances for name in each.columns}]
    spellings = [name for name in names if header_key(name) == header_key(wanted)]
    if required and not spellings:
        raise InputError(f"the corpus has no column '{wanted}'; {suggest(wanted, names)}")
    rows = (each.cells() for each in utterances)
    return [next((row[name] for name in spellings if name in row), "") for row in rows]


def matching(
    utterances: Sequence[Utterance], name: str, values: Iterable[str], *, all_exist: bool = True
) -> list[bool]:
    """Which utterances have one of the values. Letter case counts only where it has to."""
    cells, values = column(utterances, name), list(values)
    present, wanted, unknown = set(cells), set(), []
    for value in values:
        found = {value} & present or {
            cell for cell in present if cell.casefold() == value.casefold()
        }
        wanted |= found
        unknown += [] if found else [value]
    if unknown and (all_exist or not wanted):
        raise InputError(f"no utterance has {name} '{unknown[0]}'; {suggest(unknown[0], present)}")
    return [cell in wanted for cell in cells]


def selected(utterances: Sequence[Utterance], selection: dict[str, Any] | None) -> list[bool]:
    """Which utterances match every column of `{COLUMN: [values]}`."""
    masks = [matching(utterances, name, values) for name, values in (selection or {}).items()]
    return [all(mask[i] for mask in masks) for i in range(len(utterances))]


def to_records(utterances: Iterable[Utterance]) -> list[dict[str, Any]]:
    blank = vars(Utterance("")) | {"id": None}
    return [{k: v for k, v in vars(each).items() if v != blank[k]} for each in utterances]


def from_records(records: Iterable[dict[str, Any]]) -> list[Utterance]:
    utterances = [Utterance(**record) for record in records]
    for each in utterances:
        each.words = [Span(*span) for span in each.words]
        each.phones = [Span(*span) for span in each.phones]
    return utterances


def save_utterances(folder: Path, utterances: Iterable[Utterance]) -> None:
    (folder / "utterances.json").write_text(json.dumps(to_records(utterances)))


def load_utterances(folder: Path) -> list[Utterance]:
    return from_records(json.loads((folder / "utterances.json").read_text()))
