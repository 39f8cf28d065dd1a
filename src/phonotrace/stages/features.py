"""Audio, and any articulator tracks, to frames."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import listening, store
from phonotrace.corpora.tracks import read_track
from phonotrace.corpora.utterance import Utterance, load_utterances
from phonotrace.features import clock, extraction
from phonotrace.features.frontend import FrontEnd
from phonotrace.stages.feature_store import FeatureWriter, require_unchanged
from phonotrace.stages.work import Work, read_json

_HIGHEST_DEFAULT_RATE = 16_000


def run(work: Work) -> None:
    utterances = [each for each in load_utterances(work.input("corpus")) if each.ok]
    others = [
        each for folder in work.inputs["rates"] for each in load_utterances(folder) if each.ok
    ]
    front_end = FrontEnd(**work.params["front_end"])
    front_end.sample_rate = front_end.sample_rate or min(
        _HIGHEST_DEFAULT_RATE, *(each.rate for each in utterances + others)
    )
    segments = listening.segments_of(utterances, work.context["root"])
    firsts, lengths = extraction.frame_spans(segments, front_end.hop)
    corpus = read_json(work.input("ingest") / "corpus.json")

    change = None
    if (snr := work.params.get("noise")) is not None:
        change = partial(listening.with_seeded_noise, snr=snr, seed=work.params.get("seed", 0))

    def extract(work: Work, batch: extraction.Batch) -> np.ndarray:
        return listening.batch_frames(front_end, batch, change)

    attributes = {
        "front_end": front_end.as_dict(),
        "noise": work.params.get("noise", "clean"),
        "corpus": corpus["corpus"],
    }
    with store.Writer(work.output / "features.zarr", "features", **attributes) as writer:
        features = FeatureWriter(writer, utterances, firsts, lengths)
        batches = list(extraction.plan_batches(segments, front_end.hop))
        features.stream(
            "features", "feature", front_end.names, work.spread(extract, batches, local=True)
        )
        if any(each.articulators for each in utterances):
            centres = [
                clock.centres(np.arange(a, a + n), front_end.hop)
                for a, n in zip(firsts, lengths, strict=True)
            ]
            _write_articulators(features, utterances, centres, Path(work.context["root"]), corpus)
    require_unchanged(Path(work.context["root"]), corpus["files"])


def _write_articulators(
    features: FeatureWriter,
    utterances: list[Utterance],
    centres: list[np.ndarray],
    root: Path,
    corpus: Any,
) -> None:
    from phonotrace.features.articulators import on_frames

    read = lru_cache(1)(lambda path: read_track(root / path, corpus["sensors"], corpus["encoding"]))
    paths = dict.fromkeys(each.articulators for each in utterances if each.articulators)
    channels = list({channel: None for path in paths for channel in read(path).channels})

    def frames(utterance: Utterance, times: np.ndarray) -> np.ndarray:
        table = np.full((len(times), len(channels)), np.nan, np.float32)
        if utterance.articulators:
            track = read(utterance.articulators)
            table[:, [channels.index(name) for name in track.channels]] = on_frames(
                track.times,
                track.positions,
                times,
                gap=corpus["sensor_gap"],
                cutoff=corpus["sensor_cutoff"],
            )
        return table

    features.stream("articulators", "channel", channels, map(frames, utterances, centres))
