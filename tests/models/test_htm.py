import runpy

import numpy as np
import pytest
from helpers import demo_frames
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from phonotrace import HTM
from phonotrace.models.htm import readout, spatial, temporal
from phonotrace.models.htm.node import Node
from phonotrace.models.htm.settings import HTMSettings, Level
from phonotrace.resources import ROOT

SMALL = (Level(nodes=2, points=40, groups=6), Level(points=40, groups=6, span=1))


def markov_source(rng, groups=4, size=5, frames=6000):
    """States that mostly move within their planted group."""
    planted = np.cumsum(rng.random(frames) < 0.05) % groups
    return planted * size + rng.integers(size, size=frames), planted


def two_streams(seed, frames=3000):
    """Six noisy audio columns, and two clean sensors."""
    rng, (_, classes) = (
        np.random.default_rng(seed),
        markov_source(np.random.default_rng(seed), 3, 1, frames),
    )
    means = np.random.default_rng(0).standard_normal((3, 8))
    return (
        means[classes] + rng.standard_normal((frames, 8)) * np.r_[[3] * 6, 0.1, 0.1],
        classes,
        np.full(frames // 100, 100),
    )


def accuracy(model, frames, classes, lengths):
    return np.mean(model.frame_scores(frames, lengths).argmax(axis=1) == classes)


def test_the_spatial_pooler_is_the_papers_loop():
    inputs, points = np.random.default_rng(0).random((1400, 3)).astype(np.float32), []
    for each in inputs:
        if not points or cdist([each], points).min() >= 0.25:
            points.append(each)
    np.testing.assert_array_equal(spatial.quantise(inputs, 0.25, 1000)[0], points)
    assert len(spatial.quantise(inputs, 0.25, 10)[0]) == 10


def test_an_automatic_threshold_nearly_fills_the_node():
    points, threshold = spatial.quantise(
        np.random.default_rng(0).standard_normal((9000, 6)).astype(np.float32), None, 200
    )
    assert 120 < len(points) <= 200
    assert pdist(points).min() >= threshold * 0.999


def test_adjacency_never_crosses_utterances():
    matrix = temporal.adjacency(np.array([0, 0, 1, 2, 2]), np.array([3, 2]), 3, 2)
    assert matrix.tolist() == [[4, 3, 0], [3, 0, 0], [0, 0, 4]]


@pytest.mark.parametrize("grouping", ["agglomerative", "greedy"])
@pytest.mark.parametrize("distance", ["euclidean", "mahalanobis"])
def test_a_node_recovers_planted_groups(grouping, distance):
    rng = np.random.default_rng(0)
    states, planted = markov_source(rng)
    inputs = (
        rng.standard_normal((20, 8))[states] + 0.01 * rng.standard_normal((len(states), 8))
    ).astype(np.float32)
    node = Node.fit(
        inputs,
        np.array([len(inputs)]),
        Level(groups=4),
        HTMSettings(grouping=grouping, distance=distance, threshold=0.1),
    )
    assert len(node.points) == 20
    assert adjusted_rand_score(planted, node.beliefs(inputs).argmax(axis=1)) == 1


def test_beliefs_are_gaussians_of_distance_and_transitions_clean_them():
    rng = np.random.default_rng(0)
    _, planted = markov_source(rng, 2)
    inputs, lengths = (
        (planted[:, None] * 2 + rng.standard_normal((len(planted), 1))).astype(np.float32),
        np.array([len(planted)]),
    )
    node = Node(
        np.array([[0], [0.1], [2]], np.float32),
        np.array([0, 0, 1]),
        np.array([[0.95, 0.05], [0.05, 0.95]]),
        0.1,
        1.0,
    )
    exact = softmax(-cdist(inputs, node.points, "sqeuclidean") / 2, axis=1) @ np.eye(2)[node.groups]
    np.testing.assert_allclose(node.beliefs(inputs), exact, atol=1e-4)
    assert (
        np.mean(node.beliefs(inputs, lengths).argmax(axis=1) == planted)
        > np.mean(exact.argmax(axis=1) == planted) + 0.05
    )


def test_the_read_outs_gradient_is_that_of_its_loss():
    rng, units = np.random.default_rng(0), np.array([0, 3, 2, 1])
    inputs, lengths = rng.standard_normal((4, 2)), np.array([4])
    start = readout.ReadOut.start(inputs, lengths, np.array([0, 0, 1, 1]), 0)
    model = readout.ReadOut(
        start.parents, start.hidden.astype(float), 0.1 * rng.standard_normal(start.output.shape)
    )
    gradients = model._gradients(readout.ragged.stack(inputs, lengths, readout._OFFSETS), units)
    for weights, gradient in zip((model.hidden, model.output), gradients, strict=True):
        step, losses = 1e-6 * rng.standard_normal(weights.shape), []
        for _ in range(2):
            losses.append(-np.log(model.posteriors(inputs, lengths)[np.arange(4), units]).sum())
            weights += step
        weights -= 2 * step
        assert losses[1] - losses[0] == pytest.approx(np.sum(gradient * step), rel=1e-2)


@pytest.mark.parametrize(
    "settings",
    [{}, {"top": "counting"}, {"separate": True}, {"top_sees": (2,)}, {"transitions": True}],
)
def test_detectors_learn_classes(settings):
    model = HTM(levels=SMALL, deltas=0, **settings).fit_frames(*two_streams(1))
    assert accuracy(model, *two_streams(2)) > 0.85


@pytest.mark.parametrize("absent", ["expected", "uniform"])
def test_articulators_help_and_can_be_absent_in_testing_and_further_training(absent):
    (frames, classes, lengths), (test, *truth) = two_streams(1), two_streams(2)
    model = HTM(levels=SMALL, audio_columns=6, deltas=0, absent=absent).fit_frames(
        frames, classes, lengths
    )
    control = HTM(levels=SMALL, deltas=0, control=True).fit_frames(frames[:, :6], classes, lengths)
    heard, alone = accuracy(control, test[:, :6], *truth), np.where(np.arange(8) < 6, test, np.nan)
    assert accuracy(model, test, *truth) > heard + 0.1
    assert accuracy(model, alone, *truth) > heard - 0.1
    message = model.beliefs(alone)["sensors.2.1"]
    assert (np.ptp(message, axis=1).max() < 1e-6) == (absent == "uniform")
    points, (more, *labels) = model.tree_.nodes["sensors.1.1"].points, two_streams(3)
    model.partial_fit_frames(np.where(np.arange(8) < 6, more, np.nan), *labels)
    assert model.tree_.nodes["sensors.1.1"].points is points
    assert accuracy(model, test, *truth) > heard + 0.1


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "examples" / "restoration.py"))


def test_words_with_no_recording_are_recognised_as_often_as_the_docs_say(example):
    """Every letter is left unrecorded once, with a quarter of the alphabet. Chance is 4%.

    The margin of 4 points is for rounding on other machines, which acts as another seed does.
    """
    alphabet = "".join(example["LETTERS"])
    frames, letters, lengths, _ = demo_frames("test", alphabet, "log_mel")
    unrecorded = []
    recorded = []
    for first in range(4):
        left_out = list(alphabet[first::4])
        kept = "".join(letter for letter in alphabet if letter not in left_out)
        training = demo_frames("train", kept, "log_mel")[:3]
        model = HTM(calibrate=None).fit(*training, pronunciations=example["LETTERS"])
        right = model.predict(frames, lengths) == letters
        unrecorded.extend(right[np.isin(letters, left_out)])
        recorded.extend(right[~np.isin(letters, left_out)])
    assert len(unrecorded) == len(letters) == 208
    assert np.mean(unrecorded) == pytest.approx(0.25, abs=0.04)
    assert np.mean(recorded) == pytest.approx(0.83, abs=0.04)


def test_the_lexicon_restores_masked_phones_as_often_as_the_docs_say(example):
    """Every phone of every test token is masked, in all the letters that have two or more."""
    trials = example["restoration"]().groupby("direction")
    assert trials.size().tolist() == [816, 816]
    winners = trials["winner"].mean().to_dict()
    assert winners == pytest.approx({"bottom_up": 0.10, "top_down": 0.29}, abs=0.04)
    beliefs = trials["belief"].mean().to_dict()
    assert beliefs == pytest.approx({"bottom_up": 0.09, "top_down": 0.26}, abs=0.04)
