"""Speaker normalisation, on simulated speakers whose true means are known, and on real vowels."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from phonotrace.features.moments import token_moments
from phonotrace.features.speakers import ListKind, SpeakerPrior
from phonotrace.features.view import View
from phonotrace.resources import locate
from phonotrace.sheets import read_csv

WIDTH, WORDS, FRAMES = 24, 8, 20
CENTRES = np.random.default_rng(1).standard_normal((WORDS, WIDTH))
CENTRES -= CENTRES.mean(axis=0)


def lists(rng, said, spread=1.0):
    """For each list of words in `said`, a new speaker. Gives moments, speakers, words, offsets."""
    words = np.concatenate(said)
    speakers = np.repeat(np.arange(len(said)), [len(each) for each in said])
    offsets = spread * rng.standard_normal((len(said), WIDTH))
    tokens = CENTRES[words] + offsets[speakers] + 0.2 * rng.standard_normal((len(words), WIDTH))
    frames = tokens.repeat(FRAMES, axis=0) + rng.standard_normal((len(words) * FRAMES, WIDTH))
    return token_moments(frames, np.full(len(words), FRAMES)), speakers, words, offsets[speakers]


def miss(view, moments, speakers, _, offsets):
    """The root mean square error of the view's estimate of the speakers' means."""
    return np.sqrt(np.mean((view.statistics(moments, speakers)[0] - offsets) ** 2))


BALANCED = np.arange(WORDS).repeat(3)


@pytest.fixture(scope="module", params=["balanced", "unbalanced"])
def view(request):
    rng = np.random.default_rng(0)
    said = [BALANCED] * 40
    if request.param == "unbalanced":
        said = [rng.choice(WORDS, 24, p=rng.dirichlet(np.ones(WORDS))) for _ in said]
    return View(normalize="speaker").fit(*lists(rng, said)[:3])


def test_a_balanced_list_gives_its_speaker(view):
    assert miss(view, *lists(np.random.default_rng(2), [BALANCED] * 20)) < 0.3


@pytest.mark.parametrize("said", [[3], [3] * 20, [1, 2] * 10, [0] * 30 + [1, 2, 3]])
def test_what_was_said_is_not_taken_for_the_speaker(view, said):
    moments, speakers, words, offsets = lists(np.random.default_rng(2), [np.array(said)] * 100)
    errors = view.statistics(moments, speakers)[0] - offsets
    # The list's own mean would take all of the content for the speaker.
    content = CENTRES[words].mean(axis=0)
    assert errors.mean(axis=0) @ content / (content @ content) < 0.35
    assert np.sqrt(np.mean(errors**2)) < 0.65 * np.sqrt(np.mean(offsets**2))


def test_a_balanced_list_that_noise_has_flattened_is_still_trusted(view):
    moments, speakers, _, offsets = lists(np.random.default_rng(2), [BALANCED] * 10)
    moments *= np.array([[1], [0.5], [0.25]])
    mean, _ = view.statistics(moments, speakers)
    assert np.sqrt(np.mean((mean - offsets / 2) ** 2)) < 0.2


def test_trust_is_learned():
    rng, moved = np.random.default_rng(0), []
    moments, speakers, *_ = lists(rng, [np.array([3])] * 20)
    for spread in (0.05, 1.0):
        view = View(normalize="speaker").fit(*lists(rng, [BALANCED] * 40, spread)[:3])
        moved.append(np.std(view.statistics(moments, speakers)[0] - view.mean_))
    assert moved[0] < moved[1] / 2


def test_training_speakers_who_each_say_one_word_keep_their_words_apart():
    moments, speakers, words, _ = lists(
        np.random.default_rng(0), [np.full(10, word) for word in BALANCED], 0.3
    )
    mean, _ = View(normalize="speaker").fit(moments, speakers, words).statistics(moments, speakers)
    left = moments[:, 1] / FRAMES - mean
    assert np.sum(left * CENTRES[words]) / np.sum(CENTRES[words] ** 2) > 0.85


def test_one_huge_token_does_not_rule_a_list(view):
    moments, speakers, words, offsets = lists(np.random.default_rng(2), [BALANCED.repeat(2)])
    usual = miss(view, moments, speakers, words, offsets)
    moments[0] *= 150
    assert miss(view, moments, speakers, words, offsets) < usual + 0.05


def test_absent_features_do_not_move_the_others(view):
    moments, speakers, _, offsets = lists(np.random.default_rng(2), [BALANCED] * 5)
    moments[:, :, WIDTH // 2 :] = 0
    mean, variance = view.statistics(moments, speakers)
    assert np.sqrt(np.mean((mean - offsets)[:, : WIDTH // 2] ** 2)) < 0.35
    assert np.isfinite(variance).all()


def test_with_one_kind_of_list_the_estimate_is_the_gaussian_posterior_mean():
    errors = np.array([[0.3, 0.1], [0.1, 0.2]])
    speakers = np.array([[1.0, 0.4], [0.4, 0.5]])
    kind = ListKind(1, 0.0, np.zeros(2), errors, narrow=False)
    prior = SpeakerPrior(np.array([0]), 0.0, speakers, [kind], np.zeros((2, 0)), 0.0, 1.0)
    observed = np.array([1.5, np.log(2)])
    # Brute force: usual, unusual and foreign speakers on a grid.
    grid = np.stack(np.meshgrid(*[np.linspace(-12, 12, 601)] * 2), axis=-1).reshape(-1, 2)

    def density(points, covariance):
        squares = np.sum(points @ np.linalg.inv(covariance) * points, axis=1)
        return np.exp(-squares / 2) / np.sqrt(np.linalg.det(covariance))

    evidence, means = [], []
    for spread in (speakers, 4 * speakers, speakers + 0.25 * np.eye(2)):
        evidence.append(np.sum(density(grid, spread) * density(observed - grid, errors)))
        cautious = density(grid, spread) * density(observed - grid, 2 * errors)
        means.append(np.average(grid, axis=0, weights=cautious))
    moments = 10 * np.array([[[1], [1.5], [1.5**2 + 2**2]]])
    found = prior.estimate(moments, np.array([0])).ravel()
    np.testing.assert_allclose(found, np.average(means, axis=0, weights=evidence), atol=1e-3)


def test_peterson_and_barneys_first_two_formants():
    rows = read_csv(locate("bundled:peterson_barney.csv"))
    values = np.array([[row["F1"], row["F2"]] for row in rows], np.float32)
    vowels, speakers = (np.array([row[key] for row in rows]) for key in ("Vowel", "Speaker"))
    ones, folds = np.ones(len(rows), int), np.unique(speakers, return_inverse=True)[1] % 10
    lists = {"whole": speakers, "one vowel": np.char.add(speakers, vowels), "alone": None}
    errors = dict.fromkeys(lists, 0.0)
    for fold in range(10):
        train = folds != fold
        view = View(normalize="speaker").fit(
            token_moments(values, ones)[train], speakers[train], vowels[train]
        )
        model = KNeighborsClassifier(7).fit(
            view.transform(values, ones, speakers)[train], vowels[train]
        )
        for name, owners in lists.items():
            found = model.predict(view.transform(values, ones, owners)[~train])
            errors[name] += np.sum(found != vowels[~train]) / len(rows)
    assert errors["whole"] <= 0.1
    assert errors["one vowel"] <= errors["alone"] + 0.02
