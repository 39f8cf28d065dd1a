"""A model's view of stored frames: normalised, stacked with context, and given a position."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from phonotrace.features.lists import TrainingLists
from phonotrace.features.moments import (
    LEAST_VARIANCE,
    mean_and_variance,
    standardised,
    token_moments,
)
from phonotrace.features.settings import ViewSettings
from phonotrace.features.speakers import SpeakerPrior
from phonotrace.numerics import ragged

# No token weighs more in a speaker's statistics than this many typical ones.
_HEAVIEST_TOKEN = 3
# Wider features are divided into parts of at most this size, whose covariances are kept apart.
_COLUMNS_PER_PRIOR = 128


@dataclass(kw_only=True, eq=False)
class View(ViewSettings):
    """Missing values (NaN) stay missing, and count toward no statistic."""

    def fit(
        self,
        moments: np.ndarray,
        speakers: np.ndarray | None = None,
        words: np.ndarray | None = None,
    ) -> Self:
        """Take the training statistics from the training tokens' `token_moments`.

        `normalize: speaker` also uses each token's speaker and, unless they are sentences, word.
        """
        if self.normalize == "speaker":
            self.heaviest_ = _HEAVIEST_TOKEN * float(np.median(moments[:, 0].max(axis=1)))
            moments = self._limited(moments)
        self.mean_, variance = mean_and_variance(moments.sum(axis=0))
        self.variance_ = np.where(variance > 1e-12 * self.mean_**2, variance, 1.0)
        if self.normalize == "speaker":
            speakers = np.arange(len(moments)) if speakers is None else speakers
            self._learn_speakers(moments, TrainingLists(speakers, words))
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
        if self.normalize == "utterance":
            mean, variance = mean_and_variance(moments)
            return mean, np.maximum(variance, LEAST_VARIANCE * self.variance_)
        if self.normalize != "speaker":
            shape = moments[:, 0].shape
            return np.broadcast_to(self.mean_, shape), np.broadcast_to(self.variance_, shape)
        speakers = np.arange(len(moments)) if speakers is None else speakers
        owners = np.unique(speakers, return_inverse=True)[1]
        moments = self._standardised(self._limited(moments))
        parts = [prior.estimate(moments, owners) for prior in self.priors_]
        return self._unstandardised(np.concatenate(parts, axis=2))

    def _learn_speakers(self, moments: np.ndarray, lists: TrainingLists) -> None:
        profiles, average = lists.profiles(self._standardised(moments))
        # From here on, the training statistics are those of the average speaker.
        self.mean_, self.variance_ = self._unstandardised(average)
        profiles -= average
        profiles[:, 0] /= np.exp(average[1])
        width = len(self.mean_)
        moments = self._standardised(moments)
        self.priors_ = [
            SpeakerPrior.fit(columns, moments, lists, profiles)
            for columns in np.array_split(np.arange(width), math.ceil(width / _COLUMNS_PER_PRIOR))
        ]

    def _limited(self, moments: np.ndarray) -> np.ndarray:
        frames = moments[:, 0].max(axis=1)
        return moments * np.minimum(self.heaviest_ / np.maximum(frames, 1), 1)[:, None, None]

    def _standardised(self, moments: np.ndarray) -> np.ndarray:
        return standardised(moments, self.mean_, np.sqrt(self.variance_))

    def _unstandardised(self, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and variances that profiles (…, 2, feature) stand for."""
        shift, log_scale = np.moveaxis(profiles, -2, 0)
        return self.mean_ + shift * np.sqrt(self.variance_), self.variance_ * np.exp(2 * log_scale)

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
