"""The page's tables, from the rows of the result files."""

import json
from collections.abc import Iterator
from typing import Any

from phonotrace.report.figures import Row, name_of
from phonotrace.report.page import Table

_MOST_ROWS, _MOST_COLUMNS = 200, 5
_SHARES = {
    "paper_error_rate": "Moore & Maier", "e_set_error_rate": "E-set error", "found": "events found",
    "false_per_other_segment": "false events", "class_accuracy": "classes, bottom-up",
    "class_accuracy_top_down": "classes, top-down", "within_20ms": "phone onsets within 20 ms",
    "word_edges_within_20ms": "word edges within 20 ms",
}  # fmt: skip
_COUNTS = ("substitutions", "deletions", "insertions", "rejected", "flagged")


def percent(cell: str | None) -> str:
    return f"{float(cell):.1%}" if cell else ""


def same_run(one: Row, other: Row) -> bool:
    return (one["model"], one["params"]) == (other["model"], other["params"])


def alignments(ranked: list[Row]) -> Table:
    """An aligner makes no errors to count, so this has its failures and any boundary accuracy."""
    shares = [key for key in _SHARES if any(row.get(key) for row in ranked)]
    rows = [
        [
            name_of(row),
            f"{int(row['trials']) - int(row['errors'])} of {row['trials']}",
            row["flagged"],
            *(percent(row.get(key)) for key in shares),
        ]
        for row in ranked[:_MOST_ROWS]
    ]
    return Table(
        "Results", ["model", "aligned", "flagged", *(_SHARES[key] for key in shares)], rows
    )


def ranking(ranked: list[Row], comparisons: list[Row]) -> Table:
    shares, counts = (
        [key for key in keys if any(row.get(key) for row in ranked)] for keys in (_SHARES, _COUNTS)
    )
    # Each group's best comes first in its comparisons.
    against = {name_of(row, "other_"): row for row in reversed(comparisons)}
    rows = []
    for row in ranked[:_MOST_ROWS]:
        counted = f"{row['errors']} of {row['trials']}"
        cells = [
            name_of(row),
            percent(row["error_rate"]),
            f"{percent(row['ci_low'])} to {percent(row['ci_high'])}" if row["ci_low"] else "",
            counted,
        ]
        cells += [percent(row.get(key)) for key in shares] + [row.get(key, "") for key in counts]
        test = against.get(name_of(row), {})
        rows.append(
            cells
            + [_p_value(test.get(key)) for key in ("p_speakers", "p_utterances") if comparisons]
        )
    header = [
        "model",
        "error",
        "95% interval",
        "errors",
        *(_SHARES[key] for key in shares),
        *counts,
    ]
    note = "Intervals are for new speakers, and allow for how much these ones differ."
    if comparisons:
        header += ["p, new speakers", "p, these speakers only"]
        note += (
            " Each p is a paired test against the best model on the same trials, and is not"
            " corrected for the number of models. Only the first supports a claim about speakers"
            " in general; the second takes utterances to be independent."
        )
    return Table("", header, rows, note + _cut(ranked, "metrics.csv"))


def detection(rows: list[Row]) -> Iterator[Table]:
    if rows:
        header = [
            "class",
            "segments",
            "found",
            "false a second",
            "false a segment of other classes",
            "threshold",
        ]
        cells = [
            [
                r["class"],
                r["segments"],
                percent(r["found_rate"]),
                f"{float(r['false_per_second']):.2f}",
                percent(r["false_per_other_segment"]),
                r["threshold"],
            ]
            for r in rows
        ]
        yield Table(f"Detectors of {name_of(rows[0])}", header, cells)


def errors_by(ranked: list[Row], rows: list[Row]) -> Iterator[Table]:
    """For the best run of each model."""
    best = list({row["model"]: row for row in reversed(ranked)}.values())
    best = sorted(best, key=ranked.index)[:_MOST_COLUMNS]
    columns: dict[str, dict[str, list[str]]] = {}
    for row in rows:
        for place in (place for place, run in enumerate(best) if same_run(row, run)):
            columns.setdefault(row["column"], {}).setdefault(row["value"], [""] * len(best))[
                place
            ] = row["error_rate"]
    for column, values in columns.items():
        worst_first = sorted(values.items(), key=lambda item: -float(item[1][0] or 0))
        cells = [[value, *map(percent, rates)] for value, rates in worst_first[:_MOST_ROWS]]
        if len(cells) > 1:
            yield Table(
                f"Error by {column}",
                [column, *map(name_of, best)],
                cells,
                _cut(worst_first, "errors_by.csv"),
                column != "speaker" or len(cells) > 20,
            )


def confusions(rows: list[Row]) -> Iterator[Table]:
    wrong = sorted(
        (row for row in rows if row["label"] != row["predicted"]),
        key=lambda row: -int(row["count"]),
    )
    if wrong:
        yield Table(
            "Commonest confusions",
            ["spoken", "recognised", "count"],
            [[r["label"], r["predicted"], r["count"]] for r in wrong[:20]],
            folded=True,
        )


def skipped(utterances: list[Row]) -> Table:
    rows = sorted(
        ([r["utterance"], r["status"], r["reason"]] for r in utterances if r["status"] != "ok"),
        key=lambda row: row[1] != "failed",
    )
    title = f"Inputs left out: {len(rows)} of {len(utterances)}"
    return Table(
        title,
        ["utterance", "status", "reason"] if rows else [],
        rows[:_MOST_ROWS],
        _cut(rows, "utterances.csv"),
        folded=True,
    )


def provenance(jobs: list[dict[str, Any]], runs: list[dict[str, Any]]) -> Iterator[Table]:
    stages: dict[str, list[dict[str, Any]]] = {}
    for job in jobs:
        stages.setdefault(job["stage"], []).append(job)
    rows = [
        [
            name,
            len(own),
            f"{sum(j['seconds'] for j in own):.1f}",
            max(j["peak_megabytes"] for j in own),
        ]
        for name, own in stages.items()
    ]
    yield Table(
        "Time for each stage",
        ["stage", "jobs", "seconds", "peak MB"],
        rows,
        "As measured when each job ran, which for a cached one was earlier.",
    )
    settings = {
        run["model"]: [run["model"], json.dumps(run["settings"]), json.dumps(run["features"])]
        for run in reversed(runs)
    }
    yield Table(
        "Settings", ["model", "its first run", "features"], list(settings.values()), folded=True
    )
    versions = {
        name: version for job in jobs for name, version in job["versions"].items() if name != "code"
    }
    yield Table(
        "Libraries", ["library", "version"], sorted(map(list, versions.items())), folded=True
    )
    keys = [[f"cache/{job['stage']}/{job['key']}", job["versions"]["code"]] for job in jobs]
    yield Table("Jobs", ["folder", "digest of its code"], keys[:_MOST_ROWS], folded=True)


def _p_value(cell: str | None) -> str:
    return "" if not cell else "< 0.001" if float(cell) < 0.001 else f"{float(cell):.3f}"


def _cut(rows: list[Any], file: str) -> str:
    return (
        f" The other {len(rows) - _MOST_ROWS} rows are in {file}." if len(rows) > _MOST_ROWS else ""
    )
