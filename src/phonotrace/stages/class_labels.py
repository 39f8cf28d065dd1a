"""The reference class of stored frames."""

import numpy as np

from phonotrace.alignment.frame_labels import frame_classes
from phonotrace.numerics import ragged
from phonotrace.stages.dataset import Dataset


def classes_of(
    data: Dataset, tokens: np.ndarray, classes: dict[str, tuple[str, ...]] | None
) -> np.ndarray:
    times = ragged.split(data.times(tokens), data.lengths[tokens])
    return np.concatenate(
        [
            frame_classes(data.utterances[i], own, classes)
            for i, own in zip(tokens, times, strict=True)
        ]
    )
