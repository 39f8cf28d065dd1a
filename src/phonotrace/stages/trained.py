"""What the training of every task shares, and how later stages find its models."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import parallel, persistence
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.settings import ViewSettings
from phonotrace.features.view import View
from phonotrace.models.kinds import kind_named
from phonotrace.recognizer import Episodes, Recognizer
from phonotrace.stages.dataset import Dataset, Side, dataset_of, heard_by
from phonotrace.stages.work import Work, read_json


@dataclass
class Training:
    """One fold's training, or an export's."""

    params: dict[str, Any]
    data: Dataset
    tokens: np.ndarray
    threads: int = 1
    earlier: Recognizer | None = None  # the generation before
    calibrate: str = "new_speakers"

    def __post_init__(self) -> None:
        self.data = self.data.conditioned(ViewSettings(**self.params["view"]))

    def new_model(self) -> Any:
        kind = kind_named(self.params["kind"])
        estimator = kind.estimator_class()
        parsed = vars(kind.settings_class().parse(self.params["model"]))
        # Some settings are for the experiment's tables, and not for the estimator.
        settings = {
            each.name: parsed[each.name] for each in fields(estimator) if each.name in parsed
        }
        model = estimator(**settings, n_jobs=self.threads, calibrate=self.calibrate)
        if kind.reads_channels and (front_end := self.data.front_end):
            model.set_params(
                audio_columns=len(self.data.columns(["audio"])),
                deltas=front_end["deltas"],
                cepstral=front_end["kind"] in ("mfcc", "plp"),
            )
        return model

    def side(self, *, words: bool = False) -> Side:
        view = (
            self.earlier.view
            if self.earlier
            else self.data.fit_view(self.params["view"], self.tokens, words=words)
        )
        return self.data.side(view, self.tokens)

    def recognizer(self, view: View, model: Any, **extras: Any) -> Recognizer:
        return Recognizer(
            FrontEnd(**self.data.front_end) if self.data.front_end else None, view, model, **extras
        )

    def episodes(self) -> Episodes:
        data, own = self.data, [self.data.utterances[i] for i in self.tokens]
        ids, speakers, paths = (
            np.array([getattr(each, name) for each in own]) for name in ("id", "speaker", "path")
        )
        return Episodes(
            ids,
            data.labels[self.tokens],
            speakers,
            paths,
            data.first_frames[self.tokens] * data.hop,
        )


# Gives the recognizers by what each adds to its file's name.
Fit = Callable[[Training], dict[str, Recognizer]]


def train_folds(work: Work, fit: Fit) -> None:
    folds = work.own_share(range(len(dataset_of(work).folds)))
    task = partial(_train_fold, fit, max(work.threads // max(len(folds), 1), 1))
    work.write_json("models.json", dict(zip(folds, work.spread(task, folds), strict=True)))


def _train_fold(fit: Fit, threads: int, work: Work, number: int) -> list[str]:
    data, earlier = dataset_of(work), load_fold(work.inputs.get("earlier", []), number)
    name = data.folds[number].name
    fold = f"fold-{name}" if re.fullmatch(r"[a-z0-9_-]{1,40}", name) else f"fold#{number + 1}"
    tokens, calibrate = np.array(data.folds[number].train), data.speakers_tested(number)
    fitted = fit(Training(work.params, data, tokens, threads, next(iter(earlier), None), calibrate))
    for suffix, recognizer in fitted.items():
        persistence.save(recognizer, work.output / "models" / f"{fold}{suffix}.zarr")
    return [f"{fold}{suffix}.zarr" for suffix in fitted]


def model_paths(trained: Sequence[Path], fold: int) -> list[Path]:
    indexes = ((folder, read_json(folder / "models.json")) for folder in trained)
    return [
        folder / "models" / name for folder, index in indexes for name in index.get(str(fold), [])
    ]


def load_fold(trained: Sequence[Path], fold: int) -> list[Recognizer]:
    return [persistence.load(path) for path in model_paths(trained, fold)]


@parallel.shared
def fold_models(work: Work, number: int) -> tuple[list[Recognizer], Side]:
    """A fold's recognizers, and its test tokens as they see them."""
    data, recognizers = heard_by(work), load_fold(work.inputs["trained"], number)
    return recognizers, data.test_side(recognizers[0].view, data.folds[number])


def test_blocks(work: Work, frames: int) -> list[tuple[int, np.ndarray]]:
    return list(
        work.own_share(heard_by(work).test_blocks(frames, by_speaker=work.params["adapts"]))
    )
