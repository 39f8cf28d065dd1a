"""MINERVA2's echoes of the test frames, for every swept power at once."""

from dataclasses import dataclass

import numpy as np

from phonotrace import parallel, store
from phonotrace.corpora.utterance import column
from phonotrace.features.settings import ViewSettings
from phonotrace.models.calibration import Calibration
from phonotrace.models.episodic.minerva2 import Echo
from phonotrace.models.verification import Verifier
from phonotrace.numerics import ragged
from phonotrace.stages.dataset import Side, dataset_of, heard_by
from phonotrace.stages.recall import Recall
from phonotrace.stages.word_scores import Scored, write_decisions, write_trials
from phonotrace.stages.work import Work

_FRAMES_A_TASK = 2048


@dataclass
class Echoed:
    decisions: list[Scored]
    # For the label and then each column of `echo_of`, an echo a power.
    echoes: list[list[Echo]]


@dataclass
class _Fold:
    recall: Recall
    side: Side
    powers: list[float]
    calibrations: list[Calibration]  # one for each power
    verifier: Verifier


def run(work: Work) -> None:
    data = heard_by(work).conditioned(ViewSettings(**work.params["view"]))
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
def _fold(work: Work, number: int) -> _Fold:
    data, params = dataset_of(work), work.params
    settings = params["model"] | {"power": "auto" if "auto" in params["sweep"] else 29}
    recall = Recall(
        data,
        work.input("memory"),
        np.array(data.folds[number].train),
        params["view"],
        settings,
        work.context["shard_megabytes"],
        data.speakers_tested(number),
    )
    if len(recall.shards) == 1:
        recall.whole.echo(
            np.zeros((1, recall.whole.n_features_in_))
        )  # laid out once, for all the threads
    powers = [recall.whole.power_ if power == "auto" else power for power in params["sweep"]]
    return _Fold(
        recall,
        heard_by(work).test_side(recall.view, data.folds[number]),
        powers,
        recall.unfitted.calibrations(recall.examples, powers),
        Verifier.fit(recall.examples),
    )


def _echo_block(work: Work, block: tuple[int, np.ndarray]) -> Echoed:
    number, tokens = block
    fold = _fold(work, number)
    recall = fold.recall
    stored = [recall.data.utterances[i] for i in recall.tokens]
    probes = fold.side.frames(tokens)
    lengths = fold.side.dataset.lengths[tokens]
    columns = [
        recall.data.labels[recall.tokens],
        *(np.array(column(stored, name)) for name in recall.settings["echo_of"]),
    ]
    echoes = [recall.echoes(probes, fold.powers, values) for values in columns]
    scored = []
    for asked, power, calibration, echo in zip(
        work.params["sweep"], fold.powers, fold.calibrations, echoes[0], strict=True
    ):
        bags = ragged.sums(echo.classes, lengths)
        decisions = recall.unfitted.judge(
            echo.labels, bags, probes, lengths, calibration, fold.verifier
        )
        scored.append((decisions, {"chosen_power": power} if asked == "auto" else {}))
    return Echoed(scored, echoes)
