"""A discriminant view of frames in their context, and its adaptation to a speaker."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotrace.models.episodic.metric import whitening
from phonotrace.numerics import ragged

OFFSETS = (-4, -2, 0, 2, 4)
_SHRINKAGE, _FRAMES_A_DIMENSION = 0.3, 5
_DIMENSIONS, _MAX_STACKED = 40, 1500
# The training speakers count as this many of a speaker's own frames.
_PRIOR_FRAMES = 500
_HANDS, _LEAST_FRAMES = 8, 100
_FRAMES_A_BLOCK = 8192


@dataclass(frozen=True)
class Projection:
    """Linear discriminant analysis of stacked frames. Missing values take their mean."""

    offsets: np.ndarray
    mean: np.ndarray
    matrix: np.ndarray

    dimensions: ClassVar = {"mean": ("feature",), "matrix": ("stacked_feature", "discriminant")}

    @classmethod
    def fit(cls, frames: np.ndarray, lengths: np.ndarray, labels: np.ndarray) -> "Projection":
        wide = lengths.max() == 1 or frames.shape[1] * len(OFFSETS) > _MAX_STACKED
        offsets = np.array((0,) if wide else OFFSETS)
        mean = np.nansum(frames, axis=0, dtype=float) / np.maximum(
            (frames == frames).sum(axis=0), 1
        )
        centred = np.nan_to_num(frames - mean.astype(np.float32), copy=False)
        around, width = ragged.neighbours(lengths, offsets), len(offsets) * frames.shape[1]
        total, between = np.zeros((2, width, width))
        for own in filter(len, ragged.members(labels, labels.max() + 1)):
            summed = np.zeros(width)
            for rows in np.split(own, range(_FRAMES_A_BLOCK, len(own), _FRAMES_A_BLOCK)):
                stacked = centred[around[rows]].reshape(len(rows), width)
                total += stacked.T @ stacked
                summed += stacked.sum(axis=0)
            between += np.outer(summed, summed) / len(own)
        variances = np.where(np.diag(total) > 0, np.diag(total), 1)
        within = total - between
        # Deltas make stacked frames nearly collinear, and few frames make any covariance unsure.
        shrinkage = _SHRINKAGE + (1 - _SHRINKAGE) / (
            1 + len(frames) / (_FRAMES_A_DIMENSION * width)
        )
        # Few tokens show little of how a label varies, so some of the overall variance stands in.
        within += shrinkage * (np.diag(np.diag(within)) - within) + np.diag(variances) * (
            1e-3 + 1 / tokens_a_label(labels)
        )
        white = whitening(within / len(frames))
        _, axes = np.linalg.eigh(white.T @ between @ white)
        return cls(
            offsets,
            mean.astype(np.float32),
            (white @ axes[:, ::-1][:, :_DIMENSIONS]).astype(np.float32),
        )

    def transform(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(frames), self.matrix.shape[1]), np.float32)
        for some, rows in ragged.batches(lengths, _FRAMES_A_BLOCK):
            centred = np.nan_to_num(frames[rows] - self.mean, copy=False)
            vectors[rows] = ragged.stack(centred, lengths[some], self.offsets) @ self.matrix
        return vectors


@dataclass(frozen=True)
class Adapter:
    """Moves a speaker's vectors toward their labels' means, by the most likely affine map.

    This is constrained MLLR. With one covariance for all labels it has a closed form.
    """

    means: np.ndarray  # (label, discriminant), in the space where that covariance is 1
    white: np.ndarray
    between: np.ndarray  # the second moment of the frames' means
    centre: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, count: int) -> "Adapter":
        counts = np.bincount(labels, minlength=count)[:, None]
        means = ragged.class_means(vectors, labels, count)
        residuals = vectors - means.astype(np.float32)[labels]
        white = whitening((residuals.T @ residuals + np.eye(vectors.shape[1])) / (len(vectors) + 1))
        means, shares = means @ white, counts / len(vectors)
        return cls(means, white, (means * shares).T @ means, (means * shares).sum(axis=0))

    def adapt(
        self, vectors: np.ndarray, labels: np.ndarray, lengths: np.ndarray, speakers: np.ndarray
    ) -> np.ndarray:
        """Adapt stacked sequences, given a label a frame and a speaker a sequence.

        No sequence has a say in its own map, or a wrong guess at its labels would confirm itself.
        """
        moved, numbers = vectors.copy(), np.unique(speakers, return_inverse=True)[1]
        starts, back = ragged.starts_of(lengths), np.linalg.inv(self.white)
        for own in ragged.members(numbers, int(numbers.max()) + 1):
            hands = [own[hand::_HANDS] for hand in range(min(_HANDS, len(own)))]
            rows = [
                starts[each].repeat(lengths[each]) + ragged.positions(lengths[each])
                for each in hands
            ]
            if len(hands) < 2 or lengths[own].sum() < _LEAST_FRAMES:
                continue
            inputs = [
                np.column_stack([vectors[each] @ self.white, np.ones(len(each))]) for each in rows
            ]
            moments = np.array(
                [
                    np.hstack([x, self.means[labels[each]]]).T @ x
                    for x, each in zip(inputs, rows, strict=True)
                ]
            )
            for each, x, others in zip(rows, inputs, moments.sum(axis=0) - moments, strict=True):
                moved[each] = x @ (_most_likely_map(others + _PRIOR_FRAMES * self._prior) @ back)
        return moved

    @cached_property
    def _prior(self) -> np.ndarray:
        """The moments of a speaker who needs no change."""
        targets = np.column_stack([self.between, self.centre])
        return np.vstack([targets + np.eye(*targets.shape), np.r_[self.centre, 1], targets])


def tokens_a_label(labels: np.ndarray) -> float:
    return len(ragged.runs(labels)[0]) / len(np.unique(labels))


def _most_likely_map(moments: np.ndarray) -> np.ndarray:
    """The map for [x, 1], from the sums of [x, 1, target] times [x, 1]."""
    width = moments.shape[1] - 1
    moments = moments / moments[width, width]
    centred = moments[:, :width] - np.outer(moments[:, width], moments[width, :width])
    unit = whitening(centred[:width])
    left, strengths, right = np.linalg.svd(centred[width + 1 :] @ unit)
    linear = unit @ (right.T * (strengths + np.sqrt(strengths**2 + 4)) / 2) @ left.T
    return np.vstack([linear, moments[width + 1 :, width] - moments[width, :width] @ linear])
