"""The HTM's read-out: a small network that learns phone classes and units from the beliefs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

# All of these are empirical.
_OFFSETS = np.array([-8, -5, -2, 0, 2, 5, 8])  # the frames that the network sees
_HIDDEN = 256  # rectified linear units
_BATCH = 256  # frames per step
_EPOCHS = 8
_STEPS = (200, 6000)  # the least and the most, whatever `_EPOCHS` comes to
_LEARNING_RATE = 4e-3  # at its peak: it rises over 20 steps, and then falls linearly to 0
_WEIGHT_DECAY = 0.1
_NOISE = 0.5  # the standard deviation of the noise that is added to the inputs


@dataclass(frozen=True)
class ReadOut:
    """Class detectors on one hidden layer, and above each a node that chooses among its units.

    A unit's belief is its class's, times its own within the class.

    Attributes
    ----------
    parents : ndarray of shape (unit,)
        The number of each unit's class.
    hidden : ndarray of shape (stacked input + 1, hidden)
        The first layer's weights. The last row is the bias.
    output : ndarray of shape (hidden + 1, class + unit)
        The second layer's, likewise.
    """

    parents: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    @classmethod
    def start(
        cls, inputs: np.ndarray, lengths: np.ndarray, parents: np.ndarray, seed: int
    ) -> "ReadOut":
        """An untrained network for `inputs` (frame, component), and units of these `parents`."""
        width = len(_OFFSETS) * inputs.shape[1] + 1
        hidden = np.random.default_rng(seed).standard_normal((width, _HIDDEN), np.float32)
        output = np.zeros((_HIDDEN + 1, parents.max() + 1 + len(parents)), np.float32)
        return cls(parents, hidden / np.float32(np.sqrt(width)), output)

    def trained(
        self, inputs: np.ndarray, lengths: np.ndarray, units: np.ndarray, seed: int, *, first: bool
    ) -> "ReadOut":
        """Train a copy by Adam on the cross-entropy, with noise on the inputs.

        Parameters
        ----------
        inputs : ndarray of shape (frame, component)
            The principal components of the tree's beliefs and the energy.
        lengths : ndarray of shape (sequence,)
        units : ndarray of shape (frame,)
            The unit of each frame.
        seed : int
        first : bool
            Whether this is the first round of training. Later ones take smaller steps.

        Returns
        -------
        ReadOut
        """
        rng = np.random.default_rng(seed)
        model = replace(self, hidden=self.hidden.copy(), output=self.output.copy())
        weights = (model.hidden, model.output)
        around = ragged.neighbours(lengths, _OFFSETS)
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in weights]
        noise = _NOISE * rng.standard_normal((8 * _BATCH, len(self.hidden) - 1), np.float32)
        steps = int(np.clip(_EPOCHS * len(inputs) // _BATCH, *_STEPS))
        for step in range(1, steps + 1):
            rows = rng.integers(len(inputs), size=_BATCH)
            offset = rng.integers(7 * _BATCH)
            stacked = inputs[around[rows]].reshape(_BATCH, -1) + noise[offset : offset + _BATCH]
            rate = _LEARNING_RATE * (1 if first else 0.3) * min(step / 20, 1 - step / (steps + 1))
            gradients = model._gradients(stacked, units[rows])
            for layer, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean += np.float32(0.1) * (gradient - mean)
                square += np.float32(max(1 / step, 0.01)) * (gradient * gradient - square)
                direction = mean / (np.sqrt(square) + np.float32(1e-6))
                layer -= np.float32(rate) * (direction + np.float32(_WEIGHT_DECAY) * layer)
        return model

    def posteriors(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The belief in each unit (frame, unit), from `inputs` (frame, component)."""
        active = np.maximum(_affine(ragged.stack(inputs, lengths, _OFFSETS), self.hidden), 0)
        logits = _affine(active, self.output)
        classes = len(self._members)
        unit_logits = logits[:, classes:]
        within = np.exp(np.maximum(unit_logits - unit_logits.max(axis=1, keepdims=True), -60))
        shares = softmax(logits[:, :classes]) / np.maximum(within @ self._members.T, 1e-37)
        return within * shares[:, self.parents]

    @cached_property
    def _members(self) -> np.ndarray:
        return (np.arange(self.parents.max() + 1)[:, None] == self.parents).astype(np.float32)

    def _gradients(self, stacked: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        active = np.maximum(_affine(stacked, self.hidden), 0)
        classes = len(self._members)
        logits = _affine(active, self.output)
        rows = np.arange(len(units))
        siblings = self._members[self.parents[units]]
        within = softmax(np.where(siblings, logits[:, classes:], -np.inf))
        errors = np.hstack([softmax(logits[:, :classes]), within])
        errors[rows, self.parents[units]] -= 1
        errors[rows, classes + units] -= 1
        # Denormal numbers would slow the products below.
        errors[np.abs(errors) < 1e-9] = 0
        back = errors @ self.output[:-1].T * (active > 0)
        hidden = np.vstack([stacked.T @ back, back.sum(axis=0)])
        output = np.vstack([active.T @ errors, errors.sum(axis=0)])
        return hidden, output


def _affine(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return inputs @ weights[:-1] + weights[-1]
