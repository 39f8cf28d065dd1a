"""The jobs that an experiment's runs need, and the results that they publish."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from phonotrace.errors import InputError
from phonotrace.features.settings import FrontEndSettings, ViewSettings
from phonotrace.models.kinds import KINDS
from phonotrace.plan import costs
from phonotrace.plan.config import Run
from phonotrace.plan.data import Data, Preparation
from phonotrace.plan.jobs import Job
from phonotrace.plan.sources import Sources

# The setting that one job sweeps for each kind, sharing the work among its values.
_SWEPT_TOGETHER = {"words": {"minerva2": "power", "hmm": "mixtures"}}
_EVALUATORS = {
    "words": "words",
    "phone_classes": "classes",
    "continuous": "continuous",
    "align": "align",
}


@dataclass
class Outputs:
    """What goes into results/EXPERIMENT: for each name there, a job and a path in its folder."""

    links: dict[str, tuple[Job, str]] = field(default_factory=dict)
    copies: list[Job] = field(default_factory=list)

    def link(self, name: str, job: Job, path: str) -> str:
        """Give a job's array a name, numbered if that is taken; or find the name that it has."""
        for known, (other, other_path) in self.links.items():
            if (other.key, other_path) == (job.key, path):
                return known
        stem, suffix = (name[:-5], ".zarr") if name.endswith(".zarr") else (name, "")
        names = (f"{stem}{f'.{n}' if n > 1 else ''}{suffix}" for n in range(1, len(self.links) + 2))
        self.links[free := next(each for each in names if each not in self.links)] = job, path
        return free


def plan_experiment(runs: list[Run], sources: Sources) -> Outputs:
    outputs, preparation = Outputs(), Preparation(sources)
    task = runs[0].experiment.task
    entries: list[dict[str, Any]] = []
    inputs: dict[str, list[Job]] = {}
    for group in _grouped(runs):
        data = preparation.of(group[0])
        number = len(inputs)
        jobs = _jobs_for(group, data, outputs)
        inputs |= {f"{role}{number}": each for role, each in jobs.items()}
        for run in group:
            swept = _SWEPT_TOGETHER.get(task, {}).get(run.kind)
            variant = _values(group, swept).index(getattr(run.model, swept)) if swept else 0
            entries.append(_entry(run, number, variant) | {"order": runs.index(run)})
    entries.sort(key=lambda entry: entry.pop("order"))
    first = preparation.of(runs[0])
    module = (
        f"evaluate_{_EVALUATORS[task]}" if runs[0].kind or task == "align" else "evaluate_corpus"
    )
    params = {
        "runs": entries,
        "corpora": [source.listing.description() for source in first.sources],
    }
    evaluate = Job("evaluate", params, inputs, module, cost=costs.evaluation(first, len(runs)))
    report = Job(
        "report",
        params | {"task": task} | runs[0].experiment.report.as_dict(),
        inputs | {"evaluate": [evaluate]},
        context={"roots": [source.root for source in first.sources]},
        plugins=tuple(sorted({KINDS[run.kind].module for run in runs if run.kind})),
        cost=costs.report(first),
    )
    outputs.copies = [evaluate, report]
    return outputs


def _entry(run: Run, number: int, variant: int) -> dict[str, Any]:
    return {
        "model": run.name,
        "kind": run.kind,
        "swept": run.swept,
        "settings": run.model.as_dict() if run.model else {},
        "features": run.features.as_dict(),
        "paper": run.experiment.paper,
        "noise": run.experiment.noise,
        "jobs": number,
        "variant": variant,
    }


def _grouped(runs: list[Run]) -> Iterable[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        together = _SWEPT_TOGETHER.get(run.experiment.task, {}).get(run.kind)
        rest = {key: value for key, value in run.swept.items() if key != together}
        groups.setdefault(json.dumps([run.name, rest], sort_keys=True), []).append(run)
    return groups.values()


def _values(group: list[Run], setting: str) -> list[Any]:
    return sorted(
        {getattr(run.model, setting) for run in group}, key=lambda v: math.inf if v == "auto" else v
    )


def _only(settings: Any, cls: type) -> dict[str, Any]:
    return {each.name: getattr(settings, each.name) for each in fields(cls)}


def _jobs_for(group: list[Run], data: Data, outputs: Outputs) -> dict[str, list[Job]]:
    """The group's jobs by their role in evaluation."""
    run, task = group[0], group[0].experiment.task
    if task == "align":
        return {"aligned": data.corpora, "ingest": [data.sources[0].ingest]} | _link_alignments(
            data, outputs
        )
    front_end = _only(run.features, FrontEndSettings)
    features = data.features(front_end, "clean")
    heard = data.features(front_end, run.experiment.noise)
    for job in features + heard:
        outputs.link("features.zarr", job, "features.zarr")
    if not run.kind:
        return {"corpora": data.corpora}
    _link_alignments(data, outputs)
    if "articulators" in run.features.streams and not data.has_articulators:
        raise InputError("features.streams: none of the corpora has articulator files")
    together = _SWEPT_TOGETHER.get(task, {}).get(run.kind)
    name = _slug(run.name, {key: value for key, value in run.swept.items() if key != together})
    params = {
        "kind": run.kind,
        "model": run.model.as_dict(),
        "view": _only(run.features, ViewSettings),
    }
    if together:
        del params["model"][together]
        params["sweep"] = _values(group, together)
    training = {"split": [data.split], "features": features}
    testing = training | {"heard": heard}
    if (task, run.kind) == ("words", "minerva2"):
        trained = [Job("memory", {}, training, cost=costs.memory(data))]
        outputs.link("memory.zarr", trained[0], "memory.zarr")
        scores = _in_parts("echo", params, testing | {"memory": trained}, costs.scoring(run, data))
    else:
        trained = _training(run, data, params, training)
        for job in trained:
            outputs.link(f"models/{name}", job, "models")
        scores = _scoring(run, data, trained, testing)
    for job in scores:
        outputs.link(f"{name}.scores.zarr", job, "scores.zarr")
    return testing | {"trained": trained, "scores": scores}


def _training(
    run: Run, data: Data, params: dict[str, Any], inputs: dict[str, list[Job]]
) -> list[Job]:
    extras = {"plugins": (KINDS[run.kind].module,)}
    cost = costs.training(run, data)
    return _in_parts("train", params, inputs, cost, most=data.count_folds, **extras)


def _scoring(run: Run, data: Data, trained: list[Job], inputs: dict[str, list[Job]]) -> list[Job]:
    plugins = (KINDS[run.kind].module,)
    return _in_parts(
        "score", {}, inputs | {"trained": trained}, costs.scoring(run, data), plugins=plugins
    )


def _link_alignments(data: Data, outputs: Outputs) -> dict[str, list[Job]]:
    for job in data.alignments:
        outputs.link("alignment.zarr", job, "alignment.zarr")
        outputs.link("aligners", job, "aligners")
    return {}


def _in_parts(
    stage: str,
    params: dict[str, Any],
    inputs: dict[str, list[Job]],
    cost: costs.Cost,
    most: Callable[[], int] = lambda: costs.MAX_PARTS,
    **extras: Any,
) -> list[Job]:
    """One job, or several that share the work where it would take long."""
    parts = math.ceil(cost.seconds / costs.SECONDS_A_JOB)
    parts = min(parts, most()) if parts > 1 else 1
    share = costs.Cost(cost.seconds / parts, cost.megabytes)
    return [
        Job(stage, params | {"part": [i, parts]}, inputs, cost=share, **extras)
        for i in range(parts)
    ]


def _slug(name: str, swept: dict[str, Any]) -> str:
    parts = [f"{key.rpartition('.')[2]}-{value}" for key, value in sorted(swept.items())]
    return ".".join([name, *(re.sub(r"[^\w.+-]+", "_", part).strip("_")[:40] for part in parts)])[
        :150
    ]
