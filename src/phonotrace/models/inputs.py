"""Checking the arrays that an estimator is given."""

from typing import Any

import numpy as np

from phonotrace.errors import InputError


def as_sequences(X: Any, lengths: Any) -> tuple[np.ndarray, np.ndarray]:
    """Stacked float32 frames and their lengths, from either form of `X`."""
    if not len(X):
        raise InputError("X is empty")
    if lengths is None and np.ndim(next(iter(X))) == 2:
        X, lengths = np.concatenate(list(X)), [len(each) for each in X]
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


def one_each(values: Any, count: int, name: str, per_frame: bool = False) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (count,):
        unit = "frame" if per_frame else "sequence"
        raise InputError(
            f"{name} must hold one value a {unit} ({count}), but has shape {array.shape}"
        )
    return array
