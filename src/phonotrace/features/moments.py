"""Counts, sums and sums of squares, which add up over tokens and give every normalisation."""

import numpy as np

from phonotrace.numerics import ragged

# As a share of the usual one. It keeps one frame, or digital silence, finite.
LEAST_VARIANCE = 1e-4


def token_moments(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Counts, sums and sums of squares (token, 3, feature)."""
    moments = np.empty((len(lengths), 3, frames.shape[1]))
    for tokens, rows in ragged.batches(lengths, 2048):
        present = ~np.isnan(frames[rows])
        values = np.where(present, frames[rows], 0).astype(float)
        for order, terms in enumerate((present, values, values**2)):
            moments[tokens, order] = ragged.sums(terms, lengths[tokens])
    return moments


def mean_and_variance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From counts, sums and sums of squares (…, 3, feature). Both are 0 where nothing counts."""
    counts, sums, squares = np.moveaxis(moments, -2, 0)
    counts = np.where(counts > 0, counts, 1)
    mean = sums / counts
    return mean, np.maximum(squares / counts - mean**2, 0)


def standardised(moments: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The moments (…, 3, feature) that the frames would have as z-scores."""
    counts, sums, squares = np.moveaxis(moments, -2, 0)
    squares = (squares - 2 * mean * sums + counts * mean**2) / deviation**2
    return np.stack([counts, (sums - counts * mean) / deviation, squares], axis=-2)


def profiles_of(moments: np.ndarray, prior_frames: float) -> np.ndarray:
    """Means and then log deviations (list, 2 × feature), with some standard frames added."""
    mean, variance = mean_and_variance(moments + prior_frames * np.array([[1], [0], [1]]))
    return np.hstack([mean, np.log(np.maximum(variance, LEAST_VARIANCE)) / 2])
