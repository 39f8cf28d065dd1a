"""MINERVA2 for one fold, from the stored memory: whole, or a shard at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import store
from phonotrace.corpora.tables import plain_numbers
from phonotrace.corpora.utterance import column
from phonotrace.features.settings import ViewSettings
from phonotrace.features.view import View
from phonotrace.models.episodic.minerva2 import Echo, Minerva2, balanced
from phonotrace.models.episodic.shards import echo_in_shards
from phonotrace.models.examples import Examples
from phonotrace.numerics import ragged
from phonotrace.stages.dataset import Dataset, Side

_ARRAYS = {"audio": "traces", "articulators": "articulators"}


@dataclass
class Recall:
    data: Dataset
    memory: Path
    tokens: np.ndarray
    view_settings: dict[str, Any]
    settings: dict[str, Any]
    shard_megabytes: float = np.inf
    calibrate: str = "new_speakers"

    def __post_init__(self) -> None:
        self.data = self.data.conditioned(ViewSettings(**self.view_settings))

    @cached_property
    def view(self) -> View:
        return self.data.fit_view(self.view_settings, self.tokens, words=True)

    @cached_property
    def shards(self) -> list[np.ndarray]:
        """Runs of places in `tokens`. Settings that look at all the traces at once need one run."""
        settings, streams = self.settings, self.view.streams
        separable = (
            settings["similarity"] in ("euclidean", "cosine") and settings["power"] != "auto"
        )
        complete = (
            self.data.moments(streams)[self.tokens, 0] == self.data.lengths[self.tokens, None]
        ).all()
        if settings["echoes"] or settings["forgetting"] or not (separable and complete):
            return [np.arange(len(self.tokens))]
        frames = (
            int(self.shard_megabytes * 1e6 // (4 * len(self.view.mean_) * self.view.context))
            if self.shard_megabytes < np.inf
            else 1 << 62
        )
        return [
            np.arange(len(self.tokens))[some]
            for some, _ in ragged.batches(self.data.lengths[self.tokens], max(frames, 1))
        ]

    @cached_property
    def whole(self) -> Minerva2:
        return self.model_of(np.arange(len(self.tokens)), self._weights)

    @cached_property
    def unfitted(self) -> Minerva2:
        known = {
            key: value for key, value in self.settings.items() if key in Minerva2().get_params()
        }
        return Minerva2(**known).set_params(calibrate=self.calibrate)

    @cached_property
    def examples(self) -> Examples:
        data, tokens = self.data, self.tokens
        return Examples(
            data.labels[tokens],
            data.lengths[tokens],
            data.speakers[tokens],
            self._weights,
            self._traces,
        )

    def model_of(self, places: np.ndarray, weights: np.ndarray, **changes: Any) -> Minerva2:
        """A memory of some of the tokens. It is not calibrated, unless `changes` say so."""
        own = self.examples.select(places)
        model = replace(self.unfitted, calibrate=None).set_params(**changes)
        return model.fit(
            own.frames, own.labels, own.lengths, speakers=own.speakers, weights=weights[places]
        )

    def calibrated(self) -> Minerva2:
        """The whole memory, as a model that can stand alone."""
        return self.model_of(np.arange(len(self.tokens)), self._weights, calibrate=self.calibrate)

    def _traces(self, places: np.ndarray) -> np.ndarray:
        tokens = self.tokens[places]
        reader, counts, stored = self._memory
        rows = ragged.rows_of(counts, np.searchsorted(stored, tokens))
        streams = [
            self.data.from_stored(tokens, stream, reader.rows(_ARRAYS[stream], rows))
            for stream in self.view.streams
        ]
        return self._side.frames(tokens, np.hstack(streams) if streams[1:] else streams.pop())

    @cached_property
    def _memory(self) -> tuple[store.Reader, np.ndarray, np.ndarray]:
        reader = store.Reader(self.memory / "memory.zarr")
        return reader, reader["n_traces"], reader["row"]

    def echoes(self, probes: np.ndarray, powers: Sequence[float], values: np.ndarray) -> list[Echo]:
        """The echo at each power of `values`, one for each token."""
        if len(self.shards) == 1:
            own = np.array_equal(values, self.data.labels[self.tokens])
            return self.whole.echo_sweep(probes, powers, of=None if own else values)
        weights = self._weights
        if self.settings["balance"]:
            classes = np.unique(self.data.labels[self.tokens], return_inverse=True)[1]
            weights = balanced(weights, classes, self.data.lengths[self.tokens])
        shards = [places for places in self.shards if weights[places].any()]
        return echo_in_shards(
            lambda places: self.model_of(places, weights, balance=False),
            shards,
            probes,
            powers,
            values,
        )

    @cached_property
    def _side(self) -> Side:
        return self.data.side(self.view, self.tokens)

    @cached_property
    def _weights(self) -> np.ndarray:
        if not (name := self.settings["weights"]):
            return np.ones(len(self.tokens))
        cells = column([self.data.utterances[i] for i in self.tokens], name)
        return np.array(plain_numbers(cells, f"the column '{name}', used as trace weights"))
