import numpy as np
import pytest
from helpers import demo_frames, sequences
from scipy.special import logsumexp
from scipy.stats import norm

from phonotrace import WordHMM
from phonotrace.models.hmm import chain, trellis
from phonotrace.numerics import ragged

X, Y, LENGTHS = sequences(np.random.default_rng(0), noise=1.5)
OWN, OWN_LENGTHS = X[ragged.rows_of(LENGTHS, Y == "a")], LENGTHS[Y == "a"]


@pytest.fixture(scope="module")
def word():
    return WordHMM(states=3, mixtures=2, iterations=1).fit(
        OWN, ["a"] * len(OWN_LENGTHS), OWN_LENGTHS
    )


def test_likelihood_is_hmmlearns_when_paths_may_end_anywhere(word):
    graph = chain.chain_graph(word.stays_[0], end_in_last=False)
    ours = logsumexp(
        trellis.forward(graph, word.mixtures_.log_likelihoods(X), LENGTHS), axis=1
    ).sum()
    assert ours == pytest.approx(word.to_hmmlearn("a").score(X, LENGTHS), rel=1e-5)


def test_an_em_step_is_hmmlearns(word):
    start = chain.Chain(word.mixtures_, word.stays_[0], np.zeros(3))
    ours = start.stepped(
        chain.in_batches(OWN, OWN_LENGTHS, word.mixtures_.origin), np.zeros(4), end_in_last=False
    )
    peer = word.to_hmmlearn("a").set_params(n_iter=1).fit(OWN.astype(float), OWN_LENGTHS)
    np.testing.assert_allclose(ours.mixtures.means, peer.means_, atol=1e-3)
    np.testing.assert_allclose(ours.mixtures.weights, peer.weights_, atol=1e-4)
    np.testing.assert_allclose(chain.transition_matrix(ours.stays), peer.transmat_, atol=1e-4)
    # hmmlearn centres its variances on the earlier means.
    shift = (ours.mixtures.means - word.mixtures_.means) ** 2
    np.testing.assert_allclose(ours.mixtures.variances + shift, peer.covars_, rtol=1e-3)


def test_paths_end_in_the_last_state(word):
    start = OWN[[0, 0, 0]]
    forced = word.mixtures_.log_likelihoods(start).trace() + np.log(1 - word.stays_[0, :2]).sum()
    assert word.decision_function(start, [3])[0, 0] == pytest.approx(forced, rel=1e-5)


def test_missing_features_are_integrated_out(word):
    mixtures = word.mixtures_
    densities = norm.logpdf(1.0, mixtures.means[..., 0], np.sqrt(mixtures.variances[..., 0]))
    found = mixtures.log_likelihoods(np.array([[1, np.nan, np.nan, np.nan]], np.float32))
    np.testing.assert_allclose(
        found[0], logsumexp(densities, b=mixtures.weights, axis=1), atol=1e-4
    )


def test_likelihood_rises():
    for history in WordHMM(states=3, mixtures=1).fit(X, Y, LENGTHS).history_:
        assert (np.diff(history) > -1e-2).all()


def test_repeated_frames_short_tokens_and_too_many_gaussians_stay_finite():
    frames = np.repeat([[0.0, 5.0], [1.0, 5.0]], 9, axis=0)
    model = WordHMM(states=8, mixtures=300).fit(frames, ["a", "a", "b", "b"], [1, 8, 2, 7])
    assert model.predict(frames, [1, 8, 2, 7]).tolist() == ["a", "a", "b", "b"]
    assert np.isfinite(model.decision_function(frames)).all()
    assert (model.mixtures_.variances[..., 0] >= 0.01 * frames[:, 0].var() - 1e-9).all()
    assert model.summary()["capped_gaussians"] < 2


def test_a_sweep_gives_the_models_that_single_fits_give():
    swept = WordHMM().fit_sweep(X, Y, LENGTHS, [1, 3, 4])[1]
    np.testing.assert_array_equal(
        swept.mixtures_.means, WordHMM(mixtures=3).fit(X, Y, LENGTHS).mixtures_.means
    )


def test_auto_sizes_are_chosen_and_reported():
    model = WordHMM(states="auto", mixtures="auto", iterations=2).fit(X, Y, LENGTHS)
    assert model.summary()["chosen_states"] in (3, 6, 8)
    assert model.score(*sequences(np.random.default_rng(1), noise=1.5)) > 0.9


def test_the_temporal_models_front_end_works_here_too():
    frames, labels, lengths, speakers = demo_frames("train")
    model = WordHMM(states=6, mixtures=1, project=True, margins=True, adapt=True).fit(
        frames, labels, lengths, speakers=speakers
    )
    frames, labels, lengths, speakers = demo_frames("test")
    assert np.mean(model.predict(frames, lengths, speakers=speakers) == labels) > 0.9
