"""Decode each test sentence."""

from typing import Any, NamedTuple

import numpy as np

from phonotrace import store
from phonotrace.alignment import continuous
from phonotrace.alignment.decoder import Heard
from phonotrace.alignment.frame_labels import span_at
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax
from phonotrace.phones import SILENCE, class_of
from phonotrace.stages import trained
from phonotrace.stages.dataset import heard_by
from phonotrace.stages.word_scores import write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 4096


class Decoded(NamedTuple):
    words: list[Heard]  # with frames counted from the start of the recording
    # Frames with a reference class, and those right before and after the lexicon has had its say.
    class_frames: tuple[int, int, int]
    summary: dict[str, Any]


def run(work: Work) -> None:
    if not (blocks := trained.test_blocks(work, _FRAMES_A_TASK)):
        return
    data = heard_by(work)
    decoded = [each for block in work.spread(_decode_block, blocks) for each in block]
    counts, heard = (
        np.array([len(each.words) for each in decoded]),
        [word for each in decoded for word in each.words],
    )
    with store.Writer(work.output / "scores.zarr", "scores") as writer:
        write_trials(writer, data, blocks)
        writer.put("n_words", ["trial"], counts, sample_dimension="word")
        writer.put("label", ["word"], np.array([each.word for each in heard], str))
        writer.put("start", ["word"], np.array([each.first for each in heard]) * data.hop)
        writer.put("end", ["word"], np.array([each.last for each in heard]) * data.hop)
        writer.put("confidence", ["word"], [each.confidence for each in heard])
        writer.put(
            "class_frames", ["trial", "known_up_down"], [each.class_frames for each in decoded]
        )
    work.write_json("summaries.json", [[each.summary for each in decoded]])


def _decode_block(work: Work, block: tuple[int, np.ndarray]) -> list[Decoded]:
    number, tokens = block
    (recognizer,), side = trained.fold_models(work, number)
    data, model, decoder = side.dataset, recognizer.model, recognizer.decoder
    lengths, summary = (
        data.lengths[tokens],
        {"grammar_weight": decoder.weight, "word_penalty": decoder.penalty},
    )
    classes, parents = np.unique(
        [class_of(each) for each in decoder.context.phones], return_inverse=True
    )
    priors = ((parents[:, None] == np.arange(len(classes))) * decoder.frames[:, None]).astype(
        np.float32
    )
    scored, decoded = (
        continuous.scores_of(model, decoder, side.frames(tokens), lengths, data.speakers[tokens]),
        [],
    )
    for token, scores, times in zip(
        tokens, scored, ragged.split(data.times(tokens), lengths), strict=True
    ):
        words, units = decoder.decode(scores)
        origin = int(data.first_frames[token])
        words = [
            each._replace(first=origin + each.first, last=origin + each.last) for each in words
        ]
        phones = data.utterances[token].phones
        truth = np.array([*(class_of(each.label) for each in phones), SILENCE if phones else ""])[
            span_at(phones, times)
        ]
        guesses = (softmax(scores / model.evidence_scale) @ priors).argmax(axis=1), parents[units]
        up, down = (int(np.sum((classes[each] == truth) & (truth != ""))) for each in guesses)
        decoded.append(Decoded(words, (int(np.sum(truth != "")), up, down), summary))
    return decoded
