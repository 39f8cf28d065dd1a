"""MINERVA2 for one fold, from the stored memory."""

from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import store
from phonotrace.corpora.tables import plain_numbers
from phonotrace.corpora.utterance import column
from phonotrace.features.view import View
from phonotrace.models.episodic.minerva2 import Minerva2
from phonotrace.numerics import ragged
from phonotrace.stages.dataset import Dataset

_ARRAYS = {"audio": "traces", "articulators": "articulators"}


def recall(
    data: Dataset,
    memory: Path,
    training: list[int],
    view_settings: dict[str, Any],
    settings: dict[str, Any],
) -> tuple[View, Minerva2]:
    reader = store.Reader(memory / "memory.zarr")
    lengths = data.lengths[training]
    rows = ragged.rows_of(reader["n_traces"], np.searchsorted(reader["row"], training))
    streams = [reader.rows(_ARRAYS[stream], rows) for stream in view_settings["streams"]]
    view = data.fit_view(view_settings, training)
    traces = data.side(view, training).frames(
        training, np.hstack(streams) if streams[1:] else streams.pop()
    )
    weights = None
    if name := settings["weights"]:
        cells = column([data.utterances[i] for i in training], name)
        weights = plain_numbers(cells, f"the column '{name}', used as trace weights")
    model = Minerva2(
        **{key: value for key, value in settings.items() if key in Minerva2().get_params()}
    )
    return view, model.fit(
        traces, data.labels[training], lengths, speakers=data.speakers[training], weights=weights
    )
