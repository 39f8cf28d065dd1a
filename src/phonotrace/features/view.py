"""A model's view of stored frames: normalised, stacked with context, and given a position."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phonotrace.features.settings import ViewSettings
from phonotrace.numerics import ragged

# The training statistics count as this many of a speaker's own frames.
SPEAKER_PRIOR_FRAMES = 100
# Keeps a token of one frame, or of digital silence, finite under `utterance`.
_LEAST_VARIANCE = 1e-4


@dataclass(kw_only=True, eq=False)
class View(ViewSettings):
    """Missing values (NaN) stay missing, and count toward no statistic."""

    def fit(self, moments: np.ndarray) -> Self:
        """Take the training statistics from the training tokens' `token_moments`."""
        counts, sums, squares = moments.sum(axis=0)
        self.mean_ = sums / np.maximum(counts, 1)
        variance = squares / np.maximum(counts, 1) - self.mean_**2
        self.variance_ = np.where(variance > 1e-12 * self.mean_**2, variance, 1.0)
        return self

    def transform(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: np.ndarray | None = None
    ) -> np.ndarray:
        """Without `speakers`, each token is taken to be a different speaker's."""
        statistics = self.statistics(token_moments(frames, lengths), speakers)
        return self.apply(frames, lengths, *statistics)

    def statistics(
        self, moments: np.ndarray, speakers: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance (token, feature) that normalisation removes from each token."""
        shape = moments[:, 0].shape
        if self.normalize in ("none", "global"):
            return np.broadcast_to(self.mean_, shape), np.broadcast_to(self.variance_, shape)
        if self.normalize == "speaker":
            if speakers is not None:
                names, owner = np.unique(speakers, return_inverse=True)
                pooled = np.zeros((len(names), *moments.shape[1:]))
                np.add.at(pooled, owner, moments)
                moments = pooled[owner]
            prior = np.stack([np.ones(shape[1]), self.mean_, self.variance_ + self.mean_**2])
            moments = moments + SPEAKER_PRIOR_FRAMES * prior
        mean, square = (moments[:, 1:] / np.maximum(moments[:, :1], 1)).swapaxes(0, 1)
        return mean, np.maximum(square - mean**2, _LEAST_VARIANCE * self.variance_)

    def apply(
        self, frames: np.ndarray, lengths: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        spread = 1.0
        if self.normalize == "none":
            spread = np.sqrt(self.variance_.mean())
        else:
            frames = frames - np.repeat(mean.astype(np.float32), lengths, axis=0)
            frames /= np.repeat(np.sqrt(variance).astype(np.float32), lengths, axis=0)
        if self.context > 1:
            frames = ragged.stack(frames, lengths, np.arange(self.context) - self.context // 2)
        if self.position:
            # Scaled to vary as much as a third of the other features together.
            scale = spread * np.sqrt(12 * frames.shape[1] / 3)
            position = (ragged.progress(lengths) - 0.5) * scale
            frames = np.column_stack([frames, position.astype(np.float32)])
        return frames


def token_moments(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Counts, sums and sums of squares (token, 3, feature)."""
    moments = np.empty((len(lengths), 3, frames.shape[1]))
    for tokens, rows in ragged.batches(lengths, 2048):
        present = ~np.isnan(frames[rows])
        values = np.where(present, frames[rows], 0).astype(float)
        for order, terms in enumerate((present, values, values**2)):
            moments[tokens, order] = ragged.sums(terms, lengths[tokens])
    return moments
