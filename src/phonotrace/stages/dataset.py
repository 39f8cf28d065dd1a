"""A split's utterances together with their stored frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import parallel, store
from phonotrace.corpora.splits import Fold
from phonotrace.corpora.utterance import load_utterances
from phonotrace.errors import InputError
from phonotrace.features import clock
from phonotrace.features.conditioning import Conditioning
from phonotrace.features.endpoints import Endpoints
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.settings import ViewSettings
from phonotrace.features.view import View
from phonotrace.numerics import ragged
from phonotrace.stages.work import Work, read_json

_STREAMS = {"audio": ("features", "feature"), "articulators": ("articulators", "channel")}
_FRAMES_A_SPEAKER = 30_000
_FRAMES_A_READ = 1 << 16
Indices = Sequence[int] | np.ndarray


class Dataset:
    def __init__(
        self, split: Path, features: Sequence[Path], present: Sequence[str] | None = None
    ) -> None:
        """Streams other than those `present` are read as missing."""
        self._present = present or list(_STREAMS)
        self.utterances = [each for each in load_utterances(split) if each.ok]
        self.folds = [Fold(**fold) for fold in read_json(split / "folds.json")["folds"]]
        self._stores = [store.Reader(folder / "features.zarr") for folder in features]
        self.front_end: dict[str, Any] | None = self._stores[0].attributes["front_end"]
        self.hop: float = self.front_end["hop"] if self.front_end else 0.0
        self.corpus = np.array([each.corpus for each in self.utterances])
        self.labels = np.array([each.transcript for each in self.utterances])
        self.speakers = np.array([f"{each.corpus}/{each.speaker}" for each in self.utterances])
        self._counts = [each["n_frames"] for each in self._stores]
        places = [
            {name: i for i, name in enumerate(each["utterance"].tolist())} for each in self._stores
        ]
        self._place = np.array([places[each.corpus][each.id] for each in self.utterances])
        self.lengths = self._per_utterance(self._counts)
        self._moments: dict[tuple[str, ...], np.ndarray] = {}
        self._variants: dict[tuple[str, bool | str, str], Dataset] = {}

    @cached_property
    def first_frames(self) -> np.ndarray:
        return self._per_utterance([each["first_frame"] for each in self._stores])

    def times(self, chosen: Indices) -> np.ndarray:
        """Each frame's centre, in seconds into its recording."""
        lengths = self.lengths[chosen]
        return clock.centres(
            np.repeat(self.first_frames[chosen], lengths) + ragged.positions(lengths), self.hop
        )

    def columns(self, streams: Sequence[str]) -> list[str]:
        return [name for stream in streams for name in self._names[stream]]

    def frames(self, chosen: Indices, streams: Sequence[str]) -> np.ndarray:
        """Unnormalised frames; NaN in the columns that a corpus lacks."""
        chosen, names = np.asarray(chosen), self.columns(streams)
        frames = np.empty((self.lengths[chosen].sum(), len(names)), np.float32)
        for corpus in np.unique(self.corpus[chosen]):
            own = self.corpus[chosen] == corpus
            rows = ragged.rows_of(self._counts[corpus], self._place[chosen[own]])
            parts = [
                self._stores[corpus].rows(array, rows) for array, _ in self._held(corpus, streams)
            ]
            if (
                own.all()
                and len(parts) == 1
                and self._where(corpus, streams) == list(range(len(names)))
            ):
                return parts[0]
            target = ragged.rows_of(self.lengths[chosen], own)
            frames[target] = np.nan
            if parts:
                frames[target[:, None], self._where(corpus, streams)] = np.hstack(parts)
        return frames

    def moments(self, streams: Sequence[str]) -> np.ndarray:
        key = tuple(streams)
        if key not in self._moments:
            tables = []
            for corpus, reader in enumerate(self._stores):
                table = np.zeros((len(self._counts[corpus]), 3, len(self.columns(streams))))
                if parts := [reader[f"{axis}_moments"] for _, axis in self._held(corpus, streams)]:
                    table[:, :, self._where(corpus, streams)] = np.concatenate(parts, axis=2)
                tables.append(table)
            self._moments[key] = self._per_utterance(tables)
        return self._moments[key]

    def conditioned(self, settings: ViewSettings) -> "Dataset":
        """The same tokens, as they are once the settings' `padding` and `level` have applied."""
        if not (settings.conditions and self.front_end):
            return self
        key = settings.padding, settings.level, settings.normalize
        if key not in self._variants:
            self._variants[key] = _Conditioned(self, FrontEnd(**self.front_end), settings)
        return self._variants[key]

    def from_stored(self, chosen: Indices, stream: str, stored: np.ndarray) -> np.ndarray:
        """What `frames` gives, from a copy of the tokens' stored frames of one stream."""
        return stored

    def fit_view(self, settings: dict[str, Any], training: Indices, *, words: bool) -> View:
        """`words` says that the tokens' labels are words, and not sentences."""
        view = replace(View(**settings), streams=tuple(settings["streams"]))
        moments = self.conditioned(view).moments(view.streams)[training]
        return view.fit(moments, self.speakers[training], self.labels[training] if words else None)

    def side(self, view: View, known: Indices) -> "Side":
        """The tokens `known`, normalised by statistics that draw on no others."""
        data, known = self.conditioned(view), np.unique(known)
        statistics = view.statistics(data.moments(view.streams)[known], self.speakers[known])
        return Side(data, view, known, *statistics)

    def test_side(self, view: View, fold: Fold) -> "Side":
        return self.side(view, fold.train + fold.test)

    def speakers_tested(self, number: int) -> str:
        """Whether a fold mostly tests speakers that it trains on, as a model's `calibrate`."""
        fold = self.folds[number]
        known = np.isin(self.speakers[fold.test], self.speakers[fold.train])
        return "known_speakers" if 2 * known.sum() > len(known) else "new_speakers"

    def test_blocks(self, frames: int, *, by_speaker: bool = False) -> list[tuple[int, np.ndarray]]:
        """Every fold's number with runs of its test tokens, of about this many frames each."""
        divide = self._speaker_blocks if by_speaker else self.blocks
        return [
            (number, block)
            for number, fold in enumerate(self.folds)
            for block in (divide(fold.test, frames) if fold.test else ())
        ]

    def blocks(self, chosen: Indices, frames: int) -> Iterator[np.ndarray]:
        chosen = np.asarray(chosen)
        return (chosen[tokens] for tokens, _ in ragged.batches(self.lengths[chosen], frames))

    def _speaker_blocks(self, chosen: Indices, frames: int) -> Iterator[np.ndarray]:
        """Blocks that keep a speaker whole, or deal out one who has more than adapting needs."""
        chosen, small = np.asarray(chosen), []
        for own in (chosen[each] for each in ragged.groups(self.speakers[chosen])):
            if (hands := min(self.lengths[own].sum() // _FRAMES_A_SPEAKER + 1, len(own))) > 1:
                yield from (own[hand::hands] for hand in range(hands))
            else:
                small.append(own)
        for some, _ in ragged.batches(
            np.array([self.lengths[own].sum() for own in small], int), frames
        ):
            yield np.concatenate(small[some])

    @cached_property
    def _own_names(self) -> list[dict[str, list[str]]]:
        return [
            {
                stream: reader[axis].tolist()
                for stream, (array, axis) in _STREAMS.items()
                if array in reader
            }
            for reader in self._stores
        ]

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        if len({frozenset(own["audio"]) for own in self._own_names}) > 1:
            raise InputError("the corpora have different features; give tables the same `columns`")
        return {
            s: list({name: None for own in self._own_names for name in own.get(s, [])})
            for s in _STREAMS
        }

    def _held(self, corpus: int, streams: Sequence[str]) -> list[tuple[str, str]]:
        return [
            _STREAMS[stream]
            for stream in streams
            if stream in self._own_names[corpus] and stream in self._present
        ]

    def _where(self, corpus: int, streams: Sequence[str]) -> list[int]:
        names = self.columns(streams)
        return [
            names.index(name)
            for stream in streams
            if stream in self._present
            for name in self._own_names[corpus].get(stream, [])
        ]

    def _per_utterance(self, tables: list[np.ndarray]) -> np.ndarray:
        offsets = ragged.starts_of(np.array([len(table) for table in tables]))
        return np.concatenate(tables)[offsets[self.corpus] + self._place]


class _Conditioned(Dataset):
    """A dataset whose lengths, times, frames and moments are those of the conditioned tokens."""

    def __init__(self, stored: Dataset, front_end: FrontEnd, settings: ViewSettings) -> None:
        vars(self).update(vars(stored))
        self._stored = stored
        self._blocks = list(stored.blocks(np.arange(len(stored.lengths)), _FRAMES_A_READ))
        endpoints = [
            Endpoints.find(front_end, stored.frames(block, ["audio"]), stored.lengths[block])
            for block in self._blocks
        ]
        # Tokens in different folds stay apart, so that no test token sways training. A sentence's
        # peak is a noisier guide to the gain than its speaker's other sentences are.
        by_speaker = settings.padding == "ignore" and settings.normalize == "speaker"
        recordings = np.array(
            [
                repr(
                    (
                        u.corpus,
                        u.speaker,
                        u.held_out_in,
                        None if by_speaker else (u.path, u.channel),
                    )
                )
                for u in self.utterances
            ]
        )
        levelled = Endpoints.joined(endpoints).sharing_levels(recordings)
        self._conditioning = Conditioning(front_end, settings, levelled, stored.lengths)
        self.lengths = self._conditioning.lengths
        self.first_frames = stored.first_frames + self._conditioning.skipped
        self._moments = {}

    def conditioned(self, settings: ViewSettings) -> Dataset:
        return self._stored.conditioned(settings)

    def frames(self, chosen: Indices, streams: Sequence[str]) -> np.ndarray:
        parts = [
            self.from_stored(chosen, stream, self._stored.frames(chosen, [stream]))
            for stream in streams
        ]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def from_stored(self, chosen: Indices, stream: str, stored: np.ndarray) -> np.ndarray:
        return self._conditioning.select(np.asarray(chosen)).apply(stream, stored)

    def moments(self, streams: Sequence[str]) -> np.ndarray:
        key = tuple(streams)
        if key not in self._moments:
            self._moments[key] = np.concatenate(
                [
                    self._conditioning.select(block).moments(self.frames(block, streams))
                    for block in self._blocks
                ]
            )
        return self._moments[key]


@dataclass
class Side:
    dataset: Dataset
    view: View
    known: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def frames(self, chosen: Indices, stored: np.ndarray | None = None) -> np.ndarray:
        """The tokens' frames as the model sees them. `stored` saves reading them."""
        stored = self.dataset.frames(chosen, self.view.streams) if stored is None else stored
        places = np.searchsorted(self.known, chosen)
        return self.view.apply(
            stored, self.dataset.lengths[chosen], self.means[places], self.variances[places]
        )


@parallel.shared
def dataset_of(work: Work) -> Dataset:
    return Dataset(work.input("split"), work.inputs["features"])


@parallel.shared
def heard_by(work: Work) -> Dataset:
    """The dataset as it is tested, with any noise added."""
    if work.inputs["heard"] == work.inputs["features"] and not work.params["test_streams"]:
        return dataset_of(work)
    return Dataset(work.input("split"), work.inputs["heard"], work.params["test_streams"])
