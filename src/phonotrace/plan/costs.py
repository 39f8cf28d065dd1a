"""Rough time and memory for each stage, from the size of its input. Only scheduling uses them."""

from typing import TYPE_CHECKING

from phonotrace.plan.config import Run
from phonotrace.plan.jobs import Cost
from phonotrace.plan.sources import Source

if TYPE_CHECKING:
    from phonotrace.plan.data import Data

MAX_PARTS = 256
_PAIRS_A_SECOND = 1e9
_MEGABYTES_A_FRAME = 160e-6


def features(source: Source) -> Cost:
    return Cost(source.frames / 2e5, 400)


def alignment(source: Source) -> Cost:
    return Cost(source.frames / 5e3, 1200)


def memory(data: "Data") -> Cost:
    return Cost(0, 200 + data.frames * 40e-6)


def training(run: Run, data: "Data") -> Cost:
    folds, frames, _ = data.extent
    seconds = frames * folds / run.traits.training_speed
    if run.traits.incremental and run.experiment.task == "phone_classes":
        return Cost(seconds, 900)
    # Folds are trained side by side, one a thread.
    return Cost(seconds, 300 + 6 * min(folds, Cost(seconds).threads) * _stored_megabytes(run, data))


def scoring(run: Run, data: "Data") -> Cost:
    _, stored, probes = data.extent
    if run.traits.stores_frames:
        seconds = stored * probes * run.features.context / _PAIRS_A_SECOND
        return Cost(seconds, 400 + 5 * _stored_megabytes(run, data))
    return Cost(probes / 1e5, 400)


def evaluation(data: "Data", runs: int) -> Cost:
    return Cost(
        0, 100 + runs * sum(len(source.listing.utterances) for source in data.sources) / 500
    )


def report(data: "Data") -> Cost:
    return Cost(0, 400 + 4 * data.frames * _MEGABYTES_A_FRAME)


def _stored_megabytes(run: Run, data: "Data") -> float:
    return data.extent.trained * run.features.context * _MEGABYTES_A_FRAME
