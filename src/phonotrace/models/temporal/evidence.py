"""Echoes as evidence for positions: from the whole memory, a sample of it, or chosen parts."""

from functools import cached_property

import numpy as np

from phonotrace.models.episodic.memory import Gaussian, TraceMemory
from phonotrace.numerics import ragged

_SCALE, _FLOOR = 0.125, np.float32(1e-5)
_SAMPLED_ONE_IN, _LEAST_SAMPLED, _MOST_SAMPLED = 8, 12, 400
# Silence can be most of a corpus, and this many traces of it say as much as all would.
_MOST_IN_MARGIN = 4000


def evidence_of(echoes: np.ndarray) -> np.ndarray:
    """Log mean activations (frame, position), tempered, normalised and floored."""
    shares = np.exp(np.maximum(_SCALE * (echoes - echoes.max(axis=1, keepdims=True)), -30))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.log(shares + _FLOOR)


class Recall:
    """The mean activation of each label's traces. With `margin`, label 0 is the shared margin."""

    def __init__(
        self, traces: np.ndarray, labels: np.ndarray, count: int, sharpness: float, *, margin: bool
    ) -> None:
        self._traces, self._activation = traces, Gaussian(sharpness)
        self._members = ragged.members(labels, count)
        if margin:
            self._members[0] = _evenly(self._members[0], _MOST_IN_MARGIN)
        self._parts: dict[tuple[int, int], _Part] = {}

    def exact(self, probes: np.ndarray, labels: slice = slice(None)) -> np.ndarray:
        """Log mean activations (probe, label)."""
        key = labels.indices(len(self._members))[:2]
        if key not in self._parts:
            self._parts[key] = _Part(self._traces, self._members[labels])
        return self._parts[key].echoes(probes, self._activation)

    def sampled(self, probes: np.ndarray) -> np.ndarray:
        return self._sample.echoes(probes, self._activation)

    @cached_property
    def _sample(self) -> "_Part":
        sizes = np.clip(
            [len(own) // _SAMPLED_ONE_IN for own in self._members], _LEAST_SAMPLED, _MOST_SAMPLED
        )
        return _Part(self._traces, list(map(_evenly, self._members, sizes)))


class _Part:
    def __init__(self, traces: np.ndarray, members: list[np.ndarray]) -> None:
        sizes = np.array([len(own) for own in members])
        self._log_sizes = np.log(np.maximum(sizes, 1))
        labels = np.arange(len(sizes)).repeat(sizes)
        self._memory = (
            TraceMemory(traces[np.concatenate(members)], labels, len(sizes))
            if len(labels)
            else None
        )

    def echoes(self, probes: np.ndarray, activation: Gaussian) -> np.ndarray:
        if self._memory is None:
            return np.full((len(probes), len(self._log_sizes)), -np.inf, np.float32)
        return (self._memory.log_class_sums(probes, [activation])[0] - self._log_sizes).astype(
            np.float32
        )


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.arange(most) * len(rows) // most] if len(rows) > most else rows
