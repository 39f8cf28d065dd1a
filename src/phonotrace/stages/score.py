"""Score each fold's test tokens with its word models."""

import numpy as np

from phonotrace import parallel, store
from phonotrace.recognizer import Recognizer
from phonotrace.stages import trained
from phonotrace.stages.dataset import Side, heard_by
from phonotrace.stages.word_scores import Decisions, write_decisions, write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 4096


def run(work: Work) -> None:
    data = heard_by(work)
    if blocks := list(work.own_share(data.test_blocks(_FRAMES_A_TASK))):
        with store.Writer(work.output / "scores.zarr", "scores") as writer:
            write_trials(writer, data, blocks)
            work.write_json(
                "summaries.json", write_decisions(writer, list(work.spread(_score_block, blocks)))
            )


@parallel.shared
def fold_models(work: Work, number: int) -> tuple[list[Recognizer], Side]:
    data, recognizers = heard_by(work), trained.load_fold(work.inputs["trained"], number)
    return recognizers, data.test_side(recognizers[0].view, data.folds[number])


def _score_block(work: Work, block: tuple[int, np.ndarray]) -> list[Decisions]:
    number, tokens = block
    recognizers, side = fold_models(work, number)
    frames, lengths = side.frames(tokens), side.dataset.lengths[tokens]
    return [
        Decisions.of(each.model, each.model.decision_function(frames, lengths))
        for each in recognizers
    ]
