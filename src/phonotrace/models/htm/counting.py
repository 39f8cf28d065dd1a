"""Numenta's supervised top node, which counts quantisation points against labels."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phonotrace.models.htm import spatial
from phonotrace.numerics import ragged

# All four are empirical.
_OFFSETS = np.array([-3, 0, 3])  # the frames that the node sees
_COMPONENTS = 24  # it sees only the leading principal components of each
_MOST_POINTS = 2000
_WIDTH = 0.1  # the Gaussian's variance, as a share of the mean squared distance to a point


@dataclass(frozen=True)
class CountingTop:
    """Numenta's top node: a spatial pooler whose points are counted against the labels.

    Its methods take the same arguments as `ReadOut`'s.

    Attributes
    ----------
    points : ndarray of shape (top_point, top_input)
    counts : ndarray of shape (top_point, unit)
        How often each point was the nearest to a frame of each unit.
    variance : float
        That of the Gaussian around each point.
    """

    points: np.ndarray
    counts: np.ndarray
    variance: float

    dimensions: ClassVar = {"points": ("top_point", "top_input"), "counts": ("top_point", "unit")}

    @classmethod
    def start(
        cls, inputs: np.ndarray, lengths: np.ndarray, parents: np.ndarray, seed: int
    ) -> "CountingTop":
        """Choose the points, with no counts yet."""
        stacked = cls._stacked(inputs, lengths)
        shuffled = stacked[np.random.default_rng(seed).permutation(len(stacked))]
        points, threshold = spatial.quantise(shuffled, None, _MOST_POINTS)
        _, distances = spatial.nearest(points, shuffled[:5000])
        variance = _WIDTH * max(float(distances.mean()), threshold**2 / 4, 1e-6)
        return cls(points, np.zeros((len(points), len(parents)), np.float32), variance)

    def trained(
        self, inputs: np.ndarray, lengths: np.ndarray, units: np.ndarray, seed: int, *, first: bool
    ) -> "CountingTop":
        """A copy with these frames' units added to the counts."""
        counts = self.counts.copy()
        winners, _ = spatial.nearest(self.points, self._stacked(inputs, lengths))
        np.add.at(counts, (winners, units), 1)
        return replace(self, counts=counts)

    def posteriors(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The belief in each unit (frame, unit), from the counts of the nearby points."""
        stacked = self._stacked(inputs, lengths)
        shares = np.empty((len(stacked), self.counts.shape[1]), np.float32)
        for start in range(0, len(stacked), 512):
            table = spatial.squared_distances(self.points, stacked[start : start + 512])
            logs = (table.min(axis=0) - table) / np.float32(2 * self.variance)
            active = np.exp(np.maximum(logs, -40))
            shares[start : start + 512] = active.T @ self.counts + 1e-9
        return shares / shares.sum(axis=1, keepdims=True)

    @staticmethod
    def _stacked(inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return ragged.stack(inputs[:, :_COMPONENTS], lengths, _OFFSETS)
