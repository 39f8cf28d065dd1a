"""A discriminant view of frames in their context."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phonotrace.models.episodic.metric import whitening
from phonotrace.numerics import ragged

OFFSETS = (-4, -2, 0, 2, 4)
_SHRINKAGE, _FRAMES_A_DIMENSION = 0.3, 5
_DIMENSIONS, _MAX_STACKED = 40, 1500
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


def tokens_a_label(labels: np.ndarray) -> float:
    return len(ragged.runs(labels)[0]) / len(np.unique(labels))
