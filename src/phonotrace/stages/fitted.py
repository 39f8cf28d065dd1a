"""A finished run's model, as a `Recognizer`."""

from importlib import import_module

import numpy as np

from phonotrace.features.settings import ViewSettings
from phonotrace.plan.jobs import provenance
from phonotrace.recognizer import Recognizer
from phonotrace.settings import field_types
from phonotrace.stages import trained
from phonotrace.stages.dataset import Dataset
from phonotrace.stages.recall import Recall
from phonotrace.stages.results import Entry


def of_fold(entry: Entry, number: int) -> Recognizer:
    if _is_recalled(entry):
        data = _data(entry)
        tokens = np.array(data.folds[number].train)
        return _recalled(entry, data, tokens, data.speakers_tested(number))
    return trained.load_fold(entry.folders("trained"), number)[entry.plan["variant"]]


def of_all_folds(entry: Entry) -> Recognizer:
    """Trained on every token that any fold trains on, with its confidence set for new speakers."""
    data = _data(entry)
    tokens = np.unique(np.concatenate([fold.train for fold in data.folds]))
    if _is_recalled(entry):
        return _recalled(entry, data, tokens, "new_speakers")
    for number, fold in enumerate(data.folds):
        if len(fold.train) == len(tokens):
            recognizer = of_fold(entry, number)
            if not recognizer.hears_words or recognizer.model.calibrate == "new_speakers":
                return recognizer
    job = provenance(entry.folders("trained")[0])
    params = job["params"] | (
        {"sweep": [entry.plan["settings"][entry.traits.shared_sweep]]}
        if "sweep" in job["params"]
        else {}
    )
    (recognizer,) = (
        import_module(job["modules"][0]).fit(trained.Training(params, data, tokens)).values()
    )
    return recognizer


def _data(entry: Entry) -> Dataset:
    return Dataset(entry.folders("split")[0], entry.folders("features"))


def _is_recalled(entry: Entry) -> bool:
    return (entry.folders("trained")[0] / "memory.zarr").exists()


def _recalled(entry: Entry, data: Dataset, tokens: np.ndarray, calibrate: str) -> Recognizer:
    features = entry.plan["features"]
    view = {key: value for key, value in features.items() if key in field_types(ViewSettings)}
    memory = entry.folders("trained")[0]
    recall = Recall(data, memory, tokens, view, entry.plan["settings"], calibrate=calibrate)
    training = trained.Training({"view": view}, data, tokens)
    return training.recognizer(recall.view, recall.calibrated(), episodes=training.episodes())
