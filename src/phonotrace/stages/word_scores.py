"""Writing scores.zarr for `task: words`."""

from typing import Any

import numpy as np

from phonotrace import store
from phonotrace.models.base import Decisions
from phonotrace.numerics.ragged import widened
from phonotrace.stages.dataset import Dataset

# One model's verdicts on a run of test tokens, and what its fitting chose.
Scored = tuple[Decisions, dict[str, Any]]


def write_trials(writer: store.Writer, data: Dataset, blocks: list[tuple[int, np.ndarray]]) -> None:
    trials = np.concatenate([tokens for _, tokens in blocks])
    writer.put("utterance", ["trial"], [data.utterances[i].id for i in trials])
    writer.put("row", ["trial"], trials)
    writer.put(
        "fold", ["trial"], [data.folds[fold].name for fold, tokens in blocks for _ in tokens]
    )


def write_decisions(writer: store.Writer, blocks: list[list[Scored]]) -> list[list[dict[str, Any]]]:
    """`blocks` holds each block's decisions for each swept value. Gives each value's summaries."""
    classes = np.unique(np.concatenate([block[0][0].classes for block in blocks]))
    variants = list(zip(*blocks, strict=True))

    def put(name: str, axes: list[str], value: Any) -> None:
        columns = [np.concatenate([value(each) for each, _ in variant]) for variant in variants]
        writer.put(name, ["trial", "variant", *axes], np.stack(columns, axis=1))

    writer.put("class", ["class"], classes)
    put("scores", ["class"], lambda each: widened(each.scores, each.classes, classes, -np.inf))
    put(
        "predicted",
        [],
        lambda each: np.where(each.rejected, "", each.winners),
    )
    put("confidence", [], lambda each: each.confidence)
    return [[summary for _, summary in variant] for variant in variants]
