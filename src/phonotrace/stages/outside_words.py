"""Train a user's own word model on each fold and score it at once, so that it need not be saved."""

from pathlib import Path

import numpy as np

from phonotrace.errors import InputError
from phonotrace.models.outside.settings import find_modules_in
from phonotrace.plan.code import outside_fingerprint
from phonotrace.recognizer import Recognizer
from phonotrace.stages import score_words, train_words
from phonotrace.stages.dataset import dataset_of, heard_by
from phonotrace.stages.trained import Training
from phonotrace.stages.word_scores import Scored
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    data = heard_by(work)
    folds = work.own_share(range(len(data.folds)))
    blocks = [block for block in data.test_blocks(score_words.FRAMES_PER_TASK) if block[0] in folds]
    tested = work.spread(_train_and_score, sorted({number for number, _ in blocks}))
    score_words.write_scores(work, blocks, (block for fold in tested for block in fold))


def fit(training: Training) -> dict[str, Recognizer]:
    target = training.params["kind"]
    if outside_fingerprint(target) != training.params["source"]:
        raise InputError(
            f"the code of {target} is not what the experiment was planned with; run it again, "
            "after restarting any Dask workers"
        )
    return train_words.fit(training)


def _train_and_score(work: Work, number: int) -> list[list[Scored]]:
    # A Dask worker has a working directory of its own.
    find_modules_in(Path(work.context["directory"]))
    data = dataset_of(work)
    fold = data.folds[number]
    calibrate = data.speakers_tested(number)
    recognizer = fit(Training(work.params, data, np.array(fold.train), calibrate=calibrate))[""]
    heard = heard_by(work)
    side = heard.test_side(recognizer.view, fold)
    blocks = heard.blocks(fold.test, score_words.FRAMES_PER_TASK)
    return [score_words.score([recognizer], side, tokens) for tokens in blocks]
