"""What the evaluation of every task reads and writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from phonotrace import store
from phonotrace.corpora.splits import Fold
from phonotrace.corpora.utterance import Utterance, load_utterances
from phonotrace.evaluation.outcomes import Outcome, Row, comparisons, own_columns, swept_text
from phonotrace.models.kinds import Kind, kind_named
from phonotrace.numerics.ragged import widened
from phonotrace.sheets import header_of, with_own_columns, write_csv
from phonotrace.stages.work import Work, read_json

# The utterances of one or more runs, each with the descriptions of its corpora.
Listings = list[tuple[list[dict[str, Any]], list[Utterance]]]
utterances_in = cache(load_utterances)
open_store = cache(store.Reader)
_COMPARISON_COLUMNS = (
    "model",
    "params",
    "other_model",
    "other_params",
    "difference",
    "p_speakers",
    "p_utterances",
)
_SHOWN = {
    "paper_error_rate": "paper",
    "e_set_error_rate": "E-set",
    "within_20ms": "phones ≤20 ms",
    "word_edges_within_20ms": "words ≤20 ms",
    "found": "events found",
    "false_per_other_segment": "false events",
    "class_accuracy": "classes, bottom-up",
    "class_accuracy_top_down": "top-down",
}


@dataclass
class Entry:
    """One run, as the plan describes it, with the folders of its jobs."""

    plan: dict[str, Any]
    inputs: dict[str, list[Path]]
    corpora: list[dict[str, Any]]

    @property
    def traits(self) -> Kind:
        """What the model's kind declares."""
        return kind_named(self.plan["kind"])

    def folders(self, role: str) -> list[Path]:
        return self.inputs.get(f"{role}{self.plan['jobs']}", [])

    @property
    def utterances(self) -> list[Utterance]:
        return utterances_in(self.folders("split")[0])

    @property
    def folds(self) -> list[Fold]:
        return [
            Fold(**fold) for fold in read_json(self.folders("split")[0] / "folds.json")["folds"]
        ]

    @property
    def stores(self) -> list[store.Reader]:
        paths = (folder / "scores.zarr" for folder in self.folders("scores"))
        return [open_store(path) for path in paths if path.exists()]

    def read(self, name: str, *, swept: bool = False) -> np.ndarray:
        """An array of the scores, joined over the jobs that shared the work."""
        return np.concatenate(
            [
                _array(each, name)[:, self.plan["variant"]] if swept else _array(each, name)
                for each in self.stores
            ]
        )

    def read_by_class(self, name: str, axis: str) -> tuple[list[str], np.ndarray]:
        """Shares (row, class) and their classes, which may differ from one job to the next."""
        every = np.unique(self.read(axis))
        parts = [
            widened(_array(each, name)[:, self.plan["variant"]], each[axis], every, 0)
            for each in self.stores
        ]
        return every.tolist(), np.concatenate(parts)

    def test_sets(self) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        """For each corpus tested: the swept values that name it, and its trials in order."""
        rows = self.read("row")
        order = np.argsort(rows, kind="stable")
        corpora = np.array([self.utterances[row].corpus for row in rows[order]])
        for corpus in np.unique(corpora):
            name = {"test_on": self.corpora[corpus]["name"]} if corpus else {}
            yield self.plan["swept"] | name, order[corpora == corpus]

    def fitted(self) -> Row:
        """What the folds' models chose for themselves: one value, or all of them."""
        paths = (folder / "summaries.json" for folder in self.folders("scores"))
        summaries = [
            each
            for path in paths
            if path.exists()
            for each in read_json(path)[self.plan["variant"]]
        ]
        values = {
            key: sorted({each[key] for each in summaries if key in each})
            for key in header_of(summaries)
        }
        return {key: " ".join(f"{value:g}" for value in each) for key, each in values.items()}

    def outcome(self, swept: dict[str, Any], chosen: np.ndarray, **results: Any) -> Outcome:
        utterances = [self.utterances[row] for row in self.read("row")[chosen]]
        outcome = Outcome(self.plan["model"], self.plan["kind"], swept, utterances, **results)
        outcome.extras |= self.fitted() | {"note": "; ".join(self.caveats(utterances[0].corpus))}
        return outcome

    def caveats(self, corpus: int) -> Iterator[str]:
        training = [self.corpora[0], *(each for each in self.corpora if each["role"] == "train")]
        if self.corpora[corpus]["synthetic"]:
            yield "synthetic data"
        elif any(each["synthetic"] for each in training[: self.plan["swept"].get("generation")]):
            yield "trained on synthetic data"
        if any(each.timing == "automatic" for each in self.utterances if each.corpus == corpus):
            yield "automatic alignments"
        if self.plan["features"]["normalize"] == "speaker":
            yield "speaker normalisation uses the test speaker's unlabelled audio"
        elif self.plan["settings"].get("adapt") is True:
            yield "adaptation uses the test speaker's unlabelled audio"
        if "capped_gaussians" in self.fitted():
            yield "Gaussians capped where the data cannot carry them"


@cache
def _array(reader: store.Reader, name: str) -> np.ndarray:
    return reader[name]


def entries(work: Work) -> list[Entry]:
    return [Entry(plan, work.inputs, plan["corpora"]) for plan in work.params["runs"]]


def best_of_each_model(outcomes: list[Outcome]) -> Iterable[Outcome]:
    """For each model and test corpus, the outcome of its sweep with the fewest errors."""
    worst_first = sorted(outcomes, key=lambda each: -each.errors.sum())
    return {(each.model, each.swept.get("test_on")): each for each in worst_first}.values()


def textgrid_folder(work: Work, outcome: Outcome) -> Path:
    corpus: str = outcome.swept.get("test_on", "")
    return work.output / "textgrids" / outcome.model / corpus.replace("/", "_")


def write_utterances(work: Work, listings: Listings) -> list[str]:
    """Write utterances.csv, and give any note on it. An input that runs share is listed once."""
    named = [(corpora[each.corpus]["name"], each) for corpora, own in listings for each in own]
    several = len({name for name, _ in named}) > 1
    doubted = any(each.doubt or each.unaligned for _, each in named)
    rows: dict[object, Row] = {}
    for name, each in named:
        row: Row = {"utterance": each.id, "status": each.status, "reason": each.reason}
        row |= {"corpus": name} if several else {}
        row |= {"label": each.label, "text": each.text}
        row |= {"doubt": each.doubt or each.unaligned} if doubted else {}
        key = name, each.id, each.status, each.speaker, each.label
        rows.setdefault(key, with_own_columns(row, own_columns(each)))
    write_csv(work.output / "utterances.csv", rows.values())
    if failed := sum(row["status"] == "failed" for row in rows.values()):
        return [f"{failed} of {len(rows)} inputs failed and were left out; see utterances.csv."]
    return []


def write_results(
    work: Work, outcomes: list[Outcome], listings: Listings | None = None, notes: Iterable[str] = ()
) -> None:
    """Unset, the `listings` are those of the runs' splits."""
    if listings is None:
        by_split = {entry.folders("split")[0]: entry for entry in entries(work)}
        listings = [(entry.corpora, entry.utterances) for entry in by_split.values()]
    notes = [*notes, *write_utterances(work, listings)]
    for entry in entries(work):
        notes += [
            note
            for split in entry.folders("split")
            for note in read_json(split / "folds.json")["notes"]
        ]
    metrics = [each.metrics() for each in outcomes]
    if any(row["ci_low"] is None and row["kind"] != "align" for row in metrics):
        notes.append("A test of one speaker has no interval: it cannot show how speakers differ.")
    if any(row.get("paper_error_rate") is not None for row in metrics):
        notes.append("`paper` is Moore & Maier's figure for the same model on TI-ALPHA.")
    elif any(entry.plan["paper"] for entry in entries(work)):
        notes.append("No run has the paper's model, features and split, so it is not quoted.")
    for caveat in sorted(
        {caveat for row in metrics for caveat in row.get("note", "").split("; ")} - {""}
    ):
        notes.append(_caveat_note(caveat, outcomes))
    write_csv(
        work.output / "metrics.csv",
        metrics,
        sorted(header_of(metrics), key=lambda name: name == "note"),
    )
    header = header_of(
        row
        for each in {id(o.utterances[0]): o for o in outcomes}.values()
        for row in each.predictions()
    )
    write_csv(
        work.output / "predictions.csv",
        (row for each in outcomes for row in each.predictions()),
        header,
    )
    write_csv(
        work.output / "errors_by.csv", (row for each in outcomes for row in each.errors_by_column())
    )
    write_csv(work.output / "comparisons.csv", comparisons(outcomes), _COMPARISON_COLUMNS)
    write_summary(work, _table(outcomes, metrics), notes)


def _caveat_note(caveat: str, outcomes: list[Outcome]) -> str:
    """The caveat, after the test corpora or the models that it applies to, unless that is all."""
    own = [each for each in outcomes if caveat in each.extras["note"].split("; ")]
    for name in (
        lambda each: each.swept.get("test_on", "the main corpus"),
        lambda each: each.model,
    ):
        if len(names := dict.fromkeys(map(name, own))) < len(set(map(name, outcomes))):
            return f"{', '.join(names)}: {caveat}."
    return f"{caveat[0].upper()}{caveat[1:]}."


def write_summary(work: Work, table: str, notes: list[str]) -> None:
    lines = [table, *(f"Note: {note}" for note in dict.fromkeys(notes))]
    (work.output / "summary.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _table(outcomes: list[Outcome], metrics: list[Row]) -> str:
    shown = [name for name in _SHOWN if any(row.get(name) is not None for row in metrics)]
    rows = [
        {"model": outcome.model, "swept": swept_text(outcome.swept)}
        | _counts(row)
        | {_SHOWN[name]: "" if row.get(name) is None else f"{row[name]:.1%}" for name in shown}
        for outcome, row in zip(outcomes, metrics, strict=True)
    ]
    header = header_of(rows)
    return str(
        tabulate(
            [list(row.values()) for row in rows],
            header,
            disable_numparse=True,
            colalign=["left"] * 2 + ["right"] * (len(header) - 2),
        )
    )


def _counts(row: Row) -> dict[str, str]:
    """An utterance that was aligned may still be wrong, so an aligner has no error rate."""
    if row["kind"] == "align":
        return {
            "utterances": f"{row['trials'] - row['errors']} of {row['trials']} aligned",
            "flagged": str(row["flagged"]),
        }
    interval = "" if row["ci_low"] is None else f"{row['ci_low']:.1%} to {row['ci_high']:.1%}"
    return {
        "errors": f"{row['errors']}/{row['trials']}",
        "error rate": f"{row['error_rate']:.1%}",
        "95% interval": interval,
    }
