"""Confidence is the chance of being right, and is low for sounds that are none of the words."""

import numpy as np
import pytest
from helpers import DEMO_RATE, demo_frames, demo_tokens, sequences, tone
from scipy.special import softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_score

from phonotrace import HTM, FrontEnd, Minerva2, TemporalEcho, WordHMM
from phonotrace.evaluation.statistics import calibration_error
from phonotrace.models.baselines.classic import GMM, KNN, SVM
from phonotrace.models.calibration import Calibration
from phonotrace.numerics import ragged

LEVELS = [{"nodes": 2, "points": 30, "groups": 6}, {"points": 30, "groups": 6}]
ESTIMATORS = [Minerva2(), TemporalEcho(), WordHMM(), HTM(levels=LEVELS), KNN(), GMM(), SVM()]
every_model = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)


def test_calibration_error_is_the_mean_gap_over_bins():
    confidence = np.array([0.95, 0.95, 0.95, 0.95, 0.25, 0.25])
    right = np.array([1, 1, 1, 0, 1, 0], bool)
    assert calibration_error(confidence, right) == pytest.approx((4 * 0.2 + 2 * 0.25) / 6)


@pytest.mark.parametrize("scale", [1e-3, 1.0, 300.0])
def test_a_known_temperature_is_recovered(scale):
    rng = np.random.default_rng(0)
    logits = 3 * rng.standard_normal((5000, 6))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = Calibration.fit([scale * logits], logits.argmax(axis=1) == truth)
    assert np.abs(fitted.probabilities(scale * logits) - softmax(logits, axis=1)).max() < 0.07


def test_a_few_right_answers_do_not_make_it_certain():
    scores = np.tile([30.0, 0.0, 0.0], (5, 1))
    assert Calibration.fit([scores], np.ones(5, bool)).probabilities(100 * scores).max() < 0.95


@every_model
def test_confidence_matches_accuracy(estimator):
    def tokens(count, seed):
        rng = np.random.default_rng(seed)
        labels = rng.integers(3, size=count)
        # Each token strays as a whole, so that its frames are far from independent evidence.
        centres = 1.5 * np.eye(3, 6)[labels] + rng.standard_normal((count, 6))
        frames = centres.repeat(9, axis=0) + 0.5 * rng.standard_normal((9 * count, 6))
        return frames, labels, np.full(count, 9)

    probes, truth, lengths = tokens(2000, 1)
    decided = clone(estimator).fit(*tokens(1200, 0)).decide(probes, lengths)
    right = decided.winners == truth
    assert 0.45 < right.mean() < 0.85
    # Only 300 tokens are held out, whose accuracy has a standard error of 0.03.
    assert calibration_error(decided.confidence, right) < 0.07


@every_model
def test_sounds_that_are_none_of_the_words(estimator):
    kind = "log_mel" if isinstance(estimator, HTM) else "mfcc"
    frames, labels, lengths, speakers = demo_frames("train", kind=kind)
    mean, deviation = frames.mean(axis=0), frames.std(axis=0)
    model = clone(estimator).fit((frames - mean) / deviation, labels, lengths, speakers=speakers)
    rng = np.random.default_rng(0)
    others = [row["signal"] for row in demo_tokens("ORWKM")]
    sounds = [
        *(0.05 * rng.standard_normal(round(seconds * DEMO_RATE)) for seconds in (0.4, 5)),
        *(tone(0.4, DEMO_RATE, hertz) for hertz in (200, 1000)),
        np.zeros(DEMO_RATE // 2),
        np.concatenate(others[:6]),
        np.concatenate([row["signal"] for row in demo_tokens()[:50]]),
    ]
    heard, sizes = FrontEnd(sample_rate=DEMO_RATE, kind=kind).transform(sounds)
    decided = model.decide((heard - mean) / deviation, sizes)
    assert decided.confidence.max() < 0.3
    assert decided.probabilities.max() < 0.45
    frames, _, lengths, _ = demo_frames("test", kind=kind)
    assert np.median(model.decide((frames - mean) / deviation, lengths).confidence) > 0.6


def test_a_table_row_far_from_every_class():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    model = GMM().fit(6 * np.eye(3)[labels] + rng.standard_normal((300, 3)), labels)
    near, far = model.decide([[6, 0, 0], [30, 0, 0]]).confidence
    assert near > 0.95
    assert far < 0.05


def test_one_example_of_each_word_claims_little():
    frames, labels, lengths = sequences(np.random.default_rng(0), tokens=1)
    assert (
        TemporalEcho().fit(frames, labels, lengths).decide(frames, lengths).confidence.max() < 0.7
    )


@pytest.mark.parametrize("estimator", ESTIMATORS[:2], ids=["Minerva2", "TemporalEcho"])
def test_a_word_that_is_added_later_is_familiar(estimator):
    frames, labels, lengths, _ = demo_frames("train", "ABC")
    model = clone(estimator).fit(frames, labels, lengths)
    probes, _, sizes, _ = demo_frames("test", "W")
    before = model.decide(probes, sizes).confidence.mean()
    model.partial_fit(*demo_frames("train", "W")[:3])
    assert before < 0.4 < model.decide(probes, sizes).confidence.mean()


@every_model
def test_two_classes_follow_scikit_learn(estimator):
    if isinstance(estimator, HTM):
        estimator = HTM(levels=LEVELS, top="counting")  # which trains much faster
    frames, labels, lengths = sequences(np.random.default_rng(0), words=2, tokens=8)
    frames += 2 * (labels == "b").repeat(lengths)[:, None]
    tokens = ragged.split(frames, lengths)
    model = clone(estimator).fit(tokens, labels)
    assert ((model.decision_function(tokens) > 0) == (model.predict(tokens) == "b")).all()
    assert model.class_scores(tokens).shape == (16, 2)
    assert cross_val_score(estimator, tokens, labels, scoring="roc_auc", cv=2).min() > 0.8
    shares = CalibratedClassifierCV(estimator, cv=2).fit(tokens, labels).predict_proba(tokens)
    assert np.mean(model.classes_[shares.argmax(axis=1)] == labels) > 0.8
