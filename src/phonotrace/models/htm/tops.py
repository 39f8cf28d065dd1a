"""The supervised top of the tree. It sees only beliefs and energy, over a stretch of time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotrace.models.htm import spatial
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

_COUNTING_OFFSETS, _COUNTING_INPUTS = np.array([-3, 0, 3]), 24
_TOP_POINTS, _TOP_WIDTH = 2000, 0.1
_OFFSETS = np.array([-8, -5, -2, 0, 2, 5, 8])
_HIDDEN, _BATCH, _EPOCHS, _STEPS = 256, 256, 8, (200, 6000)
_RATE, _DECAY, _NOISE = 4e-3, 0.1, 0.5


@dataclass(frozen=True)
class CountingTop:
    """Numenta's top node: a spatial pooler whose points are counted against the labels."""

    points: np.ndarray
    counts: np.ndarray
    variance: float

    dimensions: ClassVar = {"points": ("top_point", "top_input"), "counts": ("top_point", "unit")}

    @classmethod
    def start(
        cls, inputs: np.ndarray, lengths: np.ndarray, parents: np.ndarray, seed: int
    ) -> "CountingTop":
        stacked = cls._stacked(inputs, lengths)
        shuffled = stacked[np.random.default_rng(seed).permutation(len(stacked))]
        points, threshold = spatial.quantise(shuffled, None, _TOP_POINTS)
        variance = _TOP_WIDTH * max(
            float(spatial.nearest(points, shuffled[:5000])[1].mean()), threshold**2 / 4, 1e-6
        )
        return cls(points, np.zeros((len(points), len(parents)), np.float32), variance)

    def trained(
        self, inputs: np.ndarray, lengths: np.ndarray, units: np.ndarray, seed: int, *, first: bool
    ) -> "CountingTop":
        counts = self.counts.copy()
        np.add.at(
            counts, (spatial.nearest(self.points, self._stacked(inputs, lengths))[0], units), 1
        )
        return replace(self, counts=counts)

    def posteriors(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        stacked = self._stacked(inputs, lengths)
        shares = np.empty((len(stacked), self.counts.shape[1]), np.float32)
        for start in range(0, len(stacked), 512):
            table = spatial.squared_distances(self.points, stacked[start : start + 512])
            active = np.exp(
                np.maximum((table.min(axis=0) - table) / np.float32(2 * self.variance), -40)
            )
            shares[start : start + 512] = active.T @ self.counts + 1e-9
        return shares / shares.sum(axis=1, keepdims=True)

    @staticmethod
    def _stacked(inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return ragged.stack(inputs[:, :_COUNTING_INPUTS], lengths, _COUNTING_OFFSETS)


@dataclass(frozen=True)
class ReadOut:
    """Class detectors on one hidden layer, and above each a node that chooses among its units.

    A unit's belief is its class's, times its own within the class.
    """

    parents: np.ndarray  # each unit's class
    hidden: np.ndarray  # (stacked input and 1, hidden)
    output: np.ndarray  # (hidden and 1, class then unit)

    @classmethod
    def start(
        cls, inputs: np.ndarray, lengths: np.ndarray, parents: np.ndarray, seed: int
    ) -> "ReadOut":
        width = len(_OFFSETS) * inputs.shape[1] + 1
        hidden = np.random.default_rng(seed).standard_normal(
            (width, _HIDDEN), np.float32
        ) / np.float32(np.sqrt(width))
        return cls(
            parents, hidden, np.zeros((_HIDDEN + 1, parents.max() + 1 + len(parents)), np.float32)
        )

    def trained(
        self, inputs: np.ndarray, lengths: np.ndarray, units: np.ndarray, seed: int, *, first: bool
    ) -> "ReadOut":
        """Adam on the cross-entropy, with noise on the inputs. Later rounds take smaller steps."""
        rng, model = (
            np.random.default_rng(seed),
            replace(self, hidden=self.hidden.copy(), output=self.output.copy()),
        )
        weights, around = (model.hidden, model.output), ragged.neighbours(lengths, _OFFSETS)
        moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
        noise = _NOISE * rng.standard_normal((8 * _BATCH, len(self.hidden) - 1), np.float32)
        steps = int(np.clip(_EPOCHS * len(inputs) // _BATCH, *_STEPS))
        for step in range(1, steps + 1):
            rows, at = rng.integers(len(inputs), size=_BATCH), rng.integers(7 * _BATCH)
            stacked = inputs[around[rows]].reshape(_BATCH, -1) + noise[at : at + _BATCH]
            rate = _RATE * (1 if first else 0.3) * min(step / 20, 1 - step / (steps + 1))
            for own, gradient, (mean, square) in zip(
                weights, model._gradients(stacked, units[rows]), moments, strict=True
            ):
                mean += np.float32(0.1) * (gradient - mean)
                square += np.float32(max(1 / step, 0.01)) * (gradient * gradient - square)
                own -= np.float32(rate) * (
                    mean / (np.sqrt(square) + np.float32(1e-6)) + np.float32(_DECAY) * own
                )
        return model

    def posteriors(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        logits = _affine(
            np.maximum(_affine(ragged.stack(inputs, lengths, _OFFSETS), self.hidden), 0),
            self.output,
        )
        classes = len(self._members)
        within = np.exp(
            np.maximum(logits[:, classes:] - logits[:, classes:].max(axis=1, keepdims=True), -60)
        )
        shares = softmax(logits[:, :classes]) / np.maximum(within @ self._members.T, 1e-37)
        return within * shares[:, self.parents]

    @cached_property
    def _members(self) -> np.ndarray:
        return (np.arange(self.parents.max() + 1)[:, None] == self.parents).astype(np.float32)

    def _gradients(self, stacked: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        active, classes = np.maximum(_affine(stacked, self.hidden), 0), len(self._members)
        logits, rows = _affine(active, self.output), np.arange(len(units))
        siblings = self._members[self.parents[units]]
        errors = np.hstack(
            [
                softmax(logits[:, :classes]),
                softmax(np.where(siblings, logits[:, classes:], -np.inf)),
            ]
        )
        errors[rows, self.parents[units]] -= 1
        errors[rows, classes + units] -= 1
        # Denormal numbers would slow the products below.
        errors[np.abs(errors) < 1e-9] = 0
        back = errors @ self.output[:-1].T * (active > 0)
        return np.vstack([stacked.T @ back, back.sum(axis=0)]), np.vstack(
            [active.T @ errors, errors.sum(axis=0)]
        )


def _affine(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return inputs @ weights[:-1] + weights[-1]
