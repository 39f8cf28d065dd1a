"""Checking the arrays that an estimator is given."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError

# Stacked frames (frame, feature), or one such array per sequence.
Frames = np.ndarray | Sequence[ArrayLike]
Lengths = ArrayLike | None  # frames per sequence; None unless stacked frames are to be divided
Speakers = ArrayLike | None  # the speaker of each sequence; None if they are unknown


def as_sequences(X: Frames, lengths: Lengths) -> tuple[np.ndarray, np.ndarray]:
    """Stacked float32 frames and their lengths, from either form of `X`."""
    if not len(X):
        raise InputError("X is empty")
    if lengths is None and np.ndim(next(iter(X))) == 2:
        sequences = [np.asarray(sequence) for sequence in X]
        X = np.concatenate(sequences)
        lengths = [len(sequence) for sequence in sequences]
    frames = np.ascontiguousarray(X, dtype=np.float32)
    if frames.ndim != 2 or not frames.shape[1]:
        raise InputError(f"X must be (frame, feature), but has shape {frames.shape}")
    if np.isinf(frames).any():
        raise InputError("X holds infinite values; mark missing ones with NaN")
    lengths = np.ones(len(frames), int) if lengths is None else np.asarray(lengths)
    if (
        lengths.ndim != 1
        or lengths.sum() != len(frames)
        or (lengths < 1).any()
        or (lengths % 1).any()
    ):
        raise InputError(f"lengths must be positive integers that sum to X's {len(frames)} rows")
    return frames, lengths.astype(int)


def one_each(values: ArrayLike, count: int, name: str, per_frame: bool = False) -> np.ndarray:
    """Check that the argument `name` has `count` values, and give them as an array."""
    array = np.asarray(values)
    if array.shape != (count,):
        unit = "frame" if per_frame else "sequence"
        raise InputError(
            f"{name} must hold one value a {unit} ({count}), but has shape {array.shape}"
        )
    return array


def feature_means(frames: np.ndarray) -> np.ndarray:
    """Each feature's mean over the frames that have it, or 0 if none does."""
    counts = np.count_nonzero(~np.isnan(frames), axis=0)
    return np.nansum(frames, axis=0, dtype=float) / np.maximum(counts, 1)
