"""Uncertainty of error rates. Speakers are the units, since one speaker's errors go together."""

import math

import numpy as np
from scipy import stats

_RESAMPLES = 4096
_Z = float(stats.norm.ppf(0.975))
_FEW_SPEAKERS = 12
# Speakers who differ more than this already include a bad one, and need no further allowance.
_MOST_SPREAD = 1.0


def by_speaker(values: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(speakers, return_inverse=True)[1], values)


def wilson(errors: float, trials: float) -> tuple[float, float]:
    """The 95% interval if every trial were independent.

    Unlike scipy's, it takes the fractional counts of an effective sample.
    """
    errors = min(errors, trials)
    centre = (errors + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(errors * (trials - errors) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (max(centre - half, 0) if errors else 0.0), (
        min(centre + half, 1) if errors < trials else 1.0
    )


def interval(
    errors: np.ndarray, trials: np.ndarray, *, bounded: bool = True
) -> tuple[float, float] | None:
    """The 95% interval of the error rate on new speakers, from each tested speaker's counts.

    It is Wilson's score interval, for as many independent trials as would be just as uncertain as
    these speakers are. One speaker shows nothing of how speakers differ, and gives None.
    Word error is not `bounded` by 100%, because insertions count.
    """
    if np.count_nonzero(trials) < 2:
        return None
    rate = float(errors.sum() / trials.sum())
    if bounded and (errors <= trials).all():
        effective = _effective_trials(errors, trials, rate * (1 - rate))
        return wilson(rate * effective, effective)
    # The same score interval, for a Poisson count.
    step = _Z**2 / _effective_trials(errors, trials, rate)
    half = math.sqrt(rate * step + step**2 / 4)
    return max(rate + step / 2 - half, 0.0), rate + step / 2 + half


def _effective_trials(errors: np.ndarray, trials: np.ndarray, trial_variance: float) -> float:
    """The number of independent trials that would leave the rate as uncertain as it is."""
    total = float(trials.sum())
    shares = trials / total
    residuals = (errors - shares * errors.sum()) / total
    # A speaker with many trials pulls the rate toward their own, which shrinks their residual.
    variance = np.sum(residuals**2 / (1 - shares))
    if not (variance and trial_variance):
        return total
    # Kish's count: a few speakers with most of the trials are worth fewer than their number.
    speakers = 1 / np.sum(shares**2)
    # Rates that differ severalfold are skewed, and a small sample tends to miss the worst speakers.
    # Cox's variance for a lognormal mean allows for that; the allowance fades past twelve speakers.
    spread = speakers * max(variance - trial_variance / total, 0) / trial_variance**2
    spread = min(spread, _MOST_SPREAD)
    freedom = max(speakers - 1, 1)
    variance *= 1 + spread * min(speakers, _FEW_SPEAKERS) / (2 * freedom)
    student = stats.t.ppf(0.975, freedom)
    return min(float(trial_variance / variance * (_Z / student) ** 2), total)


def sign_flip(differences: np.ndarray) -> float:
    """The two-sided paired permutation test, on each speaker's difference in errors.

    It is exact for up to twelve speakers who differ, and otherwise uses a seeded sample.
    """
    differences = differences[differences != 0]
    if len(differences) < 2:
        return 1.0

    def statistic(signed: np.ndarray, axis: int) -> np.ndarray:
        return np.abs(signed.sum(axis=axis))

    if 2 ** len(differences) <= _RESAMPLES:
        test = stats.permutation_test(
            [differences], statistic, permutation_type="samples", alternative="greater"
        )
    else:
        # For many speakers this is far quicker than scipy's own sampling of permutations.
        rng = np.random.default_rng(0)
        test = stats.monte_carlo_test(
            differences,
            lambda size: rng.choice([-1.0, 1.0], size) * differences,
            statistic,
            n_resamples=_RESAMPLES - 1,
            alternative="greater",
        )
    return float(test.pvalue)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided test on the trials that just one of two models got wrong."""
    tail = stats.binom.cdf(min(only_first, only_second), only_first + only_second, 0.5)
    return min(2 * float(tail), 1.0)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in ten bins."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
