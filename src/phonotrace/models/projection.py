"""A discriminant view of frames in their context."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phonotrace.models.episodic.metric import whitening
from phonotrace.models.inputs import feature_means
from phonotrace.numerics import ragged

OFFSETS = (-4, -2, 0, 2, 4)  # frames of context; empirical
_DIMENSIONS = 40  # empirical
_SHRINKAGE = 0.3  # the least shrinkage toward the diagonal; empirical
_FRAMES_PER_DIMENSION = 5  # with this many, shrinkage is halfway from its least to 1; empirical
_MAX_STACKED = 1500  # wider inputs get no context, as the cost grows with the width cubed
_FRAMES_PER_BLOCK = 8192


@dataclass(frozen=True)
class Projection:
    """Linear discriminant analysis of stacked frames. Missing values take their mean."""

    offsets: np.ndarray
    mean: np.ndarray
    matrix: np.ndarray

    dimensions: ClassVar = {"mean": ("feature",), "matrix": ("stacked_feature", "discriminant")}

    @classmethod
    def fit(cls, frames: np.ndarray, lengths: np.ndarray, labels: np.ndarray) -> "Projection":
        """Find the directions that best separate the `labels`, one per frame, numbered from 0."""
        wide = lengths.max() == 1 or frames.shape[1] * len(OFFSETS) > _MAX_STACKED
        offsets = np.array((0,) if wide else OFFSETS)
        mean = feature_means(frames)
        centred = np.nan_to_num(frames - mean.astype(np.float32), copy=False)
        around = ragged.neighbours(lengths, offsets)
        width = len(offsets) * frames.shape[1]
        total, between = np.zeros((2, width, width))
        for members in filter(len, ragged.members(labels, labels.max() + 1)):
            summed = np.zeros(width)
            for rows in np.split(
                members, range(_FRAMES_PER_BLOCK, len(members), _FRAMES_PER_BLOCK)
            ):
                stacked = centred[around[rows]].reshape(len(rows), width)
                total += stacked.T @ stacked
                summed += stacked.sum(axis=0)
            between += np.outer(summed, summed) / len(members)
        variances = np.where(np.diag(total) > 0, np.diag(total), 1)
        within = total - between
        # Deltas make stacked frames nearly collinear, and few frames make any covariance unsure.
        support = len(frames) / (_FRAMES_PER_DIMENSION * width)
        shrinkage = _SHRINKAGE + (1 - _SHRINKAGE) / (1 + support)
        # Few tokens show little of how a label varies, so some of the overall variance stands in.
        ridge = np.diag(variances) * (1e-3 + 1 / tokens_per_label(labels))
        within += shrinkage * (np.diag(np.diag(within)) - within) + ridge
        white = whitening(within / len(frames))
        _, axes = np.linalg.eigh(white.T @ between @ white)
        matrix = white @ axes[:, ::-1][:, :_DIMENSIONS]
        return cls(offsets, mean.astype(np.float32), matrix.astype(np.float32))

    def transform(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Project stacked frames (frame, feature) to vectors (frame, discriminant)."""
        vectors = np.empty((len(frames), self.matrix.shape[1]), np.float32)
        for some, rows in ragged.batches(lengths, _FRAMES_PER_BLOCK):
            centred = np.nan_to_num(frames[rows] - self.mean, copy=False)
            vectors[rows] = ragged.stack(centred, lengths[some], self.offsets) @ self.matrix
        return vectors


def tokens_per_label(labels: np.ndarray) -> float:
    """The mean number of separate runs of frames that a label has."""
    return len(ragged.runs(labels)[0]) / len(np.unique(labels))
