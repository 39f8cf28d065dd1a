"""Writing scores.zarr for `task: words`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotrace import store
from phonotrace.numerics.ragged import widened
from phonotrace.stages.dataset import Dataset


@dataclass
class Decisions:
    """One model's verdicts on a run of test tokens."""

    classes: np.ndarray
    scores: np.ndarray
    confidence: np.ndarray
    rejected: np.ndarray
    summary: dict[str, Any]

    @classmethod
    def of(cls, model: Any, scores: np.ndarray) -> "Decisions":
        confidence = model.probabilities(scores).max(axis=1)
        return cls(model.classes_, scores, confidence, model.rejected(scores), model.summary())


def write_trials(writer: store.Writer, data: Dataset, blocks: list[tuple[int, np.ndarray]]) -> None:
    trials = np.concatenate([tokens for _, tokens in blocks])
    writer.put("utterance", ["trial"], [data.utterances[i].id for i in trials])
    writer.put("row", ["trial"], trials)
    writer.put(
        "fold", ["trial"], [data.folds[fold].name for fold, tokens in blocks for _ in tokens]
    )


def write_decisions(
    writer: store.Writer, blocks: list[list[Decisions]]
) -> list[list[dict[str, Any]]]:
    """`blocks` holds each block's decisions for each swept value. Gives each value's summaries."""
    classes = np.unique(np.concatenate([block[0].classes for block in blocks]))
    variants = list(zip(*blocks, strict=True))

    def put(name: str, axes: list[str], value: Any) -> None:
        columns = [np.concatenate([value(each) for each in variant]) for variant in variants]
        writer.put(name, ["trial", "variant", *axes], np.stack(columns, axis=1))

    writer.put("class", ["class"], classes)
    put("scores", ["class"], lambda each: widened(each.scores, each.classes, classes, -np.inf))
    put(
        "predicted",
        [],
        lambda each: np.where(each.rejected, "", each.classes[each.scores.argmax(axis=1)]),
    )
    put("confidence", [], lambda each: each.confidence)
    return [[each.summary for each in variant] for variant in variants]
