"""Padding and gain do not change the frames that a model hears."""

import numpy as np
import pytest
from helpers import DEMO_RATE, demo_tokens, tone

from phonotrace import FrontEnd
from phonotrace.features.conditioning import Conditioning
from phonotrace.features.endpoints import Endpoints
from phonotrace.features.settings import ViewSettings
from phonotrace.numerics import ragged

SIGNALS = [row["signal"] for row in demo_tokens("ABKS", 2)]
KINDS = ["mfcc", "plp", "log_mel", "log_spectrum"]


def conditioned(signals, front_end=None, padding="trim"):
    front_end = front_end or FrontEnd(sample_rate=DEMO_RATE)
    frames, lengths = front_end.transform(signals)
    settings = ViewSettings(padding=padding, level=True)
    conditioning = Conditioning.of(front_end, settings, frames, lengths)
    return conditioning.apply("audio", frames), conditioning


def noise(seconds, level, rng, pole=0.0):
    from scipy.signal import lfilter

    samples = lfilter([1], [1, -pole], rng.standard_normal(round(seconds * DEMO_RATE)))
    return level * samples / (samples.std() if len(samples) else 1)


@pytest.mark.parametrize("kind", KINDS)
def test_gain_is_removed(kind):
    front_end = FrontEnd(sample_rate=DEMO_RATE, kind=kind)
    loud, _ = conditioned([each * 20 for each in SIGNALS], front_end)
    mixed = [each * (20 if number % 2 else 400) for number, each in enumerate(SIGNALS)]
    np.testing.assert_allclose(conditioned(mixed, front_end)[0], loud, atol=0.05)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("before", "after", "level", "pole"),
    [(1, 1, 0, 0), (0.05, 0.5, 0, 0), (1, 0.08, 3e-3, 0), (0, 0.7, 3e-3, 0), (0.4, 1, 3e-3, 0.8)],
)
def test_a_token_is_found_inside_its_padding(kind, before, after, level, pole):
    front_end, rng = FrontEnd(sample_rate=DEMO_RATE, kind=kind), np.random.default_rng(0)
    # A steady buzz has no weak edges that could pass for padding.
    times = np.arange(DEMO_RATE * 3 // 10) / DEMO_RATE
    word = sum(0.1 / k * np.sin(2 * np.pi * 120 * k * times) for k in range(1, 40))
    padded = np.r_[noise(before, level, rng, pole), word, noise(after, level, rng, pole)]
    _, found = conditioned([padded], front_end)
    assert found.skipped[0] == pytest.approx(100 * before, abs=2)
    assert found.lengths[0] == pytest.approx(30, abs=2)


def test_zeros_around_room_noise_are_both_cut():
    rng = np.random.default_rng(0)
    _, plain = conditioned(SIGNALS)
    layered = [np.pad(np.r_[noise(0.5, 1e-3, rng, 0.8), each], 5000) for each in SIGNALS]
    _, found = conditioned(layered)
    # A token that begins more faintly than the noise may lose or keep a few frames.
    shifts = np.abs(found.skipped - plain.skipped - 90)
    assert np.median(shifts) <= 1
    assert shifts.max() < 10


def test_deltas_do_not_reach_into_the_padding():
    frames, found = conditioned([np.pad(SIGNALS[0], 5000)])
    static = np.pad(frames[:, :13], ((2, 2), (0, 0)), mode="edge")
    regression = (static[3:-1] - static[1:-3] + 2 * (static[4:] - static[:-4])) / 10
    assert found.skipped[0] > 0
    np.testing.assert_allclose(frames[:, 13:26], regression, atol=1e-3)


def test_a_collar_is_kept_where_noise_may_hide_the_words_edges():
    rng = np.random.default_rng(0)
    tight = [each / each.std() / 10 for each in SIGNALS]
    noisy = [np.pad(each, 5000) for each in tight]
    noisy = [each + 0.03 * rng.standard_normal(len(each)) for each in noisy]
    found = conditioned(noisy)[1]
    assert np.median(found.skipped) < 40 - 5
    assert found.skipped.min() > 40 - 15


def test_a_steady_vowel_and_an_empty_file_keep_their_frames():
    _, found = conditioned([tone(0.5, DEMO_RATE)])
    assert found.lengths.tolist() == [50]
    frames, found = conditioned([np.zeros(DEMO_RATE), np.zeros(1), tone(0.001, DEMO_RATE)])
    assert found.lengths.min() >= 1
    assert np.isfinite(frames).all()


def test_endpoints_do_not_depend_on_the_batch():
    front_end, rng = FrontEnd(sample_rate=DEMO_RATE), np.random.default_rng(0)
    signals = [np.r_[noise(rng.random(), 1e-3, rng), each] for each in SIGNALS]
    frames, lengths = front_end.transform(signals)
    together = Endpoints.find(front_end, frames, lengths)
    alone = Endpoints.joined(
        [
            Endpoints.find(front_end, each, np.array([len(each)]))
            for each in ragged.split(frames, lengths)
        ]
    )
    np.testing.assert_array_equal(together.rows(lengths), alone.rows(lengths))
    np.testing.assert_allclose(together.level, alone.level, atol=1e-4)


def test_tokens_of_one_recording_keep_their_relative_loudness():
    frames, lengths = FrontEnd().transform([tone(), tone() / 10, tone() / 100])
    found = Endpoints.find(FrontEnd(), frames, lengths)
    shared = found.sharing_levels(np.array(["a", "a", "b"]))
    np.testing.assert_allclose(shared.level, found.level + np.log([0.1, 10, 1]), atol=1e-3)


def test_ignored_padding_is_heard_but_not_counted():
    padded = [np.pad(each, DEMO_RATE) for each in SIGNALS]
    frames, found = conditioned(padded, padding="ignore")
    longer, more = conditioned([np.pad(each, 3 * DEMO_RATE) for each in SIGNALS], padding="ignore")
    np.testing.assert_array_equal(found.lengths, found.stored_lengths)
    ours, theirs = found.moments(frames), more.moments(longer)
    np.testing.assert_array_equal(ours[:, 0], theirs[:, 0])
    np.testing.assert_allclose(ours[:, 1, 0], theirs[:, 1, 0], rtol=0.01)
    decibels = 10 / np.log(10) * found.front_end.level(frames[:, :13])
    assert -66 < decibels.min() < -54
    assert decibels.max() == pytest.approx(0, abs=1e-3)
