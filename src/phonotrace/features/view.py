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

    def fit(self, frames: np.ndarray) -> Self:
        counts, sums, squares = _moments(frames, np.array([len(frames)]))[:, 0]
        self.mean_ = sums / np.maximum(counts, 1)
        variance = squares / np.maximum(counts, 1) - self.mean_**2
        self.variance_ = np.where(variance > 1e-12 * self.mean_**2, variance, 1.0)
        return self

    def transform(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: np.ndarray | None = None
    ) -> np.ndarray:
        """Without `speakers`, each token is taken to be a different speaker's."""
        return self.apply(frames, lengths, *self.statistics(frames, lengths, speakers))

    def statistics(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance (token, feature) that normalisation removes from each token."""
        shape = (len(lengths), frames.shape[1])
        if self.normalize in ("none", "global"):
            return np.broadcast_to(self.mean_, shape), np.broadcast_to(self.variance_, shape)
        moments = _moments(frames, lengths)
        if self.normalize == "speaker":
            if speakers is not None:
                names, owner = np.unique(speakers, return_inverse=True)
                pooled = np.zeros((3, len(names), frames.shape[1]))
                np.add.at(pooled, (slice(None), owner), moments)
                moments = pooled[:, owner]
            prior = np.stack([np.ones(shape[1]), self.mean_, self.variance_ + self.mean_**2])
            moments += SPEAKER_PRIOR_FRAMES * prior[:, None]
        mean, square = moments[1:] / np.maximum(moments[0], 1)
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


def _moments(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Counts, sums and sums of squares (3, token, feature)."""
    moments = np.zeros((3, len(lengths), frames.shape[1]))
    for token, own in enumerate(ragged.split(frames, lengths)):
        for start in range(0, len(own), 4096):
            block = own[start : start + 4096].astype(float)
            missing = np.isnan(block)
            block[missing] = 0
            ones = np.ones(len(block))
            moments[:, token] += len(block) - ones @ missing, ones @ block, ones @ block**2
    return moments
