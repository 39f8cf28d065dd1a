"""report.html and its figures."""

import json
from dataclasses import replace
from typing import Any

from phonotrace.plan.jobs import ancestry
from phonotrace.report import figures, media, page, tables
from phonotrace.sheets import read_csv
from phonotrace.stages.report_examples import Examples
from phonotrace.stages.work import Work

_TRIALS = {"words": "tokens", "phone_classes": "frames", "continuous": "spoken units"}


def run(work: Work) -> None:
    folder = work.input("evaluate")
    task = work.params["task"]
    rows = read_csv(folder / "metrics.csv")
    ranked = sorted(
        rows,
        key=lambda row: (json.loads(row["params"]).get("test_on", ""), float(row["error_rate"])),
    )

    best = _plan_of(work, ranked[0]) if ranked else work.params["runs"][0]
    corpora = best["corpora"]

    def of_best(name: str) -> list[dict[str, str]]:
        return [row for row in read_csv(folder / name) if tables.same_run(row, ranked[0])]

    caveats = [
        each
        for each in ("synthetic data", "automatic alignments")
        if any(each in row["note"] for row in ranked)
    ]
    confusions, drawn = of_best("confusions.csv"), []
    if ranked and task != "align":
        (work.output / "figures").mkdir()
        for name, title, svg in figures.draw_all(
            ranked, confusions, of_best("det.csv"), ", ".join([corpora[0]["name"], *caveats])
        ):
            (work.output / "figures" / f"{name}.svg").write_text(svg, "utf-8")
            drawn.append((name, title, media.data_uri(svg.encode(), "image/svg+xml")))
    # Where corpora are swept, the examples come from those of the best run.
    roots = work.context["roots"]
    examples = Examples(
        replace(
            work,
            params=work.params | {"corpora": corpora},
            context=work.context | {"roots": roots[best["jobs"]]},
        ),
        [row for row in ranked if _same_corpora(_plan_of(work, row), best, roots)],
    )
    summary = (folder / "summary.txt").read_text("utf-8").splitlines()
    html = page.render(
        subject=", ".join([f"{task.replace('_', ' ')} on {corpora[0]['name']}", *caveats]),
        headline=_headline(task, ranked[0]) if ranked else summary[0],
        notes=[line.removeprefix("Note: ") for line in summary if line.startswith("Note: ")],
        results=[
            tables.alignments(ranked)
            if task == "align"
            else tables.ranking(ranked, read_csv(folder / "comparisons.csv")),
            *tables.detection(of_best("detection.csv")),
        ]
        if ranked
        else [],
        figures=drawn,
        examples_title="The least confident" if task == "align" else "The worst errors",
        examples=list(examples) if ranked else [],
        tree=examples.tree() if ranked else [],
        details=[
            *tables.errors_by(ranked, read_csv(folder / "errors_by.csv")),
            *tables.confusions(confusions),
            tables.skipped(read_csv(folder / "utterances.csv")),
        ],
        provenance=tables.provenance(list(ancestry([folder]).values()), work.params["runs"]),
    )
    (work.output / "report.html").write_text(html, "utf-8")


def _plan_of(work: Work, row: dict[str, str]) -> dict[str, Any]:
    """The run that a row of metrics.csv is from."""
    swept = {key: value for key, value in json.loads(row["params"]).items() if key != "test_on"}
    plans: list[dict[str, Any]] = work.params["runs"]
    return next(p for p in plans if p["swept"] == swept and p["model"] in ("", row["model"]))


def _same_corpora(one: dict[str, Any], other: dict[str, Any], roots: list[list[str]]) -> bool:
    return (one["corpora"], roots[one["jobs"]]) == (other["corpora"], roots[other["jobs"]])


def _headline(task: str, best: dict[str, str]) -> str:
    if task == "align":
        return (
            f"{int(best['trials']) - int(best['errors'])} of {best['trials']} utterances "
            f"aligned; {best['flagged']} flagged"
        )

    return (
        f"{figures.name_of(best)}: {tables.percent(best['error_rate'])} error on "
        f"{int(best['trials']):,} {_TRIALS[task]}"
    )
