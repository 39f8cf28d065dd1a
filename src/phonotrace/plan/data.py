"""The jobs that prepare an experiment's data: ingest, alignment, the split and features."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from phonotrace.alignment.lexicon import Lexicon, phones_as_text
from phonotrace.corpora import splits
from phonotrace.corpora.division import Division, divide
from phonotrace.corpora.settings import CorpusSettings, TrainSettings
from phonotrace.corpora.utterance import Utterance, column, lacks_times
from phonotrace.errors import InputError
from phonotrace.plan import costs
from phonotrace.plan.digests import file_digest
from phonotrace.plan.jobs import Job, digest_of
from phonotrace.plan.schema import ExperimentSettings, Run
from phonotrace.plan.sources import Source
from phonotrace.plan.vetting import vet_corpora
from phonotrace.resources import locate

ReadCorpus = Callable[[CorpusSettings], Source]
# Stands for a recording's length until its header has been read.
_UNKNOWN_SECONDS = 1e6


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

    @cached_property
    def has_articulators(self) -> bool:
        return any(
            each.articulators for source in self.sources for each in source.listing.utterances
        )

    @cached_property
    def names(self) -> list[str]:
        """What outputs call the corpora. One whose name is taken is numbered."""
        names: list[str] = []
        for source in self.sources:
            taken = {name.casefold() for name in names}
            stem = source.listing.name
            offers = (stem if n == 1 else f"{stem}.{n}" for n in count(1))
            names.append(next(name for name in offers if name.casefold() not in taken))
        return names

    @property
    def descriptions(self) -> list[dict[str, object]]:
        return [
            source.listing.description() | {"name": name, "role": role}
            for source, name, role in zip(
                self.sources, self.names, self.experiment.roles, strict=True
            )
        ]

    @cached_property
    def utterances(self) -> list[Utterance]:
        """Copies of the usable utterances of all the corpora, for the split to mark."""
        return [
            replace(
                each, corpus=number, held_out_in=None, duration=each.duration or _UNKNOWN_SECONDS
            )
            for number, source in enumerate(self.sources)
            for each in source.usable
        ]

    def divided(self) -> Division:
        """The folds, as far as they can be told before alignment and cutting."""
        experiment = self.experiment
        split = experiment.split
        if experiment.task == "words" and needs_cutting(self.sources[0].usable):
            # Thinning goes by words, which are not known yet.
            include = (split.train or TrainSettings()).include or {}
            include = {name: values for name, values in include.items() if name.lower() != "label"}
            split = replace(split, test_tokens=None, train=TrainSettings(include=include))
        return divide(self.utterances, experiment.roles, self.names, split, experiment.seed)

    @cached_property
    def division(self) -> Division | None:
        """None if the split fails. Its own job says why, after any faults in the corpus."""
        if self.experiment.task != "align" and self.sources[0].usable:
            with suppress(InputError):
                return self.divided()
        return None

    def barred_for(self, corpus: int) -> dict[str, str]:
        """By id, what a corpus's utterances are kept from some fold's training for."""
        if not (self.experiment.split.hold_out or len(self.sources) > 1) or not self.division:
            return {}
        barred = ((self.utterances[i], reason) for i, reason in self.division.barred_for.items())
        return {each.id: reason for each, reason in barred if each.corpus == corpus}

    @property
    def split(self) -> Job:
        experiment = self.experiment
        params = {
            "split": experiment.split.as_dict(),
            "seed": experiment.seed,
            "roles": experiment.roles,
            "names": self.names,
            "distinct": experiment.distinct,
            "words": experiment.task == "words",
        }
        params["tests_unaligned"] = (
            experiment.task == "continuous" and experiment.decoder.units == "words"
        )
        return Job("split", params, {"corpora": self.corpora})

    @cached_property
    def extent(self) -> Extent:
        """As far as can be told before the audio is checked."""
        usable = self.sources[0].usable
        split = splits.resolved(self.experiment.split, usable)
        total = max(len(usable), 1)
        held_out = split.hold_out or split.by
        folds = split.folds or (len(set(column(usable, held_out))) if held_out else 1)
        trained = tested = total
        if split.given or split.test:
            # A mistake in the split is for its own job to report, after those in the corpus.
            with suppress(InputError):
                names = splits.assign(usable, split, 0)
                trained, tested = names.count(splits.TRAIN_ONLY), names.count("test")
        own, *others = (source.frames for source in self.sources)
        later = len(self.experiment.train_on)
        return Extent(
            max(folds, 1),
            own * trained / total + sum(others[:later]),
            own * min(tested, split.test_tokens or tested) / total + sum(others[later:]),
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
            if source.listing.settings.traits.is_table:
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
    def __init__(self, sources: ReadCorpus, job_seconds: float) -> None:
        self._sources, self._job_seconds = sources, job_seconds
        self._prepared: dict[str, Data] = {}

    def of(self, run: Run) -> Data:
        key = json.dumps(run.experiment.as_dict(), sort_keys=True)
        if key not in self._prepared:
            self._prepared[key] = self._prepare(run.experiment)
        return self._prepared[key]

    def _prepare(self, experiment: ExperimentSettings) -> Data:
        sources = [self._sources(corpus) for corpus in experiment.corpora]
        data = Data(experiment, sources, self._job_seconds)
        vet_corpora(experiment, dict(zip(data.names, sources, strict=True)))
        for number, source in enumerate(sources):
            labelled = source.ingest
            usable = source.usable
            if experiment.task != "words" and source.listing.settings.traits.is_table:
                raise InputError(f"`task: {experiment.task}` needs audio, not a table of features")
            cutting = experiment.task == "words" and needs_cutting(usable)
            needed = needed_tiers(experiment) if cutting or experiment.task != "words" else []
            if experiment.task == "align" or any(lacks_times(each, needed) for each in usable):
                labelled = _alignment(data, number, needed)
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


def read_lexicon(experiment: ExperimentSettings) -> Lexicon:
    if not experiment.lexicon:
        return Lexicon()
    return Lexicon.read(locate(experiment.lexicon), experiment.corpus.encoding)


def lexicon_of(experiment: ExperimentSettings) -> dict[str, Any]:
    """The user's pronunciations by word."""
    return read_lexicon(experiment).entries


def _alignment(data: Data, corpus: int, needed: list[str]) -> Job:
    experiment = data.experiment
    source = data.sources[corpus]
    usable = source.usable
    settings = experiment.aligner
    phones_suffice = experiment.task == "align"
    if usable and not any(
        each.transcript or (phones_suffice and phones_as_text([p.label for p in each.phones]))
        for each in usable
    ):
        raise InputError(
            f"{source.listing.name} has no text to align; for phones alone, use `task: "
            f"phone_classes` or `decoder: {{units: phones}}`"
        )
    lexicon = read_lexicon(experiment)
    saved = locate(settings.model).absolute() if settings.model else None
    if not saved:
        # A mistyped phone is reported before any work.
        lexicon.has_other_phone_set()
    if saved and not (saved / "zarr.json").is_file():
        raise InputError(
            f"aligner.model: {saved} is not a saved aligner; give a folder ending in .zarr"
        )
    barred_for = data.barred_for(corpus)
    keeps_times = experiment.task != "align" and not all(
        lacks_times(each, needed) for each in usable
    )
    params = {
        "method": settings.method,
        "unknown": settings.unknown,
        "phones_suffice": phones_suffice,
        "lexicon": digest_of([lexicon.entries, lexicon.probabilities]),
        "stress": settings.stress and experiment.task == "align",
        "model": saved and digest_of([file_digest(each) for each in sorted(saved.rglob("*"))]),
        "keep": needed if keeps_times else None,
        "split": [experiment.split.as_dict(), experiment.seed]
        if corpus == 0 and experiment.task != "align"
        else None,
        "barred_for": digest_of(barred_for),
    }
    context: dict[str, Any] = {
        "root": source.root,
        "lexicon": {
            "entries": lexicon.entries,
            "probabilities": lexicon.probabilities,
            "first_foreign": lexicon.first_foreign,
        },
        "model": saved and str(saved),
    }
    context["barred_for"] = barred_for
    return Job(
        "align", params, {"corpus": [source.ingest]}, context=context, cost=costs.alignment(source)
    )
