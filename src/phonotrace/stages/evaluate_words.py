"""Error rates and tables for `task: words`."""

from collections.abc import Iterator

import numpy as np

from phonotrace.corpora.formats import FORMATS
from phonotrace.evaluation import paper
from phonotrace.evaluation.outcomes import Outcome, Row, own_columns
from phonotrace.evaluation.statistics import calibration_error
from phonotrace.numerics import ragged
from phonotrace.sheets import header_of, with_own_columns, write_csv
from phonotrace.stages import results
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    entries = results.entries(work)
    tested = [
        (entry, trials, _outcome(entry, swept, trials))
        for entry in entries
        for swept, trials in entry.test_sets()
    ]
    outcomes = [outcome for _, _, outcome in tested]
    results.write_results(work, outcomes)
    write_csv(
        work.output / "confusions.csv", (row for each in outcomes for row in each.confusions())
    )
    episodic = [each for each in tested if each[0].traits.word_stages == "memory, echo"]
    by_frame = [each for each in episodic if each[0].plan["settings"]["frame_table"]]
    for name, chosen in (("echoes.csv", episodic), ("echo_frames.csv", by_frame)):
        if chosen:
            # A column such as `start` may be missing from the first rows.
            header = header_of(
                row for each in chosen for row in _echo_rows(*each, frames=chosen is by_frame)
            )
            rows = (row for each in chosen for row in _echo_rows(*each, frames=chosen is by_frame))
            write_csv(work.output / name, rows, header)


def _outcome(entry: results.Entry, swept: Row, trials: np.ndarray) -> Outcome:
    labels = np.array([entry.utterances[row].transcript for row in entry.read("row")[trials]])
    predicted = entry.read("predicted", swept=True)[trials]
    wrong = labels != predicted
    confidence = entry.read("confidence", swept=True)[trials]
    extras: Row = {}
    if (answered := predicted != "").any():
        gap = calibration_error(confidence[answered], ~wrong[answered])
        extras["calibration_error"] = round(gap, 4)
    if len(set(labels[in_e_set := np.isin(np.char.upper(labels), list(paper.E_SET))])) > 1:
        extras["e_set_error_rate"] = float(wrong[in_e_set].mean())
    if entry.plan["settings"].get("reject"):
        extras["rejected"] = int(np.sum(predicted == ""))
    if entry.plan["paper"] and "test_on" not in swept:
        extras["paper_error_rate"] = _paper_error_rate(entry)
    outcome = entry.outcome(
        swept,
        trials,
        labels=labels.tolist(),
        predicted=predicted.tolist(),
        confidence=confidence,
        trials=np.ones(len(wrong), int),
        errors=wrong * 1,
        extras=extras,
    )
    if extras.get("paper_error_rate") is not None and not paper.is_replication(
        entry.plan["paper"], entry.corpora[0]["format"], entry.utterances, entry.folds
    ):
        outcome.extras["note"] = f"{outcome.extras['note']}; {paper.STAND_IN}".lstrip("; ")
    return outcome


def _paper_error_rate(entry: results.Entry) -> float | None:
    plan = entry.plan
    if plan["noise"] != "clean" or FORMATS[entry.corpora[0]["format"]].is_table:
        return None
    if not paper.fits_condition(plan["paper"], plan["split"], entry.utterances, entry.folds):
        return None
    return paper.error_rate(plan["paper"], plan["kind"], plan["settings"], plan["features"])


def _echo_rows(
    entry: results.Entry, trials: np.ndarray, outcome: Outcome, *, frames: bool
) -> Iterator[Row]:
    """Intensity and each class's share of the echo: for each frame, or their means over a trial."""
    lengths = entry.read("n_frames")
    logs = entry.read("log_intensity", swept=True).astype(float)
    table = {"intensity": np.exp(logs), "log_intensity": logs}
    columns = [("echo", "class", "echo_")]
    columns += [
        (f"echo_of_{n}", f"value_{n}", f"echo_{name}_")
        for n, name in enumerate(entry.plan["settings"]["echo_of"], 1)
    ]
    for array, axis, prefix in columns:
        values, shares = entry.read_by_class(array, axis)
        table |= {prefix + value: shares[:, index] for index, value in enumerate(values)}
    numbers = np.column_stack(list(table.values()))
    starts, times = ragged.starts_of(lengths), entry.read("time")
    means = ragged.sums(numbers, lengths) / lengths[:, None]
    # The log of the mean intensity, which is right even where the intensity itself underflows.
    means[:, 1] = np.logaddexp.reduceat(logs, starts) - np.log(lengths)
    for trial, utterance, label, predicted in zip(
        trials, outcome.utterances, outcome.labels, outcome.predicted, strict=True
    ):
        named = outcome.key | {"utterance": utterance.id, "label": label, "predicted": predicted}
        rows = range(starts[trial], starts[trial] + lengths[trial])
        parts = (
            [
                ({"time": float(times[row]) if utterance.path else None}, numbers[row])
                for row in rows
            ]
            if frames
            else [({"frames": len(rows)}, means[trial])]
        )
        for where, values in parts:
            yield with_own_columns(
                named | where | dict(zip(table, values.tolist(), strict=True)),
                own_columns(utterance),
            )
