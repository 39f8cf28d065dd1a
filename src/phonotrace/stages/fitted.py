"""A finished run's model, as a `Recognizer`."""

from importlib import import_module

import numpy as np

from phonotrace import persistence
from phonotrace.features.settings import ViewSettings
from phonotrace.models.kinds import OUTSIDE, kind_named
from phonotrace.plan.jobs import provenance
from phonotrace.recognizer import Recognizer
from phonotrace.settings import field_types
from phonotrace.stages import trained
from phonotrace.stages.dataset import Dataset
from phonotrace.stages.recall import Recall
from phonotrace.stages.results import Entry


def of_fold(entry: Entry, number: int, *, allow_import: bool = False) -> Recognizer:
    if _has_fold_models(entry):
        return trained.load_fold(entry.folders("trained"), number)[entry.plan["variant"]]
    data = _data(entry)
    tokens = np.array(data.folds[number].train)
    return _fitted(entry, data, tokens, data.speakers_tested(number), allow_import)


def of_all_folds(entry: Entry, *, allow_import: bool = False) -> Recognizer:
    """Trained on every token that any fold trains on, with its confidence set for new speakers."""
    data = _data(entry)
    tokens = np.unique(np.concatenate([fold.train for fold in data.folds]))
    for number, fold in enumerate(data.folds):
        if len(fold.train) == len(tokens) and _has_fold_models(entry):
            recognizer = of_fold(entry, number)
            if not recognizer.hears_words or recognizer.model.calibrate == "new_speakers":
                return recognizer
    return _fitted(entry, data, tokens, "new_speakers", allow_import)


def _has_fold_models(entry: Entry) -> bool:
    stage = provenance(entry.folders("trained")[0])["stage"]
    return stage == "train" and entry.traits.word_stages != "train and score"


def _fitted(
    entry: Entry, data: Dataset, tokens: np.ndarray, calibrate: str, allow_import: bool
) -> Recognizer:
    job = provenance(entry.folders("trained")[0])
    if job["stage"] == "memory":
        return _recalled(entry, data, tokens, calibrate)
    params = job["params"]
    if "sweep" in params:
        params["sweep"] = [entry.plan["settings"][entry.traits.shared_sweep]]
    if kind_named(params["kind"]) is OUTSIDE:
        persistence.require_permission(entry.plan["model"], params["kind"], allow_import)
    # Results may come from anyone, so their record can name only one of our own stages.
    stage = import_module(f"phonotrace.stages.{job['modules'][0].rpartition('.')[2]}")
    recognizer: Recognizer
    (recognizer,) = stage.fit(trained.Training(params, data, tokens, calibrate=calibrate)).values()
    return recognizer


def _data(entry: Entry) -> Dataset:
    return Dataset(entry.folders("split")[0], entry.folders("features"))


def _recalled(entry: Entry, data: Dataset, tokens: np.ndarray, calibrate: str) -> Recognizer:
    features = entry.plan["features"]
    view = {key: value for key, value in features.items() if key in field_types(ViewSettings)}
    memory = entry.folders("trained")[0]
    recall = Recall(data, memory, tokens, view, entry.plan["settings"], calibrate=calibrate)
    training = trained.Training({"view": view}, data, tokens)
    return training.recognizer(recall.view, recall.calibrated(), episodes=training.episodes())
