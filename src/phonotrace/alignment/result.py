"""An alignment: timed words and phones, each with a confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phonotrace.alignment.paths import Path
from phonotrace.alignment.words import Word
from phonotrace.corpora.utterance import Span
from phonotrace.numerics import ragged

# A mean fit of this has confidence one half; fits this much apart have odds e apart.
_EVEN_FIT, _FIT_SPREAD = -5.0, 1.5
WRONG_TRANSCRIPT = "the transcript may be wrong"


@dataclass
class Alignment:
    """Times are seconds into the recording. Pauses are left out."""

    words: list[Span] = field(default_factory=list)
    phones: list[Span] = field(default_factory=list)
    word_confidences: list[float] = field(default_factory=list)
    phone_confidences: list[float] = field(default_factory=list)
    word_doubts: list[str] = field(default_factory=list)  # `guessed`, `unknown` or empty
    fit: float = float("nan")
    confidence: float = float("nan")
    flag: str = ""
    failure: str = ""
    corrected: bool = False  # the user's own times
    untranscribed: list[Span] = field(default_factory=list)  # sound that the transcript leaves out

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Alignment":
        spans: dict[str, Any] = {
            tier: [Span(*span) for span in record[tier]]
            for tier in ("words", "phones", "untranscribed")
        }
        return cls(**record | spans)

    def rows(self, unit: str) -> Iterator[dict[str, Any]]:
        """A row for each `word` or `phone`."""
        spans, confidences = (
            (self.words, self.word_confidences)
            if unit == "word"
            else (self.phones, self.phone_confidences)
        )
        for index, (span, confidence) in enumerate(zip(spans, confidences, strict=True)):
            row = {
                unit: span.label,
                "start": round(span.start, 4),
                "end": round(span.end, 4),
                "confidence": confidence,
            }
            yield row | (
                {"pronunciation": self.word_doubts[index] or "listed"} if unit == "word" else {}
            )

    @classmethod
    def of(cls, words: Sequence[Word], path: Path, edges: np.ndarray) -> "Alignment":
        """`edges` are the times of the path's boundaries."""
        frames, owners = np.diff(path.edges), np.array([phone.word for phone in path.phones])
        fits, spoken = ragged.sums(path.fits, frames), np.flatnonzero(owners >= 0)
        starts, ends = ragged.runs(owners[spoken])
        word_fits = np.add.reduceat(fits[spoken], starts) / np.add.reduceat(frames[spoken], starts)
        # Speech that the transcript lacks lies in its pauses, so their bad frames count too.
        hidden = np.minimum(path.fits[(owners < 0).repeat(frames)] - _EVEN_FIT, 0).sum()
        fit = float((fits[spoken].sum() + hidden) / frames[spoken].sum())
        times = edges.tolist()
        return cls(
            [
                Span(times[a], times[b + 1], word.label)
                for word, a, b in zip(words, spoken[starts], spoken[ends - 1], strict=True)
            ],
            [Span(times[each], times[each + 1], path.phones[each].label) for each in spoken],
            _confidence(word_fits).tolist(),
            _confidence(fits[spoken] / frames[spoken]).tolist(),
            [word.doubt for word in words],
            fit,
            float(_confidence(np.array(fit))),
        )


def _confidence(fits: np.ndarray) -> np.ndarray:
    return np.round(0.5 + 0.5 * np.tanh((fits - _EVEN_FIT) / (2 * _FIT_SPREAD)), 4)


def least_fit(fits: Sequence[float]) -> float:
    """Below this fit a transcript is flagged: far under the typical one, or bad by any standard."""
    known = np.array([fit for fit in fits if fit == fit])
    if len(known) < 10:
        return -3.0
    middle, upper = np.percentile(known, [50, 84])
    return float(max(middle - np.clip(4 * (upper - middle), 2.0, 2.8), -6.0))
