"""An alignment: timed words and phones, each with a confidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL
from phonotrace.alignment.network import PAUSED, UNTRANSCRIBED
from phonotrace.alignment.paths import Path
from phonotrace.corpora.utterance import Span, Utterance

# A mean fit of this has confidence one half; fits this much apart have odds e apart.
_EVEN_FIT, _FIT_SPREAD = -5.0, 1.5
# Up to this many untranscribed frames count against a transcript, with the fit of wrong words.
_MOST_LEFT_OUT, _WRONG_FIT = 30, -8.0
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

    @classmethod
    def of_correction(cls, utterance: Utterance) -> "Alignment":
        """The user's own times, which are taken to be certain."""
        return cls(
            utterance.words,
            utterance.phones,
            [1.0] * len(utterance.words),
            [1.0] * len(utterance.phones),
            [""] * len(utterance.words),
            confidence=1.0,
            corrected=True,
        )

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
    def of(cls, path: Path, edges: np.ndarray) -> "Alignment":
        """`edges` are the times of the path's boundaries."""
        times = edges.tolist()
        starts = path.edges.tolist()
        totals = np.r_[0, np.cumsum(path.fits)][starts].tolist()
        found = cls(word_doubts=[word.doubt for word in path.words], fit=_transcript_fit(path))
        found.confidence = _confidence(found.fit)

        def measured(indices: list[int], label: str) -> tuple[Span, float]:
            first, stop = indices[0], indices[-1] + 1
            fit = (totals[stop] - totals[first]) / (starts[stop] - starts[first])
            return Span(times[first], times[stop], label), _confidence(fit)

        spoken = [index for index, phone in enumerate(path.phones) if phone.word >= 0]
        for number, group in groupby(spoken, lambda index: path.phones[index].word):
            indices = list(group)
            span, confidence = measured(indices, path.words[number].label)
            found.words.append(span)
            found.word_confidences.append(confidence)
            # The catch-all is repeated only to give an unknown word a least duration.
            is_unknown = all(path.phones[index].label == CATCH_ALL for index in indices)
            for own in [indices] if is_unknown else [[index] for index in indices]:
                span, confidence = measured(own, path.phones[own[0]].label)
                found.phones.append(span)
                found.phone_confidences.append(confidence)
        sounds = [index for index, phone in enumerate(path.phones) if phone != PAUSED]
        for left_out, run in groupby(sounds, lambda index: path.phones[index] == UNTRANSCRIBED):
            if left_out:
                found.untranscribed.append(measured(list(run), "untranscribed")[0])
        return found


def _transcript_fit(path: Path) -> float:
    """The words' mean fit, lowered where they are few and much else was said.

    A word or two can be found in almost any speech.
    """
    frames = np.diff(path.edges)
    spoken = path.in_words.sum()
    left_out = min(frames[[phone == UNTRANSCRIBED for phone in path.phones]].sum(), _MOST_LEFT_OUT)
    return float((path.fit * spoken + _WRONG_FIT * left_out) / (spoken + left_out))


def _confidence(fit: float) -> float:
    return round(0.5 + 0.5 * math.tanh((fit - _EVEN_FIT) / (2 * _FIT_SPREAD)), 4)


def least_fit(fits: Sequence[float]) -> float:
    """Below this fit a transcript is flagged: far under the typical one, or bad by any standard."""
    known = np.array([fit for fit in fits if fit == fit])
    if len(known) < 10:
        return -3.0
    middle, upper = np.percentile(known, [50, 84])
    return float(max(middle - np.clip(4 * (upper - middle), 2.0, 2.8), -6.0))
