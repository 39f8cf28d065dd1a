"""Fit a frame classifier, and its detectors' thresholds, to each fold."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from phonotrace.errors import InputError
from phonotrace.evaluation import events
from phonotrace.models import tuning
from phonotrace.models.kinds import kind_named
from phonotrace.numerics import ragged
from phonotrace.recognizer import Recognizer
from phonotrace.stages.class_labels import classes_of
from phonotrace.stages.dataset import Side
from phonotrace.stages.trained import Training, train_folds
from phonotrace.stages.work import Work

# A model that learns by parts gets this many frames at a time, which bounds its memory.
_FRAMES_A_ROUND = 200_000
_THRESHOLD_FRAMES, _THRESHOLD_GROUPS = 20_000, 5


def run(work: Work) -> None:
    train_folds(work, fit)


def fit(training: Training) -> dict[str, Recognizer]:
    data, params = training.data, training.params
    newest = params.get("generation", 1) - 1
    training.tokens = tokens = training.tokens[data.corpus[training.tokens] <= newest]
    side, model = (
        training.side(),
        training.earlier.model if training.earlier else training.new_model(),
    )

    def learn(model: Any, chosen: np.ndarray, method: str = "fit_frames") -> Any:
        labels = classes_of(data, chosen, params["classes"])
        if not (known := labels != "").any():
            raise InputError("no training frame has a phone; check the labels or the lexicon")
        return getattr(model, method)(
            side.frames(chosen)[known],
            labels[known],
            ragged.runs_within(known, data.lengths[chosen]),
        )

    if hasattr(model, "partial_fit_frames"):
        for chosen in _rounds(training, newest):
            learn(model, chosen, "partial_fit_frames")
    else:
        learn(model, tokens)
    judge, held = (
        model,
        tuning.inner_groups(0 * tokens, data.speakers[tokens], _THRESHOLD_GROUPS) == 0,
    )
    # A model that would find each training frame in its own memory needs held-out ones.
    if kind_named(params["kind"]).stores_frames and not held.all():
        judge, tokens = learn(training.new_model(), tokens[~held]), tokens[held]
    tokens = tokens[tuning.sample(data.lengths[tokens], _THRESHOLD_FRAMES, params["seed"])]
    best = _thresholds(judge, side, tokens, params["classes"])
    thresholds = np.array([best.get(label, 0.5) for label in model.classes_])
    return {"": training.recognizer(side.view, model, thresholds=thresholds)}


def _rounds(training: Training, newest: int) -> Iterator[np.ndarray]:
    """The new tokens, shuffled among as much rehearsal, shared equally by the earlier corpora."""
    data, tokens, rng = (
        training.data,
        training.tokens,
        np.random.default_rng(training.params["seed"]),
    )
    parts = [tokens[data.corpus[tokens] == newest] if training.earlier else tokens]
    if not len(parts[0]):  # the fold holds out all of this generation
        return iter(())
    for corpus in np.unique(data.corpus[tokens])[:-1] if training.earlier else ():
        old = rng.permutation(tokens[data.corpus[tokens] == corpus])
        parts.append(
            np.resize(
                old, math.ceil(data.lengths[parts[0]].sum() / newest / data.lengths[old].mean())
            )
        )
    mixed = rng.permutation(np.concatenate(parts))
    rounds = min(data.lengths[mixed].sum() // _FRAMES_A_ROUND + 1, len(mixed))
    return map(np.sort, np.array_split(mixed, rounds))


def _thresholds(model: Any, side: Side, tokens: np.ndarray, classes: Any) -> dict[str, float]:
    lengths, truth = side.dataset.lengths[tokens], classes_of(side.dataset, tokens, classes)
    posteriors = np.exp(model.frame_scores(side.frames(tokens), lengths))
    return {
        label: events.best_threshold(own, truth == label, truth != "", lengths)
        for label, own in zip(model.classes_, posteriors.T, strict=True)
    }
