"""Echoes as evidence for positions: from the whole memory, a sample of it, or chosen parts."""

from functools import cached_property

import numpy as np

from phonotrace.models.episodic.memory import Gaussian, TraceMemory
from phonotrace.numerics import ragged

_SCALE = 0.125  # the power on echoes, as overlapping frames are not independent; empirical
_FLOOR = np.float32(1e-5)  # so that no one frame can rule out a word; empirical
# The sample of each label's traces for a first, cheaper pass. Its size is empirical.
_SAMPLED_ONE_IN = 8
_LEAST_SAMPLED = 12
_MOST_SAMPLED = 400
_MOST_IN_MARGIN = 4000  # silence can be most of a corpus, and this many traces say as much as all


def evidence_of(echoes: np.ndarray) -> np.ndarray:
    """Log mean activations (frame, position), tempered, normalised and floored."""
    shares = np.exp(np.maximum(_SCALE * (echoes - echoes.max(axis=1, keepdims=True)), -30))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.log(shares + _FLOOR)


class PositionMemory:
    """The traces of each position or unit, which give its mean activation by a probe.

    Parameters
    ----------
    traces : ndarray of shape (trace, feature)
    labels : ndarray of shape (trace,)
        Numbers below `count`.
    count : int
    sharpness : float
        The s of the activation exp(−s·d²).
    margin : bool
        Whether label 0 is the margin, of whose traces only a sample is kept.
    """

    def __init__(
        self, traces: np.ndarray, labels: np.ndarray, count: int, sharpness: float, *, margin: bool
    ) -> None:
        self._traces = traces
        self._activation = Gaussian(sharpness)
        self._members = ragged.members(labels, count)
        if margin:
            self._members[0] = _evenly(self._members[0], _MOST_IN_MARGIN)
        self._parts: dict[tuple[int, int], _Submemory] = {}

    def exact(self, probes: np.ndarray, labels: slice = slice(None)) -> np.ndarray:
        """Log mean activations (probe, label)."""
        key = labels.indices(len(self._members))[:2]
        if key not in self._parts:
            self._parts[key] = _Submemory(self._traces, self._members[labels])
        return self._parts[key].echoes(probes, self._activation)

    def sampled(self, probes: np.ndarray) -> np.ndarray:
        """Estimate `exact` from a sample of each label's traces."""
        return self._sample.echoes(probes, self._activation)

    @cached_property
    def _sample(self) -> "_Submemory":
        sizes = np.array([len(rows) for rows in self._members]) // _SAMPLED_ONE_IN
        sizes = np.clip(sizes, _LEAST_SAMPLED, _MOST_SAMPLED)
        return _Submemory(self._traces, list(map(_evenly, self._members, sizes)))


class _Submemory:
    """Some labels' traces, laid out for the echo kernel."""

    def __init__(self, traces: np.ndarray, members: list[np.ndarray]) -> None:
        sizes = np.array([len(rows) for rows in members])
        self._log_sizes = np.log(np.maximum(sizes, 1))
        labels = np.arange(len(sizes)).repeat(sizes)
        self._memory = None
        if len(labels):
            self._memory = TraceMemory(traces[np.concatenate(members)], labels, len(sizes))

    def echoes(self, probes: np.ndarray, activation: Gaussian) -> np.ndarray:
        """Log mean activations (probe, label)."""
        if self._memory is None:
            return np.full((len(probes), len(self._log_sizes)), -np.inf, np.float32)
        log_sums = self._memory.log_class_sums(probes, [activation])[0]
        return (log_sums - self._log_sizes).astype(np.float32)


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.arange(most) * len(rows) // most] if len(rows) > most else rows
