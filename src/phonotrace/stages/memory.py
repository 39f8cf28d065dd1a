"""The trace memory: every frame that any fold trains on, and where it came from."""

import numpy as np

from phonotrace import store
from phonotrace.stages.dataset import dataset_of
from phonotrace.stages.work import Work

_FRAMES_A_READ = 1 << 18


def run(work: Work) -> None:
    data = dataset_of(work)
    stored = np.unique(np.concatenate([fold.train for fold in data.folds]))
    lengths, utterances = data.lengths[stored], [data.utterances[i] for i in stored]
    with store.Writer(work.output / "memory.zarr", "memory", front_end=data.front_end) as writer:
        for stream, name, axis in (
            ("audio", "traces", "feature"),
            ("articulators", "articulators", "channel"),
        ):
            if columns := data.columns([stream]):
                writer.put(axis, [axis], columns)
                for block in data.blocks(stored, _FRAMES_A_READ):
                    writer.append(
                        name, ["trace", axis], data.frames(block, [stream]), int(lengths.sum())
                    )
        writer.put("episode", ["trace"], np.repeat(np.arange(len(stored), dtype=np.int32), lengths))
        writer.put("time", ["trace"], data.times(stored))
        writer.put("utterance", ["utterance"], [each.id for each in utterances])
        writer.put("speaker", ["utterance"], [each.speaker for each in utterances])
        writer.put("label", ["utterance"], data.labels[stored])
        writer.put("n_traces", ["utterance"], lengths, sample_dimension="trace")
        writer.put("row", ["utterance"], stored)
        writer.put("fold", ["fold"], [fold.name for fold in data.folds])
        writer.put(
            "in_fold", ["fold", "utterance"], [np.isin(stored, fold.train) for fold in data.folds]
        )
