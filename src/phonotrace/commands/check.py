"""`phonotrace check`: what the corpora hold, and everything that would stop a run."""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from phonotrace.alignment.words import choose_language, note_on_unknown
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import Listing, list_corpus, stop_on_failures
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.spelling import check_labels
from phonotrace.corpora.utterance import Utterance, lacks_times
from phonotrace.errors import InputError
from phonotrace.models.kinds import OUTSIDE
from phonotrace.plan.config import load_config
from phonotrace.plan.data import Data, Preparation, needed_tiers, needs_cutting, read_lexicon
from phonotrace.plan.digests import file_digest
from phonotrace.plan.graph import plan_experiment
from phonotrace.plan.schema import Run
from phonotrace.plan.sources import Source, unkeyed_source

_LISTED = 30
_LONGEST_PHRASE = 3
_TRIAL_TOKENS = 60
_TRIAL_FRAMES = 20
_TRIAL_WIDTH = 39


def check(options: Namespace) -> int:
    failed = False
    config = load_config(options.configfile)
    sources = _Sources(options.thorough)
    for name, runs in config.experiments.items():
        print(f"== {name}: {len(runs)} runs")
        said: set[str] = set()
        try:
            for line in _lines(runs, sources, config.running.job_seconds):
                if line not in said:
                    said.add(line)
                    print(line)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            failed = True
    print("There are problems to mend." if failed else "Nothing here would stop a run.")
    return int(failed)


class _Sources:
    """Inspects and describes each corpus once, and writes nothing."""

    def __init__(self, thorough: bool) -> None:
        self._thorough = thorough
        self._read: dict[str, Source] = {}

    def __call__(self, settings: CorpusSettings) -> Source:
        if (key := json.dumps(settings.as_dict())) not in self._read:
            listing, notes = _inspected(settings, self._thorough)
            print(*_description(listing), *map(_note, notes), sep="\n")
            self._read[key] = unkeyed_source(listing)
        listing = self._read[key].listing
        stop_on_failures(listing.utterances, listing.name, settings.on_error)
        return self._read[key]


def _lines(runs: list[Run], sources: _Sources, job_seconds: float) -> Iterator[str]:
    preparation = Preparation(sources, job_seconds)
    digest_of = cache(file_digest)
    for data in {id(data): data for data in map(preparation.of, runs)}.values():
        yield from map(_note, _unknown_words(data))
        if data.experiment.task != "align":
            _mark_copies(data, digest_of)
            yield from _split(data)
    # Planning, as a run does it, finds whatever else the settings and corpora cannot do together.
    plan_experiment(runs, sources, job_seconds)
    for run in runs:
        if run.traits is OUTSIDE:
            yield from map(_note, _try_model(run, preparation.of(run)))


def _try_model(run: Run, data: Data) -> Iterator[str]:
    """Run a user's own model on a few random tokens, to see that it has the right interface."""
    import numpy as np

    from phonotrace.models.outside.model import OutsideError, OutsideModel

    model = OutsideModel(**vars(run.model), calibrate=None)
    model.new_classifier()
    # Two classes are a case of their own, and some models can do no other.
    is_binary = len({each.label for each in data.utterances if each.ok}) == 2
    labels = np.resize(["a", "b"] if is_binary else ["a", "b", "c"], _TRIAL_TOKENS)
    lengths = np.full(_TRIAL_TOKENS, _TRIAL_FRAMES)
    width = len(run.experiment.corpus.columns or ()) or _TRIAL_WIDTH
    frames = np.random.default_rng(0).standard_normal((lengths.sum(), width))
    try:
        model.fit(frames, labels, lengths).class_scores(frames, lengths)
    except OutsideError as error:
        # It may need something of real data, so this does not show that a run would stop.
        yield f"On random frames, {error}."


def _unknown_words(data: Data) -> Iterator[str]:
    experiment = data.experiment
    for source in data.sources:
        if experiment.task != "words" or needs_cutting(source.usable):
            texts = [
                each.transcript
                for each in source.usable
                if experiment.task == "align" or lacks_times(each, needed_tiers(experiment))
            ]
            lexicon = choose_language(read_lexicon(experiment), texts)
            yield from note_on_unknown(texts, lexicon, experiment.aligner.unknown)


def _note(text: str) -> str:
    return f"  note: {text}"


def _inspected(settings: CorpusSettings, thorough: bool) -> tuple[Listing, list[str]]:
    listing = list_corpus(settings)
    inspection = Inspection(listing.utterances, listing.root)
    inspection.read_headers()
    inspection.read_tracks(settings.sensors, settings.encoding)
    several = [path for path, each in inspection.recordings.items() if each.channels > 1]
    inspection.decode(
        list(inspection.recordings)
        if thorough
        else sorted({*inspection.sample(), *several[:_LISTED]})
    )
    return listing, listing.notes + inspection.notes()


def _mark_copies(data: Data, digest_of: Callable[[Path], str]) -> None:
    """Give the utterances digests. Only recordings of the same length need reading for that."""
    recordings: dict[float, dict[Path, list[Utterance]]] = {}
    for each in filter(lambda each: each.path, data.utterances):
        path = data.sources[each.corpus].listing.root / each.path
        recordings.setdefault(each.duration, {}).setdefault(path, []).append(each)
    for alike in recordings.values():
        for path, utterances in alike.items():
            digest = digest_of(path) if len(alike) > 1 else str(path)
            for each in utterances:
                each.digest = digest


def _description(listing: Listing) -> Iterator[str]:
    usable = [each for each in listing.utterances if each.ok]
    yield (
        f"{listing.name}: {len(listing.utterances)} inputs: "
        f"{_counts(each.status for each in listing.utterances)}"
    )
    yield (
        f"  {len({each.speaker for each in usable})} speakers: "
        f"{_counts(each.speaker for each in usable)}"
    )
    labels = [each.label for each in usable if each.label]
    if labels and not _are_sentences(usable):
        yield f"  {len(set(labels))} labels: {_counts(labels)}"
    if seconds := sorted(each.seconds for each in usable if each.path):
        yield (
            f"  {sum(seconds) / 60:.1f} minutes; shortest {seconds[0]:.2f} s, median "
            f"{seconds[len(seconds) // 2]:.2f} s, longest {seconds[-1]:.2f} s"
        )
        yield f"  rates: {_counts(f'{each.rate} Hz' for each in usable)}"
    if listing.settings.on_error == "skip":
        yield from [
            f"  skipped: {each.reason}" for each in listing.utterances if each.status == "failed"
        ][:_LISTED]


def _are_sentences(utterances: list[Utterance]) -> bool:
    """Whether their text is running speech, in which a one-word turn is no label either."""
    longest = max(len(each.text.split()) for each in utterances)
    labels = [each.label for each in utterances]
    recur = all(labels) and 2 * len(set(labels)) <= len(labels)
    return longest > (_LONGEST_PHRASE if recur else 1)


def _split(data: Data) -> Iterator[str]:
    division = data.divided()
    folds = division.folds
    yield (
        f"  {len(folds)} folds, which test {sum(len(fold.test) for fold in folds)} utterances; "
        f"the first trains on {len(folds[0].train)}"
    )
    yield from map(_note, division.notes)
    if data.experiment.task == "words":
        yield from map(_note, check_labels(data.utterances, data.experiment.distinct))


def _counts(values: Iterable[str]) -> str:
    counts = sorted(Counter(values).items())
    return ", ".join(f"{value} ({count})" for value, count in counts[:_LISTED]) + ", …" * (
        len(counts) > _LISTED
    )
