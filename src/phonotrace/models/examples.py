"""Labelled tokens, and the parts of them that are held out to calibrate a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.models import tuning
from phonotrace.models.inputs import Speakers, one_each
from phonotrace.numerics import ragged

_GROUPS = 4  # empirical: a quarter of the speakers is held out at a time
_ENOUGH_TOKENS = 200  # empirical; this and the next bound the cost of calibration
_HELD_OUT_FRAMES = 15_000


@dataclass(frozen=True)
class Examples:
    """Labelled tokens, whose frames are read only on request.

    Calibration needs few of a large corpus's frames.

    Attributes
    ----------
    labels, lengths, weights : ndarray of shape (token,)
    speakers : ndarray of shape (token,), or None
    read : callable
        From the indices of some tokens to their stacked frames.
    """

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
        speakers: Speakers = None,
        weights: ArrayLike | None = None,
    ) -> "Examples":
        """Make examples of stacked frames that are already in memory."""
        return cls(
            labels,
            lengths,
            None if speakers is None else one_each(speakers, len(labels), "speakers"),
            np.ones(len(labels)) if weights is None else np.asarray(weights, float),
            lambda tokens: frames[ragged.rows_of(lengths, tokens)],
        )

    @property
    def frames(self) -> np.ndarray:
        """The stacked frames (frame, feature) of all the tokens."""
        return self.read(np.arange(len(self.labels)))

    def select(self, tokens: np.ndarray) -> "Examples":
        """The examples at these indices."""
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
            train = np.flatnonzero((groups != group) & (self.weights > 0))
            train = train[tuning.sample(self.lengths[train], frames, seed)]
            test = np.flatnonzero((groups == group) & np.isin(words, words[train]))
            test = test[tuning.sample(self.lengths[test], _HELD_OUT_FRAMES, seed)]
            if len(test):
                yield train, test
            tested += len(test)
            trained += self.lengths[train].sum()
            if tested >= _ENOUGH_TOKENS or trained >= frames:
                return
