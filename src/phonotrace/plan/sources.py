"""Corpora as ingest jobs, keyed by everything that is read from them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonotrace.corpora.listing import Listing, list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance, to_records
from phonotrace.plan.digests import Digests
from phonotrace.plan.jobs import CACHE, Cost, Job, digest_of

_SIZED_FILES = 50
_INGEST_KEYS = ("on_error", "sensors", "sensor_gap", "sensor_cutoff", "columns", "encoding")


@dataclass
class Source:
    listing: Listing
    ingest: Job
    frames: float  # an estimate, at 100 a second

    @property
    def usable(self) -> list[Utterance]:
        return [each for each in self.listing.utterances if each.ok]

    @property
    def root(self) -> str:
        return str(self.listing.root.absolute())


class Sources:
    """Reads each corpus once, however many experiments name it."""

    def __init__(self) -> None:
        self._read: dict[str, Source] = {}

    def __call__(self, settings: CorpusSettings) -> Source:
        key = json.dumps(settings.as_dict(), sort_keys=True)
        if key not in self._read:
            self._read[key] = _source(list_corpus(settings))
        return self._read[key]


def unkeyed_source(listing: Listing) -> Source:
    """A source for a plan that will not be run, so that its files need not be read through."""
    params = {"corpus": listing.settings.as_dict()}
    return Source(listing, Job("ingest", params), _estimate_frames(listing))


def _source(listing: Listing) -> Source:
    digests = Digests(CACHE, listing.root)
    usable = [each for each in listing.utterances if each.ok]
    paths = {path for each in usable for path in (each.path, each.articulators) if path}
    files = {path: digests.of(path) for path in paths}
    digests.save()
    for each in usable:
        each.digest = files.get(each.path, "")
    records, frames = to_records(listing.utterances), _estimate_frames(listing)
    params = {key: getattr(listing.settings, key) for key in _INGEST_KEYS}
    tiers = {path: [tier.as_record() for tier in own] for path, own in listing.tiers.items()}
    contents = digest_of([records, files, tiers, listing.notes])
    params |= {"corpus": listing.description(), "contents": contents}
    context: dict[str, Any] = {
        "root": str(listing.root.absolute()),
        "utterances": records,
        "files": files,
    }
    context |= {"tiers": tiers, "notes": listing.notes}
    return Source(listing, Job("ingest", params, context=context, cost=Cost(frames / 4e5)), frames)


def _estimate_frames(listing: Listing) -> float:
    usable = [each for each in listing.utterances if each.ok]
    sample = usable[:: max(len(usable) // _SIZED_FILES, 1)]
    seconds = [_utterance_seconds(each, listing) for each in sample]
    return 100 * len(usable) * sum(seconds) / max(len(sample), 1)


def _utterance_seconds(utterance: Utterance, listing: Listing) -> float:
    if columns := listing.settings.columns:
        return 0.01 * len(utterance.values) / len(columns)
    if utterance.end:
        return utterance.end - (utterance.start or 0)
    return _seconds(listing.root / utterance.path)


def _seconds(path: Path) -> float:
    """From the file's size, at rates that err toward longer."""
    bytes_a_second = 4000 if path.suffix.lower() in (".mp3", ".ogg", ".opus") else 16_000
    return path.stat().st_size / bytes_a_second if path.is_file() else 0.0
