"""Arithmetic on logarithms. scipy.special has these, but importing it slows every job's start."""

import numpy as np


def log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _exponentials(logs: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    top = np.nan_to_num(logs.max(axis=axis, keepdims=True), neginf=0)
    return np.exp(logs - top), top


def logsumexp(logs: np.ndarray, axis: int = -1) -> np.ndarray:
    scaled, top = _exponentials(logs, axis)
    return log(scaled.sum(axis=axis)) + top.squeeze(axis)


def softmax(logs: np.ndarray, axis: int = -1) -> np.ndarray:
    """Shares that sum to 1; equal ones where every log is −∞."""
    scaled, _ = _exponentials(logs, axis)
    scaled += ~scaled.any(axis=axis, keepdims=True)
    return scaled / scaled.sum(axis=axis, keepdims=True)
