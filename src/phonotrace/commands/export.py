"""`phonotrace export`: one of an experiment's models, as a store that stands alone."""

from argparse import Namespace
from pathlib import Path

from phonotrace import persistence
from phonotrace.errors import InputError, suggest
from phonotrace.evaluation.outcomes import swept_text
from phonotrace.plan import jobs
from phonotrace.stages import fitted
from phonotrace.stages.results import Entry
from phonotrace.stages.work import read_json


def export(options: Namespace) -> None:
    folder = Path(options.experiment)
    evaluation = jobs.published(folder)[0]
    job = jobs.provenance(evaluation)
    inputs = {
        role: [evaluation.parents[1] / name for name in names]
        for role, names in job["inputs"].items()
    }
    entries = [
        Entry(plan, inputs, job["params"]["corpora"])
        for plan in job["params"]["runs"]
        if plan["model"] == options.model
    ]
    if not entries or not options.model:
        raise InputError(
            f"{folder} has no model '{options.model}'; "
            f"{suggest(options.model, {run['model'] for run in job['params']['runs']})}"
        )
    choices = [set(swept_text(each.plan["swept"]).split()) for each in entries]
    matches = [
        entry for entry, own in zip(entries, choices, strict=True) if own >= set(options.set)
    ]
    if len(matches) != 1:
        raise InputError(
            f"'{options.model}' was swept; choose one with --set, from: "
            f"{'; '.join(' '.join(sorted(own)) for own in choices)}"
        )
    folds = [
        fold["name"] for fold in read_json(matches[0].folders("split")[0] / "folds.json")["folds"]
    ]
    if options.fold and options.fold not in folds:
        raise InputError(f"there is no fold '{options.fold}'; {suggest(options.fold, folds)}")
    persistence.save(
        fitted.of_fold(matches[0], folds.index(options.fold))
        if options.fold
        else fitted.of_all_folds(matches[0]),
        options.output,
    )
    print(options.output)
