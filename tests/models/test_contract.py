"""What every estimator promises."""

import json

import numpy as np
import pytest
import xarray
from helpers import sequences
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import phonotrace
from phonotrace import HTM, InputError, Minerva2, TemporalEcho, WordHMM
from phonotrace.models.baselines.classic import GMM, KNN, SVM
from phonotrace.numerics import ragged

X, Y, LENGTHS = sequences(np.random.default_rng(0))
TEST, TRUTH, TEST_LENGTHS = sequences(np.random.default_rng(1))
LEVELS = [{"nodes": 2, "points": 30, "groups": 6}, {"points": 30, "groups": 6}]
ESTIMATORS = [Minerva2(), TemporalEcho(), WordHMM(), HTM(levels=LEVELS), KNN(), GMM(), SVM()]


@pytest.fixture(scope="module", params=ESTIMATORS, ids=lambda each: type(each).__name__)
def fitted(request):
    return clone(request.param).fit(X, Y, lengths=LENGTHS)


def test_a_clone_is_unfitted_and_fits_to_the_same_model(fitted):
    twin = clone(fitted)
    assert twin.get_params() == fitted.get_params()
    with pytest.raises(InputError, match="not fitted"):
        twin.predict(TEST, TEST_LENGTHS)
    twin.fit(X[::-1], Y[::-1], LENGTHS[::-1]).fit(X, Y, LENGTHS)
    np.testing.assert_array_equal(
        twin.decision_function(TEST, TEST_LENGTHS), fitted.decision_function(TEST, TEST_LENGTHS)
    )


@pytest.mark.filterwarnings("ignore:Consolidated metadata is", "error::RuntimeWarning")
def test_a_saved_model_is_the_same_and_xarray_opens_it(fitted, tmp_path):
    phonotrace.save(fitted, tmp_path / "model.zarr")
    loaded = phonotrace.load(tmp_path / "model.zarr")
    np.testing.assert_array_equal(
        loaded.decision_function(TEST, TEST_LENGTHS), fitted.decision_function(TEST, TEST_LENGTHS)
    )
    assert xarray.open_zarr(tmp_path / "model.zarr")["classes"].values.tolist() == ["a", "b", "c"]


def test_a_sequences_scores_do_not_depend_on_its_batch(fitted):
    alone = [fitted.decision_function([each])[0] for each in ragged.split(TEST, TEST_LENGTHS)[:6]]
    np.testing.assert_allclose(
        alone, fitted.decision_function(TEST, TEST_LENGTHS)[:6], rtol=1e-3, atol=1e-3
    )


def test_probabilities_agree_with_predictions_even_for_single_frames(fitted):
    for arguments in ((TEST, TEST_LENGTHS), (TEST[:9],)):
        shares = fitted.predict_proba(*arguments)
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
        assert (fitted.classes_[shares.argmax(axis=1)] == fitted.predict(*arguments)).all()


def test_missing_values_give_finite_probabilities(fitted):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    assert np.isfinite(clone(fitted).fit(gappy, Y, LENGTHS).predict_proba(gappy, LENGTHS)).all()


def test_bad_shapes_are_refused(fitted):
    for arguments, cause in (((TEST[:, :2], TEST_LENGTHS), "features"), ((TEST, [3]), "lengths")):
        with pytest.raises(InputError, match=cause):
            fitted.predict(*arguments)
    with pytest.raises(InputError, match="one value a sequence"):
        clone(fitted).fit(X, Y.repeat(LENGTHS), LENGTHS)


@pytest.mark.parametrize("estimator", ESTIMATORS[:-1], ids=lambda each: type(each).__name__)
def test_frame_labels(estimator, tmp_path):
    labels = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low")
    phonotrace.save(
        clone(estimator).fit_frames(X, labels, lengths=LENGTHS), tmp_path / "model.zarr"
    )
    model = phonotrace.load(tmp_path / "model.zarr")
    scores = model.frame_scores(X, lengths=LENGTHS)
    np.testing.assert_allclose(np.exp(scores).sum(axis=1), 1, atol=1e-4)
    assert np.mean(model.classes_[scores.argmax(axis=1)] == labels) > 0.8


def test_scikit_learn_cross_validates_sequences():
    tokens = ragged.split(X, LENGTHS)
    assert cross_val_score(TemporalEcho(margins=False), tokens, Y, cv=3).mean() > 0.95
    assert GridSearchCV(WordHMM(mixtures=1), {"states": [1, 4]}, cv=3).fit(
        tokens, Y
    ).best_params_ == {"states": 4}


def test_damaged_foreign_and_newer_stores_are_refused(tmp_path):
    model, path = Minerva2().fit(X, Y, LENGTHS), tmp_path / "model.zarr"
    chunk = path / "traces" / "c" / "0" / "0"
    for damage in (chunk.unlink, lambda: chunk.write_bytes(chunk.read_bytes()[:-9])):
        phonotrace.save(model, path)
        damage()
        with pytest.raises(InputError, match="damaged"):
            phonotrace.load(path)
    metadata = json.loads((path / "zarr.json").read_text())
    metadata["attributes"]["phonotrace_format"] += 1
    (path / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="upgrade"):
        phonotrace.load(path)
    with pytest.raises(InputError, match="not a saved model"):
        phonotrace.save(model, tmp_path)
    with pytest.raises(InputError, match="not a phonotrace store"):
        phonotrace.load(tmp_path / "absent.zarr")
    assert not (tmp_path / "absent.zarr").exists()
