"""MINERVA2's echoes of the test frames, for every swept power at once."""

from dataclasses import dataclass

import numpy as np

from phonotrace import parallel, store
from phonotrace.corpora.utterance import column
from phonotrace.models.episodic.minerva2 import Echo, Minerva2
from phonotrace.numerics import ragged
from phonotrace.stages.dataset import Side, dataset_of, heard_by
from phonotrace.stages.recall import recall
from phonotrace.stages.word_scores import Decisions, write_decisions, write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 2048


@dataclass
class Echoed:
    decisions: list[Decisions]
    # For the label and then each column of `echo_of`, an echo a power.
    echoes: list[list[Echo]]


def run(work: Work) -> None:
    data = heard_by(work)
    blocks = list(work.own_share(data.test_blocks(_FRAMES_A_TASK)))
    if not blocks:
        return
    lengths = data.lengths[np.concatenate([tokens for _, tokens in blocks])]
    stored = sorted({i for fold in {fold for fold, _ in blocks} for i in data.folds[fold].train})
    names = work.params["model"]["echo_of"]
    values = [
        np.unique(data.labels[stored]),
        *(np.unique(np.array(column(data.utterances, name))[stored]) for name in names),
    ]
    arrays = [
        ("echo", "class"),
        *((f"echo_of_{n}", f"value_{n}") for n in range(1, len(names) + 1)),
    ]
    decisions, total = [], int(lengths.sum())
    with store.Writer(
        work.output / "scores.zarr", "scores", power=work.params["sweep"], echo_of=names
    ) as writer:
        for echoed in work.spread(_echo_block, blocks):
            decisions.append(echoed.decisions)
            intensities = np.column_stack([each.log_intensity for each in echoed.echoes[0]])
            writer.append("log_intensity", ["frame", "variant"], intensities, total)
            for (array, axis), every, echoes in zip(arrays, values, echoed.echoes, strict=True):
                shares = np.stack(
                    [ragged.widened(each.classes, each.labels, every, 0) for each in echoes], axis=1
                )
                writer.append(array, ["frame", "variant", axis], shares, total)
        for (_, axis), every in zip(arrays[1:], values[1:], strict=True):
            writer.put(axis, [axis], every)
        writer.put("n_frames", ["trial"], lengths, sample_dimension="frame")
        writer.put("time", ["frame"], data.times(np.concatenate([tokens for _, tokens in blocks])))
        write_trials(writer, data, blocks)
        work.write_json("summaries.json", write_decisions(writer, decisions))


@parallel.shared
def _fold(work: Work, number: int) -> tuple[Minerva2, Side, list[np.ndarray | None]]:
    data, settings = dataset_of(work), work.params["model"]
    fold, power = data.folds[number], "auto" if "auto" in work.params["sweep"] else 29
    view, model = recall(
        data, work.input("memory"), fold.train, work.params["view"], settings | {"power": power}
    )
    others = [np.array(column(data.utterances, name))[fold.train] for name in settings["echo_of"]]
    return model, heard_by(work).test_side(view, fold), [None, *others]


def _echo_block(work: Work, block: tuple[int, np.ndarray]) -> Echoed:
    number, tokens = block
    model, side, columns = _fold(work, number)
    sweep = work.params["sweep"]
    powers = [model.power_ if power == "auto" else power for power in sweep]
    probes = side.frames(tokens)
    echoes = [model.echo_sweep(probes, powers, of=values) for values in columns]
    decisions = [
        Decisions.of(model, ragged.sums(each.classes, side.dataset.lengths[tokens]))
        for each in echoes[0]
    ]
    for power, each in zip(sweep, decisions, strict=True):
        each.summary = each.summary if power == "auto" else {}
    return Echoed(decisions, echoes)
