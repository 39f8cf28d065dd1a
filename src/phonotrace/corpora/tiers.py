"""A tier of annotations, from whichever program made it."""

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from phonotrace.corpora.utterance import Span

# The name of the tier for speech that a transcript gives no speaker.
UNNAMED = "transcript"


@dataclass
class Tier:
    """Annotations as the user wrote them, which may be blank, overlap or have no length."""

    name: str
    spans: list[Span] = field(default_factory=list)
    points: bool = False  # each span then starts and ends at its point
    speaker: str = ""  # where the file names one apart from the tier
    parent: str = ""  # the tier that this one annotates
    is_speech: bool = False  # whether the format itself says so
    # What to align in place of `spans`, where those hold codes or have estimated times.
    spoken: list[Span] | None = None

    @property
    def labelled(self) -> list[Span]:
        return _labelled(self.spans)

    @property
    def turns(self) -> list[Span]:
        return _labelled(self.spans if self.spoken is None else self.spoken)

    def is_called(self, name: str) -> bool:
        return name_key(name) in (name_key(self.name), name_key(self.speaker or self.name))

    def as_record(self) -> dict[str, Any]:
        """What a TextGrid can hold of it."""
        return {"name": self.name, "spans": self.spans, "points": self.points}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Tier":
        return cls(record["name"], [Span(*span) for span in record["spans"]], record["points"])


def _labelled(spans: Iterable[Span]) -> list[Span]:
    return [Span(start, end, label.strip()) for start, end, label in spans if label.strip()]


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def free_name(name: str, taken: Collection[str]) -> str:
    """The name, or else the first of `NAME (2)`, `NAME (3)` and so on that is not taken."""
    keys = set(map(name_key, taken))
    offers = (name if number == 1 else f"{name} ({number})" for number in count(1))
    return next(offer for offer in offers if name_key(offer) not in keys)
