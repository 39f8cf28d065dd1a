"""Labelled tokens, and the parts of them that are held out to calibrate a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotrace.models import tuning
from phonotrace.models.inputs import one_each
from phonotrace.numerics import ragged

_GROUPS = 4
_ENOUGH_TOKENS = 200
_HELD_OUT_FRAMES = 15_000


@dataclass(frozen=True)
class Examples:
    """Frames are read only on request, because calibration needs few of a large corpus's."""

    labels: np.ndarray
    lengths: np.ndarray
    speakers: np.ndarray | None
    weights: np.ndarray
    read: Callable[[np.ndarray], np.ndarray]  # the stacked frames of some of the tokens

    @classmethod
    def of(
        cls,
        frames: np.ndarray,
        labels: np.ndarray,
        lengths: np.ndarray,
        speakers: Any = None,
        weights: Any = None,
    ) -> "Examples":
        return cls(
            labels,
            lengths,
            None if speakers is None else one_each(speakers, len(labels), "speakers"),
            np.ones(len(labels)) if weights is None else np.asarray(weights, float),
            lambda tokens: frames[ragged.rows_of(lengths, tokens)],
        )

    @property
    def frames(self) -> np.ndarray:
        return self.read(np.arange(len(self.labels)))

    def select(self, tokens: np.ndarray) -> "Examples":
        return Examples(
            self.labels[tokens],
            self.lengths[tokens],
            None if self.speakers is None else self.speakers[tokens],
            self.weights[tokens],
            lambda chosen: self.read(tokens[chosen]),
        )

    def splits(
        self, *, by_speaker: bool, frames: int, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Tokens to train on and tokens to hold out, until enough have been held out.

        About `frames` frames are trained on, in one split or in all of them together.
        Every held-out token's label is trained on. With one token per label there are no splits.
        """
        words = np.unique(self.labels, return_inverse=True)[1]
        groups = tuning.inner_groups(words, self.speakers if by_speaker else None, _GROUPS)
        tested = trained = 0
        for group in np.unique(groups):
            known = np.flatnonzero((groups != group) & (self.weights > 0))
            known = known[tuning.sample(self.lengths[known], frames, seed)]
            held = np.flatnonzero((groups == group) & np.isin(words, words[known]))
            held = held[tuning.sample(self.lengths[held], _HELD_OUT_FRAMES, seed)]
            if len(held):
                yield known, held
            tested += len(held)
            trained += self.lengths[known].sum()
            if tested >= _ENOUGH_TOKENS or trained >= frames:
                return
