"""Score each fold's test tokens with its word models."""

from collections.abc import Iterable

import numpy as np

from phonotrace import store
from phonotrace.recognizer import Recognizer
from phonotrace.stages import trained
from phonotrace.stages.dataset import Side, heard_by
from phonotrace.stages.word_scores import Scored, write_decisions, write_trials
from phonotrace.stages.work import Work

FRAMES_PER_TASK = 4096
Block = tuple[int, np.ndarray]  # a fold's number, and some of its test tokens


def run(work: Work) -> None:
    blocks = trained.test_blocks(work, FRAMES_PER_TASK)
    write_scores(work, blocks, work.spread(_score_block, blocks))


def write_scores(work: Work, blocks: list[Block], scored: Iterable[list[Scored]]) -> None:
    if blocks:
        with store.Writer(work.output / "scores.zarr", "scores") as writer:
            write_trials(writer, heard_by(work), blocks)
            work.write_json("summaries.json", write_decisions(writer, list(scored)))


def _score_block(work: Work, block: Block) -> list[Scored]:
    number, tokens = block
    return score(*trained.fold_models(work, number), tokens)


def score(recognizers: list[Recognizer], side: Side, tokens: np.ndarray) -> list[Scored]:
    frames = side.frames(tokens)
    lengths = side.dataset.lengths[tokens]
    speakers = side.dataset.speakers[tokens]
    return [
        (each.model.decide(frames, lengths, speakers=speakers), each.model.summary())
        for each in recognizers
    ]
