"""Uncertainty of error rates. Speakers are the units, since one speaker's errors go together."""

import math
from functools import cache

import numpy as np

_RESAMPLES = 4096
_Z = 1.959964


def by_speaker(values: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(speakers, return_inverse=True)[1], values)


def wilson(errors: float, trials: float) -> tuple[float, float]:
    """The 95% interval if every trial were independent."""
    errors = min(errors, trials)
    centre = (errors + _Z**2 / 2) / (trials + _Z**2)
    half = (
        _Z * math.sqrt(errors * (trials - errors) / max(trials, 1) + _Z**2 / 4) / (trials + _Z**2)
    )
    return (max(centre - half, 0) if errors else 0.0), (
        min(centre + half, 1) if errors < trials else 1.0
    )


def interval(errors: np.ndarray, trials: np.ndarray) -> tuple[float, float]:
    """The 95% bootstrap interval from counts by speaker, never narrower than Wilson's."""
    rng, size = np.random.default_rng(0), len(errors)
    draws = (rng.integers(size, size=(_RESAMPLES // 16, size)) for _ in range(16))
    rates = np.concatenate(
        [errors[d].sum(axis=1) / np.maximum(trials[d].sum(axis=1), 1) for d in draws]
    )
    low, high = np.quantile(rates, [0.025, 0.975])
    independent = wilson(errors.sum(), trials.sum())
    return float(min(low, independent[0])), float(max(high, independent[1]))


def sign_flip(differences: np.ndarray) -> float:
    """The two-sided paired permutation test, on each speaker's difference in errors."""
    differences = differences[differences != 0]
    if len(differences) > 200:
        return math.erfc(abs(differences.sum()) / math.sqrt(2 * (differences**2).sum()))
    return float(np.mean(np.abs(_signs(len(differences)) @ differences) >= abs(differences.sum())))


@cache
def _signs(size: int) -> np.ndarray:
    """Every pattern of signs if they are few; otherwise a sample that includes the observed one."""
    if 2**size <= _RESAMPLES:
        return (np.arange(2**size)[:, None] >> np.arange(size) & 1) * 2.0 - 1
    return np.vstack(
        [np.ones(size), np.random.default_rng(0).choice([-1.0, 1.0], (_RESAMPLES - 1, size))]
    )


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided test on the trials that just one of two models got wrong."""
    total, fewer = only_first + only_second, np.arange(1, min(only_first, only_second) + 1)
    logs = np.r_[0, np.cumsum(np.log((total - fewer + 1) / fewer))] - total * math.log(2)
    return min(2 * float(np.exp(logs).sum()), 1.0)
