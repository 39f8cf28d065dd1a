"""The jobs that an experiment's runs need, and the results that they publish."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from phonotrace.errors import InputError
from phonotrace.features.settings import FrontEndSettings, ViewSettings
from phonotrace.plan import costs
from phonotrace.plan.code import outside_fingerprint
from phonotrace.plan.data import Data, Preparation, ReadCorpus, lexicon_of
from phonotrace.plan.defaults import settled_features
from phonotrace.plan.jobs import Job
from phonotrace.plan.names import as_file_name, file_key
from phonotrace.plan.schema import Run
from phonotrace.plan.unused import by_data, refuse_unused
from phonotrace.plan.vetting import vet_echo_columns
from phonotrace.settings import value_text

_SUFFIXES = {
    "words": "_words",
    "phone_classes": "_classes",
    "continuous": "_continuous",
    "align": "_align",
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
        taken = set(map(file_key, self.links))
        free = next(each for each in names if file_key(each) not in taken)
        self.links[free] = job, path
        return free


def plan_experiment(runs: list[Run], sources: ReadCorpus, job_seconds: float) -> Outputs:
    outputs, preparation = Outputs(), Preparation(sources, job_seconds)
    task = runs[0].experiment.task
    entries: list[dict[str, Any]] = []
    inputs: dict[str, list[Job]] = {}
    roots: list[list[str]] = []
    prepared = [(run, preparation.of(run)) for run in runs]
    refuse_unused(
        (run, by_data(run, aligns=bool(data.alignments), has_articulators=data.has_articulators))
        for run, data in prepared
    )
    for group in _grouped(runs):
        data = preparation.of(group[0])
        generations = 1 + len(group[0].experiment.train_on) * (task == "phone_classes")
        jobs: dict[str, list[Job]] = {}
        for generation in range(1, generations + 1):
            number = len(roots)
            stage = {"generation": generation} if generations > 1 else {}
            jobs = _jobs_for(group, data, outputs, stage, jobs.get("trained", []))
            inputs |= {f"{role}{number}": each for role, each in jobs.items()}
            roots.append([source.root for source in data.sources])
            for run in group:
                swept = run.shared_sweep
                variant = _values(group, swept).index(getattr(run.model, swept)) if swept else 0
                entries.append(
                    _entry(run, number, variant)
                    | {
                        "swept": run.swept | stage,
                        "corpora": data.descriptions,
                        "order": runs.index(run),
                    }
                )
    entries.sort(key=lambda entry: entry.pop("order"))
    first = preparation.of(runs[0])
    module = f"evaluate{_SUFFIXES[task]}" if runs[0].kind or task == "align" else "evaluate_corpus"
    params = {
        "runs": entries,
        "corpora": first.descriptions,
    }
    evaluate = Job("evaluate", params, inputs, module, cost=costs.evaluation(first, len(runs)))
    report = Job(
        "report",
        params | {"task": task} | runs[0].experiment.report.as_dict(),
        inputs | {"evaluate": [evaluate]},
        context={"roots": roots},
        plugins=tuple(sorted({run.traits.module for run in runs if run.kind})),
        cost=costs.report(first),
    )
    outputs.copies = [evaluate, report]
    return outputs


def _entry(run: Run, number: int, variant: int) -> dict[str, Any]:
    return {
        "model": run.name,
        "kind": run.kind,
        "settings": run.model.as_dict() if run.model else {},
        "features": settled_features(run).as_dict(),
        "paper": run.experiment.paper,
        "split": run.experiment.split.as_dict(),
        "noise": run.experiment.noise,
        "units": run.experiment.decoder.units,
        "jobs": number,
        "variant": variant,
    }


def _grouped(runs: list[Run]) -> Iterable[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        rest = {key: value for key, value in run.swept.items() if key != run.shared_sweep}
        groups.setdefault(json.dumps([run.name, rest], sort_keys=True), []).append(run)
    return groups.values()


def _values(group: list[Run], setting: str) -> list[Any]:
    return sorted(
        {getattr(run.model, setting) for run in group}, key=lambda v: math.inf if v == "auto" else v
    )


def _only(settings: Any, cls: type) -> dict[str, Any]:
    return {each.name: getattr(settings, each.name) for each in fields(cls)}


def _jobs_for(
    group: list[Run], data: Data, outputs: Outputs, generation: dict[str, int], earlier: list[Job]
) -> dict[str, list[Job]]:
    """The group's jobs by their role in evaluation. `earlier` trained the generation before."""
    run, task = group[0], group[0].experiment.task
    for job in data.alignments:
        outputs.link("alignment.zarr", job, "alignment.zarr")
        outputs.link("aligners", job, "aligners")
    if task == "align":
        return {"aligned": data.corpora[:1], "ingest": [data.sources[0].ingest]}
    front_end = _only(run.features, FrontEndSettings)
    features = data.features(front_end, "clean")
    heard = data.features(front_end, run.experiment.noise)
    for job in features + heard:
        outputs.link("features.zarr", job, "features.zarr")
    if not run.kind:
        return {"corpora": data.corpora}
    if "articulators" in run.features.streams and not data.has_articulators:
        raise InputError("features.streams: none of the corpora has articulator files")
    together = run.shared_sweep
    name = slug(
        run.name, {key: value for key, value in run.swept.items() if key != together} | generation
    )
    params = _model_params(run)
    if together:
        del params["model"][together]
        params["sweep"] = _values(group, together)
    training = {"split": [data.split], "features": features}
    testing, tested = training | {"heard": heard}, {"test_streams": run.features.test_streams}
    if task == "words" and run.traits.word_stages == "memory, echo":
        if (run.model.weights or run.model.echo_of) and data.division:
            stored = sorted({i for fold in data.division.folds for i in fold.train})
            vet_echo_columns(run, [data.utterances[i] for i in stored])
        trained = [Job("memory", {}, training, cost=costs.memory(data))]
        outputs.link("memory.zarr", trained[0], "memory.zarr")
        scores = _in_parts(
            "echo",
            params | tested,
            testing | {"memory": trained},
            costs.scoring(run, data),
            data.job_seconds,
        )
    elif run.traits.word_stages == "train and score":
        trained = scores = _in_parts(
            "train",
            params | tested | {"source": outside_fingerprint(run.kind)},
            testing,
            costs.training(run, data),
            data.job_seconds,
            most=data.extent.folds,
            module="outside_words",
            plugins=(run.traits.module,),
            context={"directory": str(Path.cwd())},
        )
    else:
        plugins, suffix = (run.traits.module,), _SUFFIXES[task]
        inputs = training | ({"earlier": earlier} if earlier and run.traits.incremental else {})
        trained = _in_parts(
            "train",
            params | generation,
            inputs,
            costs.training(run, data),
            data.job_seconds,
            most=data.extent.folds,
            module=f"train{suffix}",
            plugins=plugins,
        )
        for job in trained:
            outputs.link(f"models/{name}", job, "models")
        tested |= {key: params[key] for key in ("adapts", "classes", "decoder") if key in params}
        scores = _in_parts(
            "score",
            tested,
            testing | {"trained": trained},
            costs.scoring(run, data),
            data.job_seconds,
            module=f"score{suffix}",
            plugins=plugins,
        )
    for job in scores:
        outputs.link(f"{name}.scores.zarr", job, "scores.zarr")
    return testing | {"trained": trained, "scores": scores}


def _model_params(run: Run) -> dict[str, Any]:
    experiment, model = run.experiment, run.model.as_dict()
    if model.get("adapt") == "auto":
        model["adapt"] = run.features.normalize == "speaker" and experiment.task != "phone_classes"
    params = {
        "kind": run.kind,
        "model": model,
        "view": _only(settled_features(run), ViewSettings),
        "adapts": model.get("adapt", False),
    }
    if run.traits.reads_channels and (
        run.features.context > 1 or run.features.position or run.features.streams[0] != "audio"
    ):
        raise InputError(
            f"features: `{run.kind}` has its own context, and takes audio first; remove `context` "
            "and `position`, and begin `streams` with audio"
        )
    if max(model.get("top_sees") or [0]) > len(model.get("levels", ())):
        raise InputError(
            f"models.{run.name}.top_sees: the tree has only {len(model['levels'])} levels"
        )
    if experiment.task == "phone_classes":
        params |= {"classes": experiment.classes, "seed": experiment.seed}
    elif experiment.task == "continuous":
        params |= {"decoder": experiment.decoder.as_dict(), "seed": experiment.seed}
    if run.takes_lexicon:
        params["lexicon"] = lexicon_of(experiment)
    return params


def _in_parts(
    stage: str,
    params: dict[str, Any],
    inputs: dict[str, list[Job]],
    cost: costs.Cost,
    job_seconds: float,
    most: int = costs.MAX_PARTS,
    **extras: Any,
) -> list[Job]:
    """One job, or several that share the work where it would take long."""
    parts = max(min(math.ceil(cost.seconds / job_seconds), most), 1)
    share = costs.Cost(cost.seconds / parts, cost.megabytes)
    return [
        Job(stage, params | {"part": [i, parts]}, inputs, cost=share, **extras)
        for i in range(parts)
    ]


def slug(name: str, swept: dict[str, Any]) -> str:
    parts = [f"{key.rpartition('.')[2]}-{value_text(swept[key])}" for key in sorted(swept)]
    slug = ".".join([name, *(as_file_name(part, ".+-")[:40] for part in parts)])
    # A file name's limit is in bytes, and some scripts take three for a letter.
    return slug.encode()[:200].decode(errors="ignore")
