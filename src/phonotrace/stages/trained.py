"""Where training puts each fold's models, and how later stages find them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phonotrace import persistence
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.view import View
from phonotrace.models.kinds import KINDS
from phonotrace.recognizer import Recognizer
from phonotrace.stages.dataset import Dataset
from phonotrace.stages.work import Work, read_json


def new_model(work: Work, data: Dataset, folds_here: int) -> Any:
    """The job's estimator, with a share of its threads."""
    kind = KINDS[work.params["kind"]]
    settings = kind.settings_class().parse(work.params["model"])
    return kind.estimator_class()(**vars(settings), n_jobs=max(work.threads // folds_here, 1))


def save_fold(
    work: Work, data: Dataset, number: int, view: View, models: dict[str, Any], **extras: Any
) -> list[str]:
    """Save a fold's models, keyed by what their file names add, and give those names."""
    front_end = FrontEnd(**data.front_end) if data.front_end else None
    name = data.folds[number].name
    fold = f"fold-{name}" if re.fullmatch(r"[a-z0-9_-]{1,40}", name) else f"fold#{number + 1}"
    for suffix, model in models.items():
        persistence.save(
            Recognizer(front_end, view, model, **extras),
            work.output / "models" / f"{fold}{suffix}.zarr",
        )
    return [f"{fold}{suffix}.zarr" for suffix in models]


def model_paths(trained: Sequence[Path], fold: int) -> list[Path]:
    indexes = ((folder, read_json(folder / "models.json")) for folder in trained)
    return [
        folder / "models" / name for folder, index in indexes for name in index.get(str(fold), [])
    ]


def load_fold(trained: Sequence[Path], fold: int) -> list[Recognizer]:
    return [persistence.load(path) for path in model_paths(trained, fold)]
