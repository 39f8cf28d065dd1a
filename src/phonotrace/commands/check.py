"""`phonotrace check`: what the corpora hold, and everything that would stop a run."""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator

from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.words import choose_language, note_on_unknown
from phonotrace.corpora import splits
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import Listing, list_corpus, stop_on_failures
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance, lacks_times
from phonotrace.errors import InputError
from phonotrace.plan.config import load_config
from phonotrace.plan.data import lexicon_of, needed_tiers, needs_cutting
from phonotrace.plan.digests import file_digest
from phonotrace.plan.schema import ExperimentSettings

_LISTED = 30


def check(options: Namespace) -> int:
    listings: dict[str, Listing] = {}
    failed = False
    for name, runs in load_config(options.configfile).experiments.items():
        print(f"== {name}: {len(runs)} runs")
        said: set[str] = set()
        for experiment in {
            json.dumps(run.experiment.as_dict()): run.experiment for run in runs
        }.values():
            try:
                for line in _lines(experiment, listings, options.thorough):
                    if line not in said:
                        said.add(line)
                        print(line)
            except InputError as error:
                print(f"error: {error}", file=sys.stderr)
                failed = True
                break
    print("There are problems to mend." if failed else "Nothing here would stop a run.")
    return int(failed)


def _lines(
    experiment: ExperimentSettings, listings: dict[str, Listing], thorough: bool
) -> Iterator[str]:
    for settings in (experiment.corpus, *experiment.train_on, *experiment.test_on):
        if (key := json.dumps(settings.as_dict())) not in listings:
            listings[key], notes = _inspected(settings, thorough)
            yield from _description(listings[key])
            yield from (f"  note: {note}" for note in notes)
        listing = listings[key]
        stop_on_failures(listing.utterances, listing.name, settings.on_error)
        usable = [each for each in listing.utterances if each.ok]
        if experiment.task != "words" or needs_cutting(usable):
            texts = [
                each.transcript
                for each in usable
                if experiment.task == "align" or lacks_times(each, needed_tiers(experiment))
            ]
            lexicon = choose_language(Lexicon(lexicon_of(experiment)), texts)
            yield from (
                f"  note: {note}"
                for note in note_on_unknown(texts, lexicon, experiment.aligner.unknown)
            )
        if settings is experiment.corpus and experiment.task != "align":
            yield from _split(usable, experiment)


def _inspected(settings: CorpusSettings, thorough: bool) -> tuple[Listing, list[str]]:
    listing = list_corpus(settings)
    inspection = Inspection(listing.utterances, listing.root)
    inspection.read_headers()
    inspection.read_tracks(settings.sensors)
    several = [path for path, each in inspection.recordings.items() if each.channels > 1]
    inspection.decode(
        list(inspection.recordings)
        if thorough
        else sorted({*inspection.sample(), *several[:_LISTED]})
    )
    # Only recordings of the same length can be copies.
    lengths = Counter(each.samples for each in inspection.recordings.values())
    for path, recording in inspection.recordings.items():
        digest = file_digest(path) if lengths[recording.samples] > 1 else path
        for each in inspection.by_path[path]:
            each.digest = digest
    return listing, inspection.notes()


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
    if labels := [each.label for each in usable if each.label]:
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


def _split(usable: list[Utterance], experiment: ExperimentSettings) -> Iterator[str]:
    settings = splits.resolved(experiment.split, usable)
    splits.mark(usable, settings, experiment.seed)
    folds = splits.make_folds(usable, settings, experiment.seed)
    notes = splits.notes_on(usable, folds, splits.remove_leaks(usable, folds))
    yield (
        f"  {len(folds)} folds, which test {sum(len(fold.test) for fold in folds)} utterances; "
        f"the first trains on {len(folds[0].train)}"
    )
    yield from (f"  note: {note}" for note in notes)


def _counts(values: Iterable[str]) -> str:
    counts = sorted(Counter(values).items())
    return ", ".join(f"{value} ({count})" for value, count in counts[:_LISTED]) + ", …" * (
        len(counts) > _LISTED
    )
