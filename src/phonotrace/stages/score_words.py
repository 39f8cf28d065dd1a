"""Score each fold's test tokens with its word models."""

import numpy as np

from phonotrace import store
from phonotrace.stages import trained
from phonotrace.stages.dataset import heard_by
from phonotrace.stages.word_scores import Scored, write_decisions, write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 4096


def run(work: Work) -> None:
    if blocks := trained.test_blocks(work, _FRAMES_A_TASK):
        with store.Writer(work.output / "scores.zarr", "scores") as writer:
            write_trials(writer, heard_by(work), blocks)
            work.write_json(
                "summaries.json", write_decisions(writer, list(work.spread(_score_block, blocks)))
            )


def _score_block(work: Work, block: tuple[int, np.ndarray]) -> list[Scored]:
    number, tokens = block
    recognizers, side = trained.fold_models(work, number)
    frames, lengths, speakers = (
        side.frames(tokens),
        side.dataset.lengths[tokens],
        side.dataset.speakers[tokens],
    )
    return [
        (each.model.decide(frames, lengths, speakers=speakers), each.model.summary())
        for each in recognizers
    ]
