"""Phonetic events: detecting them in frame posteriors, and counting those found and those false."""

from typing import NamedTuple

import numpy as np

from phonotrace.numerics import ragged

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_LEAST_FRAMES = 2


class Counts(NamedTuple):
    segments: int
    found: int
    false: int


def stretches(
    active: np.ndarray, lengths: np.ndarray, least: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The first row, and one past the last, of each run of active frames within a sequence."""
    sizes = ragged.runs_within(active, lengths)
    firsts = np.flatnonzero(active)[ragged.starts_of(sizes)]
    return firsts[sizes >= least], (firsts + sizes)[sizes >= least]


def detections(
    posteriors: np.ndarray, lengths: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    return stretches(posteriors >= threshold, lengths, _LEAST_FRAMES)


def count(
    posteriors: np.ndarray,
    truth: np.ndarray,
    known: np.ndarray,
    lengths: np.ndarray,
    threshold: float,
) -> Counts:
    """A segment is found by one detection whose midpoint is in it; the rest are false.

    Detections centred where the reference is not `known` count as neither.
    """
    starts, _ = stretches(truth, lengths)
    firsts, lasts = detections(posteriors, lengths, threshold)
    middles = (firsts + lasts - 1) // 2
    found = len(np.unique(np.searchsorted(starts, middles[truth[middles]], "right")))
    return Counts(len(starts), found, int(known[middles].sum()) - found)


def best_threshold(
    posteriors: np.ndarray, truth: np.ndarray, known: np.ndarray, lengths: np.ndarray
) -> float:
    """The one with the fewest missed and false events; of equals, the nearest to a half."""

    def cost(threshold: float) -> tuple[int, float]:
        counts = count(posteriors, truth, known, lengths, threshold)
        return counts.false - counts.found, abs(threshold - 0.5)

    return min(THRESHOLDS, key=cost)


def in_order(posteriors: np.ndarray, thresholds: np.ndarray) -> list[tuple[int, int, int, float]]:
    """One sequence's events: class, first frame, one past the last, and mean posterior."""
    found = [
        (label, int(first), int(last), float(own[first:last].mean()))
        for label, own in enumerate(posteriors.T)
        for first, last in zip(
            *detections(own, np.array([len(own)]), thresholds[label]), strict=True
        )
    ]
    return sorted(found, key=lambda event: event[1])
