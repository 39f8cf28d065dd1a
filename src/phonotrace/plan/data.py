"""The jobs that prepare an experiment's data: ingest, alignment, the split and features."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from phonotrace.alignment.lexicon import Lexicon
from phonotrace.corpora import splits
from phonotrace.corpora.utterance import Utterance, column, lacks_times
from phonotrace.errors import InputError
from phonotrace.plan import costs
from phonotrace.plan.config import Run
from phonotrace.plan.digests import file_digest
from phonotrace.plan.jobs import Job, digest_of
from phonotrace.plan.schema import ExperimentSettings
from phonotrace.plan.sources import Source, Sources
from phonotrace.resources import locate


class Extent(NamedTuple):
    folds: int
    trained: float  # frames in a fold's training
    tested: float  # frames, over all the folds


@dataclass
class Data:
    experiment: ExperimentSettings
    # The experiment's own corpus, then those of `train_on`, then those of `test_on`.
    sources: list[Source]
    job_seconds: float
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
        params["tests_unaligned"] = (
            experiment.task == "continuous" and experiment.decoder.units == "words"
        )
        return Job("split", params, {"corpora": self.corpora})

    @cached_property
    def extent(self) -> Extent:
        """As far as can be told before the audio is checked."""
        usable = [each for each in self.sources[0].listing.utterances if each.ok]
        split, count = splits.resolved(self.experiment.split, usable), max(len(usable), 1)
        held_out = split.hold_out or split.by
        folds = split.folds or (len(set(column(usable, held_out))) if held_out else 1)
        trained = tested = count
        if split.given or split.test:
            # A mistake in the split is for its own job to report, after those in the corpus.
            with suppress(InputError):
                names = splits.assign(usable, split, 0)
                trained, tested = names.count(splits.TRAIN_ONLY), names.count("test")
        own, *others = (source.frames for source in self.sources)
        later = len(self.experiment.train_on)
        return Extent(
            max(folds, 1),
            own * trained / count + sum(others[:later]),
            own * min(tested, split.test_tokens or tested) / count + sum(others[later:]),
        )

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
    def __init__(self, sources: Sources, job_seconds: float) -> None:
        self._sources, self._job_seconds = sources, job_seconds
        self._prepared: dict[str, Data] = {}

    def of(self, run: Run) -> Data:
        key = json.dumps(run.experiment.as_dict(), sort_keys=True)
        if key not in self._prepared:
            self._prepared[key] = self._prepare(run.experiment)
        return self._prepared[key]

    def _prepare(self, experiment: ExperimentSettings) -> Data:
        corpora = (experiment.corpus, *experiment.train_on, *experiment.test_on)
        data = Data(experiment, [self._sources(corpus) for corpus in corpora], self._job_seconds)
        for source in data.sources:
            labelled, usable = (
                source.ingest,
                [each for each in source.listing.utterances if each.ok],
            )
            if experiment.task != "words" and source.listing.settings.format == "table":
                raise InputError(f"`task: {experiment.task}` needs audio, not a table of features")
            cutting = experiment.task == "words" and needs_cutting(usable)
            needed = needed_tiers(experiment) if cutting or experiment.task != "words" else []
            if experiment.task == "align" or any(lacks_times(each, needed) for each in usable):
                labelled = _alignment(experiment, source, needed, split=source is data.sources[0])
                data.alignments.append(labelled)
            if cutting:
                selection = {
                    key: getattr(source.listing.settings, key) for key in ("include", "exclude")
                }
                labelled = Job("cut", selection, {"corpus": [labelled]})
            data.corpora.append(labelled)
        return data


def needs_cutting(utterances: list[Utterance]) -> bool:
    """Whether these are sentences, from which `task: words` has to cut its tokens."""
    return any(
        not each.label and (len(each.text.split()) != 1 or each.words) for each in utterances
    )


def needed_tiers(experiment: ExperimentSettings) -> list[str]:
    if experiment.task == "continuous" and experiment.decoder.units == "words":
        return ["words", "phones"]
    return ["words"] if experiment.task == "words" else ["phones"]


def lexicon_of(experiment: ExperimentSettings) -> dict[str, Any]:
    return Lexicon.read(locate(experiment.lexicon)).entries if experiment.lexicon else {}


def _alignment(
    experiment: ExperimentSettings, source: Source, needed: list[str], *, split: bool
) -> Job:
    usable, settings = [each for each in source.listing.utterances if each.ok], experiment.aligner
    if usable and not any(each.transcript for each in usable):
        raise InputError(
            f"{source.listing.name} has no text to align; for phones alone, use `task: "
            f"phone_classes` or `decoder: {{units: phones}}`"
        )
    lexicon, saved = (
        lexicon_of(experiment),
        locate(settings.model).absolute() if settings.model else None,
    )
    if saved and not (saved / "zarr.json").is_file():
        raise InputError(
            f"aligner.model: {saved} is not a saved aligner; give a folder ending in .zarr"
        )
    keeps_times = experiment.task != "align" and not all(
        lacks_times(each, needed) for each in usable
    )
    params = {
        "method": settings.method,
        "unknown": settings.unknown,
        "lexicon": digest_of(lexicon),
        "model": saved and digest_of([file_digest(each) for each in sorted(saved.rglob("*"))]),
        "keep": needed if keeps_times else None,
        "split": [experiment.split.as_dict(), experiment.seed]
        if split and experiment.task != "align"
        else None,
    }
    context = {"root": source.root, "lexicon": lexicon, "model": saved and str(saved)}
    return Job(
        "align", params, {"corpus": [source.ingest]}, context=context, cost=costs.alignment(source)
    )
