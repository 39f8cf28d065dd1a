"""One model's results on one set of utterances, and the tables that every task makes of them."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from phonotrace.corpora.utterance import Utterance
from phonotrace.evaluation import statistics
from phonotrace.settings import value_text
from phonotrace.sheets import with_own_columns

Row = dict[str, Any]
# Past these sizes, a model is compared only with the best, and a column is taken to be a number.
_ALL_PAIRS, _MAX_LEVELS = 40, 200


@dataclass
class Outcome:
    model: str
    kind: str
    swept: dict[str, Any]
    utterances: list[Utterance]
    labels: list[str]
    predicted: list[str]
    confidence: np.ndarray
    trials: np.ndarray  # for each utterance
    errors: np.ndarray
    extras: Row = field(default_factory=dict)  # further columns of metrics.csv
    details: list[Row] = field(default_factory=list)  # further columns of predictions.csv
    bounded: bool = True  # false where insertions can take the error rate past 100%

    @cached_property
    def key(self) -> Row:
        return {
            "model": self.model,
            "params": json.dumps(self.swept, sort_keys=True, ensure_ascii=False),
        }

    @cached_property
    def speaker_errors(self) -> np.ndarray:
        return statistics.by_speaker(self.errors, self._speakers)

    @cached_property
    def _speakers(self) -> np.ndarray:
        return np.array([each.speaker for each in self.utterances])

    def metrics(self) -> Row:
        trials, errors = int(self.trials.sum()), int(self.errors.sum())
        speaker_trials = statistics.by_speaker(self.trials, self._speakers)
        interval = statistics.interval(self.speaker_errors, speaker_trials, bounded=self.bounded)
        low, high = interval or (None, None)
        counts = {"trials": trials, "errors": errors, "error_rate": errors / max(trials, 1)}
        named = {"model": self.model, "kind": self.kind, "params": self.key["params"]}
        return named | counts | {"ci_low": low, "ci_high": high} | self.extras

    def predictions(self) -> Iterator[Row]:
        for each, label, predicted, confidence, details in zip(
            self.utterances,
            self.labels,
            self.predicted,
            self.confidence.tolist(),
            self.details or [{}] * len(self.labels),
            strict=True,
        ):
            row = {
                "utterance": each.id,
                "label": label,
                "predicted": predicted,
                "confidence": round(confidence, 6),
            }
            yield with_own_columns(self.key | row | details, own_columns(each))

    def errors_by_column(self) -> Iterator[Row]:
        cells = [
            {"speaker": each.speaker, "label": each.label} | each.columns
            for each in self.utterances
        ]
        for name in {name: None for row in cells for name in row}:
            values, which = np.unique([row.get(name, "") for row in cells], return_inverse=True)
            if values.tolist() == [""] or (
                len(values) > _MAX_LEVELS and name not in ("speaker", "label")
            ):
                continue
            counts = (
                np.bincount(which, each).astype(int).tolist() for each in (self.trials, self.errors)
            )
            for value, trials, errors in zip(values.tolist(), *counts, strict=True):
                rate = errors / max(trials, 1)
                yield self.key | {
                    "column": name,
                    "value": value,
                    "trials": trials,
                    "errors": errors,
                    "error_rate": rate,
                }

    def confusions(self) -> Iterator[Row]:
        for (label, predicted), count in sorted(
            Counter(zip(self.labels, self.predicted, strict=True)).items()
        ):
            yield self.key | {"label": label, "predicted": predicted, "count": count}


def swept_text(swept: Row) -> str:
    """Such as `normalize=speaker power=29`."""
    pairs = (f"{key.rpartition('.')[2]}={value_text(swept[key])}" for key in sorted(swept))
    return " ".join(pairs)


def own_columns(utterance: Utterance) -> Row:
    row: Row = {"speaker": utterance.speaker}
    if utterance.path:
        row["path"] = utterance.path
    if utterance.start is not None or utterance.end is not None:
        row["start"], row["end"] = utterance.span
    return with_own_columns(row, utterance.columns)


def comparisons(outcomes: list[Outcome]) -> Iterator[Row]:
    """Paired tests between the models tested on the same utterances, in the same noise."""
    groups: dict[object, list[Outcome]] = {}
    for each in outcomes:
        # Swept corpora may number their utterances alike, so a name alone is not enough.
        tested = tuple(
            (utterance.id, utterance.speaker, utterance.transcript, utterance.digest)
            for utterance in each.utterances
        )
        condition = each.swept.get("noise"), each.swept.get("test_on"), int(each.trials.sum())
        groups.setdefault((tested, condition), []).append(each)
    for group in groups.values():
        group.sort(key=lambda each: each.errors.sum())
        pairs = (
            combinations(group, 2)
            if len(group) <= _ALL_PAIRS
            else ((group[0], each) for each in group[1:])
        )
        for one, other in pairs:
            gaps = other.errors - one.errors
            row = one.key | {f"other_{name}": value for name, value in other.key.items()}
            row["difference"] = float(gaps.sum() / max(one.trials.sum(), 1))
            by_speaker = other.speaker_errors - one.speaker_errors
            row["p_speakers"] = statistics.sign_flip(by_speaker) if len(by_speaker) > 1 else None
            row["p_utterances"] = statistics.mcnemar(int(np.sum(gaps < 0)), int(np.sum(gaps > 0)))
            yield row
