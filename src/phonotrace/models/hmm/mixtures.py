"""The one Gaussian-mixture scorer, with its re-estimation and splitting.

Every log density, and every sufficient statistic, comes from one matrix product with [x, x², 1].
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotrace.numerics import lanes as v
from phonotrace.numerics import ragged
from phonotrace.numerics.jit import kernel
from phonotrace.numerics.lanes import LANES

_UNUSED = -1e30  # the log weight of an unused component: finite, so that differences are not NaN
_SPLIT_DEVIATIONS = 0.2  # each half's mean moves this many standard deviations; empirical
_LEAST_WEIGHT = 1e-6  # keeps a component from reaching 0, which would mark it as unused
_LEAST_COUNT = 1e-3  # frames; with fewer, a parameter keeps its value
_POOLED_FRAMES = 20  # the pooled variance counts as this many of a state's frames; empirical
_DENSITIES_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Expanded:
    """Frames as [x, x², 1] about an origin, padded to whole vectors.

    Where some values are missing (NaN), a further column for each feature marks them, which
    integrates them out.
    """

    terms: np.ndarray
    count: int

    @classmethod
    def of(cls, frames: np.ndarray, origin: np.ndarray) -> "Expanded":
        """Expand frames (frame, feature) about an `origin` (feature,)."""
        count, width = frames.shape
        missing = np.isnan(frames)
        gaps = missing.any()
        terms = np.zeros((count + -count % LANES, (3 if gaps else 2) * width + 1), np.float32)
        centred = np.subtract(frames, origin, out=terms[:count, :width])
        if gaps:
            centred[missing] = 0
            terms[:count, 2 * width + 1 :] = missing
        np.square(centred, out=terms[:count, width : 2 * width])
        terms[:count, 2 * width] = 1
        return cls(terms, count)


@dataclass(frozen=True)
class Mixtures:
    """A mixture of diagonal Gaussians for each state.

    Attributes
    ----------
    weights : ndarray of shape (state, component)
        Components of weight 0 are unused.
    means, variances : ndarray of shape (state, component, feature)
    origin : ndarray of shape (feature,)
        A point near the data's mean, so that float32 sums of squares about it keep their digits.
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    origin: np.ndarray

    dimensions: ClassVar = {
        "weights": ("state", "component"),
        "means": ("state", "component", "feature"),
        "variances": ("state", "component", "feature"),
        "origin": ("feature",),
    }

    @classmethod
    def flat(cls, frames: np.ndarray, states: int) -> "Mixtures":
        """One Gaussian per state, each fitted to all the frames."""
        width = frames.shape[1]
        shape = (1, 1, width)
        origin = np.nan_to_num(np.fmax.reduce(frames) + np.fmin.reduce(frames)) / 2
        unit = cls(np.ones((1, 1)), np.zeros(shape), np.ones(shape), origin)
        one_state = np.zeros(len(frames), int)
        # The second pass is about the mean that the first found, which keeps the variance's digits.
        for _ in range(2):
            fitted = unit.reestimated(unit.statistics(frames, one_state), np.zeros(width))
            unit = replace(unit, means=fitted.means, origin=fitted.means.ravel().astype(np.float32))
        varies = fitted.variances > 1e-10 * fitted.means**2
        variances = np.where(varies, fitted.variances, 1)
        return replace(unit, variances=variances).select(np.zeros(states, int))

    @classmethod
    def single(cls, frames: np.ndarray, states: np.ndarray, count: int) -> "Mixtures":
        """One Gaussian per state from labelled frames, its variance drawn toward the pooled one."""
        origin = np.nan_to_num(frames[:: len(frames) // 64 + 1]).mean(axis=0)
        centred = np.nan_to_num(frames - origin, copy=False)
        counts = np.bincount(states, minlength=count)[:, None]
        means = ragged.class_means(centred, states, count)
        scatter = ragged.class_sums(centred**2, states, count) - counts * means**2
        pooled = (scatter.sum(axis=0) + centred.var(axis=0) + 1e-12) / len(frames)
        variances = (scatter + _POOLED_FRAMES * pooled) / (counts + _POOLED_FRAMES)
        return cls(np.ones((count, 1)), (means + origin)[:, None], variances[:, None], origin)

    def select(self, states: np.ndarray | slice) -> "Mixtures":
        """The mixtures of these states, which may repeat."""
        return Mixtures(
            self.weights[states], self.means[states], self.variances[states], self.origin
        )

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """Score frames (frame, feature) under each state's mixture, giving (frame, state)."""
        scores = np.empty((len(frames), len(self.weights)), np.float32)
        step = int(np.clip(_DENSITIES_PER_BLOCK // self.weights.size // LANES, 4, 64)) * LANES
        for start in range(0, len(frames), step):
            expanded = Expanded.of(frames[start : start + step], self.origin)
            scores[start : start + step] = self.evaluate(expanded)[0]
        return scores

    def evaluate(self, frames: Expanded) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods (frame, state), and responsibilities (state, component, padded frame)."""
        coefficients = self._coefficients[:, : frames.terms.shape[1]]
        densities = (coefficients @ frames.terms.T).reshape(*self.weights.shape, -1)
        scores = _mix(densities)
        return np.ascontiguousarray(scores[:, : frames.count].T), densities

    def accumulate(
        self, frames: Expanded, responsibilities: np.ndarray, occupancy: np.ndarray
    ) -> np.ndarray:
        """Statistics for `reestimated`, which add up over batches. Uses up `responsibilities`."""
        shares = np.zeros((len(self.weights), 1, len(frames.terms)), np.float32)
        shares[:, 0, : frames.count] = occupancy.T
        responsibilities *= shares
        statistics = np.zeros((self.weights.size, 3 * len(self.origin) + 1))
        statistics[:, : frames.terms.shape[1]] = (
            responsibilities.reshape(len(statistics), -1) @ frames.terms
        )
        return statistics.reshape(*self.weights.shape, -1)

    def statistics(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Statistics for `reestimated`, where each frame's state is known."""
        statistics = np.zeros((*self.weights.shape, 3 * len(self.origin) + 1))
        for state, members in enumerate(ragged.members(states, len(self.weights))):
            mixture = self.select(slice(state, state + 1))
            for start in range(0, len(members), 4096):
                expanded = Expanded.of(frames[members[start : start + 4096]], self.origin)
                statistics[state] += mixture.single_state_statistics(expanded)[0]
        return statistics

    def single_state_statistics(self, frames: Expanded) -> np.ndarray:
        """Statistics for `reestimated`, where there is only one state."""
        _, responsibilities = self.evaluate(frames)
        return self.accumulate(frames, responsibilities, np.ones((frames.count, 1)))

    def reestimated(self, statistics: np.ndarray, floor: np.ndarray) -> "Mixtures":
        """The M step. A parameter that no data reached keeps its value."""
        width = len(self.origin)
        counts = self.counts(statistics)
        present = counts[..., None] - statistics[..., 2 * width + 1 :]
        seen = present > _LEAST_COUNT
        divisor = np.maximum(present, _LEAST_COUNT)
        means = statistics[..., :width] / divisor
        variances = np.maximum(statistics[..., width : 2 * width] / divisor - means**2, floor)
        totals = counts.sum(axis=1, keepdims=True)
        weights = np.maximum(counts / np.maximum(totals, _LEAST_COUNT), _LEAST_WEIGHT)
        weights = np.where(totals > _LEAST_COUNT, weights * (self.weights > 0), self.weights)
        return Mixtures(
            weights / weights.sum(axis=1, keepdims=True),
            np.where(seen, means + self.origin, self.means),
            np.where(seen, variances, self.variances),
            self.origin,
        )

    def counts(self, statistics: np.ndarray) -> np.ndarray:
        """The frames that each component accounts for (state, component)."""
        return statistics[..., 2 * len(self.origin)]

    def split(self, sizes: np.ndarray, rng: np.random.Generator) -> "Mixtures":
        """Halve each state's heaviest component until it has `sizes[state]` of them."""
        weights, means, variances = self.padded(max(sizes.max(), self.weights.shape[1]))
        for state, size in enumerate(sizes):
            for new in range(np.count_nonzero(weights[state]), size):
                old = weights[state].argmax()
                signs = rng.integers(2, size=len(self.origin)) * 2 - 1
                step = _SPLIT_DEVIATIONS * np.sqrt(variances[state, old]) * signs
                weights[state, new] = weights[state, old] = weights[state, old] / 2
                variances[state, new] = variances[state, old]
                means[state, new] = means[state, old] + step
                means[state, old] -= step
        return Mixtures(weights, means, variances, self.origin)

    def padded(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Copies of the weights, means and variances, with unused components up to `size`."""
        taken = np.minimum(np.arange(size), self.weights.shape[1] - 1)
        weights = self.weights[:, taken] * (taken == np.arange(size))
        return weights, self.means[:, taken], self.variances[:, taken]

    @cached_property
    def _coefficients(self) -> np.ndarray:
        means = self.means - self.origin
        precisions = 1 / self.variances
        constants = -0.5 * (means**2 * precisions + np.log(2 * np.pi * self.variances))
        used = self.weights > 0
        total = np.where(used, np.log(self.weights + ~used) + constants.sum(axis=2), _UNUSED)
        terms = [means * precisions, -0.5 * precisions, total[..., None], -constants]
        return np.concatenate(terms, axis=2, dtype=np.float32).reshape(self.weights.size, -1)


def joined(parts: list[Mixtures]) -> Mixtures:
    """The states of all the parts, which share an origin, in turn."""
    size = max(part.weights.shape[1] for part in parts)
    padded = [part.padded(size) for part in parts]
    weights, means, variances = map(np.concatenate, zip(*padded, strict=True))
    return Mixtures(weights, means, variances, parts[0].origin)


@kernel
def _mix(densities: np.ndarray) -> np.ndarray:
    """Turn log densities (state, component, frame) into responsibilities; give their log sums."""
    states, components, frames = densities.shape
    scores = np.empty((states, frames), np.float32)
    for state in range(states):
        for frame in range(0, frames, LANES):
            first = state * components * frames + frame
            slots = range(first, first + components * frames, frames)
            top, total = v.fill(_UNUSED), v.fill(0.0)
            for slot in slots:
                top = v.maximum(v.load(densities, slot), top)
            for slot in slots:
                scaled = v.exp(v.maximum(v.load(densities, slot) - top, -40.0))
                v.store(densities, slot, scaled)
                total = total + scaled
            inverse = 1.0 / total
            for slot in slots:
                v.store(densities, slot, v.load(densities, slot) * inverse)
            v.store(scores, state * frames + frame, top + v.log(total))
    return scores
