"""One HTM node: inputs in, beliefs over its temporal groups out."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotrace.models.episodic.memory import Gaussian, TraceMemory
from phonotrace.models.episodic.metric import whitening
from phonotrace.models.hmm import trellis
from phonotrace.models.hmm.graph import from_matrix
from phonotrace.models.htm import spatial, temporal
from phonotrace.models.htm.settings import HTMSettings, Level
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

_SHRINKAGE = 0.2  # of the mean variance, added to make the covariance invertible; empirical
# The Gaussian's variance, as a share of the mean squared distance to the nearest point.
_WIDTH = 2.0  # empirical


@dataclass(frozen=True)
class Node:
    """A spatial pooler and a temporal pooler, trained without labels.

    Attributes
    ----------
    points : ndarray of shape (point, input)
        The quantisation points.
    groups : ndarray of shape (point,)
        Each point's temporal group.
    transitions : ndarray of shape (group, next_group)
        The chance that each group follows each.
    threshold : float
        D, the least distance between points.
    variance : float
        That of the Gaussian around each point.
    white : ndarray of shape (input, input), or None
        For Mahalanobis distance, inputs are multiplied by this. `points` already are.
    """

    points: np.ndarray
    groups: np.ndarray
    transitions: np.ndarray
    threshold: float
    variance: float
    white: np.ndarray | None = None

    dimensions: ClassVar = {
        "points": ("point", "input"),
        "groups": ("point",),
        "transitions": ("group", "next_group"),
    }

    @classmethod
    def fit(
        cls, inputs: np.ndarray, lengths: np.ndarray, level: Level, settings: HTMSettings
    ) -> "Node":
        """Learn the points from stacked `inputs` (frame, input), and then group them."""
        white = None
        if settings.distance == "mahalanobis":
            covariance = np.atleast_2d(np.cov(inputs.T, bias=True))
            ridge = _SHRINKAGE * np.diag(covariance).mean() + 1e-9
            white = whitening(covariance + ridge * np.eye(len(covariance))).astype(np.float32)
            inputs = inputs @ white
        shuffled = inputs[np.random.default_rng(settings.seed).permutation(len(inputs))]
        threshold = None
        if settings.threshold != "auto":
            threshold = settings.threshold * float(np.sqrt(inputs.var(axis=0).sum()))
        points, threshold = spatial.quantise(shuffled, threshold, level.points)
        winners, distances = spatial.nearest(points, inputs)
        matrix = temporal.adjacency(winners, lengths, len(points), settings.lags)
        group = temporal.greedy if settings.grouping == "greedy" else temporal.agglomerative
        groups = group(matrix, level.groups)
        follows = ragged.follow_counts(groups[winners], lengths, groups.max() + 1) + 0.1
        transitions = follows / follows.sum(axis=1, keepdims=True)
        floor = max(threshold**2 / 4, 1e-3 * float(shuffled[:2000].var(axis=0).sum()), 1e-9)
        variance = _WIDTH * max(float(distances.mean()), floor)
        return cls(points, groups, transitions, threshold, variance, white)

    @property
    def size(self) -> int:
        """The number of temporal groups."""
        return len(self.transitions)

    def beliefs(self, inputs: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        """(frame, group), summing to 1. Given `lengths`, the groups' transitions count too."""
        inputs = inputs if self.white is None else inputs @ self.white
        activation = Gaussian(0.5 / self.variance)
        logs = self._memory.log_class_sums(inputs, [activation])[0].astype(np.float32)
        if lengths is None:
            return softmax(logs)
        graph = from_matrix(np.ones(self.size), self.transitions, np.ones(self.size))
        shares: np.ndarray = trellis.forward_backward(graph, logs, lengths)[1]
        return shares

    @cached_property
    def _memory(self) -> TraceMemory:
        return TraceMemory(self.points, self.groups, self.size)
