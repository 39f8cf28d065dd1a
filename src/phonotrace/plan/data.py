"""The jobs that prepare an experiment's data: ingest, alignment, the split and features."""

import json
from dataclasses import dataclass, field
from typing import Any

from phonotrace.corpora import splits
from phonotrace.corpora.utterance import column
from phonotrace.errors import InputError
from phonotrace.plan import costs
from phonotrace.plan.config import Run
from phonotrace.plan.jobs import Job
from phonotrace.plan.schema import ExperimentSettings
from phonotrace.plan.sources import Source, Sources


@dataclass
class Data:
    experiment: ExperimentSettings
    # The experiment's own corpus, then those of `train_on`, then those of `test_on`.
    sources: list[Source]
    # For each source, the job whose utterances have the labels that the task needs.
    corpora: list[Job] = field(default_factory=list)
    alignments: list[Job] = field(default_factory=list)

    @property
    def frames(self) -> float:
        return sum(source.frames for source in self.sources)

    @property
    def has_articulators(self) -> bool:
        return any(
            each.articulators for source in self.sources for each in source.listing.utterances
        )

    @property
    def split(self) -> Job:
        experiment = self.experiment
        roles = (
            ["split"] + ["train"] * len(experiment.train_on) + ["test"] * len(experiment.test_on)
        )
        params = {"split": experiment.split.as_dict(), "seed": experiment.seed, "roles": roles}
        return Job("split", params, {"corpora": self.corpora})

    def count_folds(self) -> int:
        """How many folds there will be, as far as can be told before the audio is checked."""
        usable = [each for each in self.sources[0].listing.utterances if each.ok]
        split = splits.resolved(self.experiment.split, usable)
        held_out = split.hold_out or split.by
        return split.folds or (len(set(column(usable, held_out))) if held_out else 1)

    def features(self, front_end: dict[str, Any], noise: float | str) -> list[Job]:
        params: dict[str, Any] = {"front_end": front_end}
        if noise != "clean":
            params |= {"noise": noise, "seed": self.experiment.seed}
        # Corpora that meet in one model must share the lowest of their rates.
        rates = (
            []
            if front_end["sample_rate"] or len(self.sources) == 1
            else [s.ingest for s in self.sources]
        )
        jobs = []
        for source, labelled in zip(self.sources, self.corpora, strict=True):
            if source.listing.settings.format == "table":
                if noise != "clean":
                    raise InputError("noise: a table of features has no audio to add it to")
                jobs.append(Job("features", {}, {"corpus": [source.ingest]}, "table_features"))
                continue
            tokens = labelled if labelled.stage == "cut" else source.ingest
            inputs = {"corpus": [tokens], "ingest": [source.ingest], "rates": rates}
            context = {"root": source.root}
            jobs.append(
                Job("features", params, inputs, context=context, cost=costs.features(source))
            )
        return jobs


class Preparation:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._prepared: dict[str, Data] = {}

    def of(self, run: Run) -> Data:
        key = json.dumps(run.experiment.as_dict(), sort_keys=True)
        if key not in self._prepared:
            self._prepared[key] = self._prepare(run.experiment)
        return self._prepared[key]

    def _prepare(self, experiment: ExperimentSettings) -> Data:
        corpora = (experiment.corpus, *experiment.train_on, *experiment.test_on)
        data = Data(experiment, [self._sources(corpus) for corpus in corpora])
        data.corpora = [source.ingest for source in data.sources]
        return data
