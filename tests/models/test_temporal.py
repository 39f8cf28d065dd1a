import numpy as np
import pytest
from helpers import demo_frames, sequences
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from phonotrace import Minerva2, TemporalEcho
from phonotrace.models.adaptation import Adapter
from phonotrace.models.temporal.smoothing import smoothed
from phonotrace.numerics import ragged

X, Y, LENGTHS, SPEAKERS = demo_frames("train")
TEST, TRUTH, TEST_LENGTHS, TEST_SPEAKERS = demo_frames("test")


@pytest.fixture(scope="module")
def model():
    return TemporalEcho().fit(X, Y, LENGTHS, speakers=SPEAKERS)


def test_order_tells_apart_what_a_bag_of_frames_cannot():
    train, test = sequences(np.random.default_rng(0)), sequences(np.random.default_rng(1))
    assert TemporalEcho(margins=False).fit(*train).score(*test) == 1
    assert Minerva2().fit(*train).score(*test) < 0.7


def test_scores_follow_the_documented_equations():
    exact = TemporalEcho(prune=False, margins=False).fit(X, Y, LENGTHS)
    frames, layout = TEST[: TEST_LENGTHS[0]], exact.layout_
    squared = cdist(
        exact.transform_.project(frames, TEST_LENGTHS[:1]), exact.traces_, "sqeuclidean"
    )
    own = [exact.trace_positions_ == position for position in range(1, layout.count)]
    echoes = np.transpose(
        [logsumexp(-squared[:, each], axis=1) - np.log(each.sum()) for each in own]
    )
    evidence, totals = softmax(echoes / 8, axis=1) + 1e-5, []
    for first, size in zip(layout.firsts - 1, layout.sizes, strict=True):
        steps, alpha = (
            0.7 * np.eye(size) + 0.3 * np.eye(size, k=1),
            np.eye(size)[0] * evidence[0, first],
        )
        for row in evidence[1:]:
            alpha = alpha @ steps * row[first : first + size]
        totals.append(np.log(alpha[-1]))
    np.testing.assert_allclose(exact.decision_function([frames])[0], totals, rtol=1e-3)


def test_every_frame_stays_in_memory(model):
    np.testing.assert_array_equal(model.frames_, X)
    assert len(model.traces_) == len(X)


def test_pruning_changes_no_decision(model):
    exact = TemporalEcho(prune=False).fit(X, Y, LENGTHS, speakers=SPEAKERS)
    assert (exact.predict(TEST, TEST_LENGTHS) == model.predict(TEST, TEST_LENGTHS)).all()
    assert np.mean(model.predict(TEST, TEST_LENGTHS, speakers=TEST_SPEAKERS) == TRUTH) > 0.95


def test_a_stored_token_is_explained_by_itself():
    sharp = TemporalEcho(neighbours=0).fit(X, Y, LENGTHS)
    stretches = sharp.explain(ragged.split(X, LENGTHS)[5])
    assert [each.first for each in stretches[1:]] == [each.last for each in stretches[:-1]]
    for stretch in stretches:
        assert stretch.sources[0].episode == 5
        assert stretch.first <= stretch.sources[0].frame < stretch.last
        assert 0.5 < sum(each.share for each in stretch.sources) <= 1.0001


def test_one_example_a_word_is_enough():
    own = np.flatnonzero(SPEAKERS[0] == SPEAKERS)
    firsts = own[np.unique(Y[own], return_index=True)[1]]
    single = TemporalEcho().fit(X[ragged.rows_of(LENGTHS, firsts)], Y[firsts], LENGTHS[firsts])
    same = SPEAKERS[0] == TEST_SPEAKERS
    assert (
        single.score(TEST[ragged.rows_of(TEST_LENGTHS, same)], TRUTH[same], TEST_LENGTHS[same])
        >= 0.75
    )


def test_new_words_and_speakers_need_no_retraining():
    first = (Y != "B") & (SPEAKERS[0] != SPEAKERS)
    grown = TemporalEcho().fit(
        X[ragged.rows_of(LENGTHS, first)], Y[first], LENGTHS[first], speakers=SPEAKERS[first]
    )
    before = grown.traces_.copy()
    grown.partial_fit(
        X[ragged.rows_of(LENGTHS, ~first)], Y[~first], LENGTHS[~first], speakers=SPEAKERS[~first]
    )
    np.testing.assert_array_equal(grown.traces_[: len(before)], before)
    assert grown.classes_.tolist() == list("ABCS")
    assert np.mean(grown.predict(TEST, TEST_LENGTHS, speakers=TEST_SPEAKERS) == TRUTH) > 0.9


def test_long_noisy_margins_do_no_harm():
    def padded(frames, lengths, rng):
        quiet = frames[np.argsort(frames[:, 0])[:200]]
        return [
            np.vstack(
                [rng.choice(quiet, rng.integers(40)), each, rng.choice(quiet, rng.integers(40))]
            )
            for each in ragged.split(frames, lengths)
        ]

    rng = np.random.default_rng(0)
    assert (
        TemporalEcho().fit(padded(X, LENGTHS, rng), Y).score(padded(TEST, TEST_LENGTHS, rng), TRUTH)
        > 0.9
    )


def test_it_rejects_what_it_is_unsure_of():
    other, _, lengths, _ = demo_frames("test", "ORW")
    strict = TemporalEcho(reject=0.7).fit(X, Y, LENGTHS, speakers=SPEAKERS)
    known, unknown = (
        np.mean([each is None for each in strict.predict(*side)])
        for side in ((TEST, TEST_LENGTHS), (other, lengths))
    )
    assert unknown > known + 0.3


def test_smoothing_is_the_mean_of_the_nearest_fellows():
    rng = np.random.default_rng(0)
    vectors, labels = rng.standard_normal((90, 5)).astype(np.float32), rng.integers(3, size=90)
    distances = np.where(labels[:, None] == labels, cdist(vectors, vectors), np.inf)
    np.testing.assert_allclose(
        smoothed(vectors, labels, 4),
        vectors[distances.argsort(axis=1)[:, :5]].mean(axis=1),
        atol=1e-5,
    )


def test_a_list_of_one_word_is_not_adapted_to(model):
    own = (TRUTH == "A") & (TEST_SPEAKERS[0] == TEST_SPEAKERS)
    takes = ragged.split(TEST[ragged.rows_of(TEST_LENGTHS, own)], TEST_LENGTHS[own]) * 10
    together = model.class_scores(takes, speakers=np.zeros(len(takes)))
    np.testing.assert_array_equal(together, model.class_scores(takes))


def test_training_speakers_who_each_say_one_word_are_stored_as_they_are():
    one_word = TemporalEcho().fit(X, Y, LENGTHS, speakers=np.char.add(SPEAKERS, Y))
    np.testing.assert_array_equal(one_word.traces_, TemporalEcho().fit(X, Y, LENGTHS).traces_)


def test_adaptation_does_not_turn_on_rounding_errors(model):
    scores = [
        model.class_scores(TEST * np.float32(gain), TEST_LENGTHS, speakers=TEST_SPEAKERS)
        for gain in (1, 1 + 1e-6)
    ]
    np.testing.assert_allclose(scores[0].max(axis=1), scores[1].max(axis=1), atol=0.05)


def test_adaptation_learns_how_far_speakers_differ():
    rng, priors = np.random.default_rng(0), []
    labels, lengths = rng.integers(12, size=12_000), np.full(240, 50)
    plain = rng.standard_normal((12, 8))[labels] + rng.standard_normal((12_000, 8))
    speakers = np.arange(6).repeat(40)
    for spread in (0, 1):
        vectors = plain + spread * rng.standard_normal((6, 8))[speakers.repeat(50)]
        adapter = Adapter.fit(plain, labels, 12).tuned(vectors, labels, lengths, speakers)
        priors.append(adapter.prior_frames)
    assert priors[0] >= 8 * priors[1]


def test_adaptation_undoes_an_affine_change():
    rng = np.random.default_rng(0)
    labels = rng.integers(12, size=20_000)
    vectors = (4 * rng.standard_normal((12, 3))[labels] + rng.standard_normal((20_000, 3))).astype(
        np.float32
    )
    changed = (vectors @ (np.eye(3) + 0.2 * rng.standard_normal((3, 3))) + 2).astype(np.float32)
    restored = Adapter.fit(vectors, labels, 12).adapt(
        changed, labels, np.full(100, 200), np.zeros(100)
    )
    assert np.abs(restored - vectors).mean() < 0.1 * np.abs(changed - vectors).mean()
