"""How often the 95% interval holds the true error rate. Run this file to print a table."""

import numpy as np
import pytest
from scipy.special import expit, logit

from phonotrace.evaluation.statistics import interval, sign_flip, wilson


def beta(mean, deviation):
    size = mean * (1 - mean) / deviation**2 - 1
    return lambda rng, shape: rng.beta(mean * size, (1 - mean) * size, shape)


def logit_normal(median, deviation):
    return lambda rng, shape: expit(rng.normal(logit(median), deviation, shape))


# How the speakers' own error rates are distributed.
RATES = {
    "10% ± 7%": beta(0.1, 0.07),
    "10% ± 7%, normal": lambda rng, shape: rng.normal(0.1, 0.07, shape).clip(0, 1),
    "10%, all alike": lambda rng, shape: np.full(shape, 0.1),
    "1% ± 0.5%": beta(0.01, 0.005),
    "2% ± 2%": beta(0.02, 0.02),
    "10% ± 12%": beta(0.1, 0.12),
    "50% ± 15%": beta(0.5, 0.15),
    "90% ± 7%": beta(0.9, 0.07),
    "logit-normal, 5%, σ 1": logit_normal(0.05, 1),
    "logit-normal, 5%, σ 1.5": logit_normal(0.05, 1.5),
    "word error 20% ± 10%": lambda rng, shape: rng.gamma(4, 0.05, shape),
    "word error 120% ± 40%": lambda rng, shape: rng.gamma(9, 1.2 / 9, shape),
}
TRIALS = (10, 50, 500, 5000, "unequal")


def simulate(rates, speakers, trials, repeats):
    """The share of intervals that hold the mean over all speakers, and their mean width."""
    rng = np.random.default_rng(0)
    truth = RATES[rates](rng, 400_000).mean()
    shape = repeats, speakers
    if trials == "unequal":
        counts = np.ceil(rng.lognormal(4.5, 1, shape)).astype(int)
    else:
        counts = np.full(shape, trials)
    own = RATES[rates](rng, shape)
    bounded = not rates.startswith("word error")
    errors = rng.binomial(counts, own) if bounded else rng.poisson(counts * own)
    low, high = np.transpose(
        [interval(*each, bounded=bounded) for each in zip(errors, counts, strict=True)]
    )
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


@pytest.mark.parametrize("speakers", [3, 6, 20])
@pytest.mark.parametrize("rates", [name for name in RATES if not name.endswith("1.5")])
def test_the_interval_covers_what_it_claims(rates, speakers):
    for trials in (50, 5000, "unequal"):
        assert simulate(rates, speakers, trials, 2000)[0] >= 0.92


@pytest.mark.parametrize("speakers", [3, 6, 20])
def test_the_interval_is_not_needlessly_wide(speakers):
    assert simulate("10% ± 7%", speakers, 500, 4000)[0] < 0.965


def test_one_speaker_has_no_interval_and_identical_ones_have_wilsons():
    assert interval(np.array([300]), np.array([3000])) is None
    assert interval(np.array([300, 0]), np.array([3000, 0])) is None
    for errors in (0, 5, 50):
        found = interval(np.full(4, errors), np.full(4, 50))
        assert found == pytest.approx(wilson(4 * errors, 200))


@pytest.mark.parametrize("speakers", [3, 6, 20, 300])
def test_equally_good_models_seldom_differ_by_speaker(speakers):
    rng = np.random.default_rng(0)
    errors = rng.binomial(200, RATES["10% ± 7%"](rng, (2, 2000, speakers)))
    assert np.mean([sign_flip(each) < 0.05 for each in errors[0] - errors[1]]) < 0.06


if __name__ == "__main__":
    print(f"Coverage in percent, with these trials per speaker: {TRIALS}")
    print("| speakers' rates | 3 speakers | 6 | 20 |\n| --- | --- | --- | --- |")
    for name in RATES:
        cells = (
            " ".join(
                f"{100 * simulate(name, speakers, trials, 10_000)[0]:.1f}" for trials in TRIALS
            )
            for speakers in (3, 6, 20)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
