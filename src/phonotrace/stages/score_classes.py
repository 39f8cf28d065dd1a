"""Each test frame's class posteriors."""

import numpy as np

from phonotrace import store
from phonotrace.numerics import ragged
from phonotrace.phones import CLASSES, OTHER
from phonotrace.stages import trained
from phonotrace.stages.class_labels import classes_of
from phonotrace.stages.dataset import heard_by
from phonotrace.stages.word_scores import write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 4096


def run(work: Work) -> None:
    if not (blocks := trained.test_blocks(work, _FRAMES_A_TASK)):
        return
    data, trials = heard_by(work), np.concatenate([tokens for _, tokens in blocks])
    total, names, thresholds = int(data.lengths[trials].sum()), _names(work), []
    with store.Writer(work.output / "scores.zarr", "scores", hop=data.hop) as writer:
        for (_, tokens), (posteriors, own) in zip(
            blocks, work.spread(_score_block, blocks), strict=True
        ):
            truth = classes_of(data, tokens, work.params["classes"])
            writer.append("posteriors", ["frame", "class"], posteriors, total)
            writer.append(
                "reference",
                ["frame"],
                np.where(truth == "", -1, np.searchsorted(names, truth)).astype(np.int16),
                total,
            )
            thresholds.append(own.repeat(len(tokens), axis=0))
        writer.put("class", ["class"], names)
        writer.put("thresholds", ["trial", "class"], np.concatenate(thresholds))
        writer.put("n_frames", ["trial"], data.lengths[trials], sample_dimension="frame")
        writer.put("time", ["frame"], data.times(trials))
        write_trials(writer, data, blocks)


def _names(work: Work) -> np.ndarray:
    return np.unique([*work.params["classes"], OTHER] if work.params["classes"] else list(CLASSES))


def _score_block(work: Work, block: tuple[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    number, tokens = block
    (recognizer,), side = trained.fold_models(work, number)
    model, names = recognizer.model, _names(work)
    posteriors = np.exp(model.frame_scores(side.frames(tokens), side.dataset.lengths[tokens]))
    return ragged.widened(posteriors, model.classes_, names, 0), ragged.widened(
        np.array([recognizer.thresholds]), model.classes_, names, 0.5
    )
