"""Estimating a speaker's mean and variance from a list of tokens that may be short or unbalanced.

A list's *profile* is the mean and the log standard deviation of each feature. It is the sum of the
speaker's own profile and of an error that depends on what was said. Both terms are taken to be
Gaussian. The first varies as the training speakers do. The second is measured by drawing lists of
one token, one word, two words and so on from those speakers. A new list is weighed against each of
these kinds of list, and the speaker's profile is the posterior mean.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

_WORD_COUNTS = np.array([1, 2, 4, 8, 16, 32])
_DRAWN_LISTS = 400
# A share of a typical token. It only keeps the variance of a single table row above zero.
_REGULARISING_TOKENS, _MOST_REGULARISING_FRAMES = 0.05, 5.0
_SHRINKAGE = 0.05
# With few training speakers, new ones are taken to differ by this share of what tokens do.
_SPEAKER_SHARE = 0.2
# Some speakers, such as children among adults, differ this many times as much as most.
_UNUSUAL = 4.0
# Removing some of a word with the speaker does more harm than leaving some of the speaker in.
_CAUTION = 2.0
# Kinds of list that err this many times as much as one token: fragments, and other sounds.
_OUTLYING = (4.0, 16.0)
_BACKFITTING_PASSES = 4
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class SpeakerPrior:
    """How speakers differ, and how far each kind of list misleads, in some of the features.

    All moments here are of features that are standardised as the average speaker's.
    """

    columns: np.ndarray
    prior_frames: float  # of the average speaker, added to every list
    speaker_covariance: np.ndarray
    least_tokens: np.ndarray  # that a list of each kind has
    error_means: np.ndarray
    error_covariances: np.ndarray

    dimensions: ClassVar = {
        "speaker_covariance": ("profile", "other_profile"),
        "least_tokens": ("list_kind",),
        "error_means": ("list_kind", "profile"),
        "error_covariances": ("list_kind", "profile", "other_profile"),
    }

    @classmethod
    def fit(
        cls, columns: np.ndarray, moments: np.ndarray, lists: "TrainingLists", profiles: np.ndarray
    ) -> "SpeakerPrior":
        """Learn from the tokens' moments, and their speakers' `profiles` (speaker, 2, feature)."""
        moments = moments[:, :, columns]
        profiles = profiles[:, :, columns].reshape(len(profiles), -1)
        typical = max(float(np.median(moments[:, 0].max(axis=1))), 1)
        prior_frames = min(_REGULARISING_TOKENS * typical, _MOST_REGULARISING_FRAMES)
        means, covariances, least_tokens = [], [], []
        for tokens, speakers, drawn in lists.draw(moments):
            errors = _profiles(drawn, prior_frames) - profiles[speakers]
            covariance = np.cov(errors.T, bias=True)
            least_tokens.append(tokens)
            means.append(errors.mean(axis=0))
            covariances.append(covariance + _SHRINKAGE * (_diagonal(covariance) - covariance))
        for factor in _OUTLYING:
            least_tokens.append(1)
            means.append(means[0])
            covariances.append(factor * covariances[0])
        # Correlations between features are believed once there are more speakers than features.
        scatter = profiles.T @ profiles
        count, width = profiles.shape
        apart = _diagonal(scatter + _SPEAKER_SHARE * covariances[0]) / count
        speaker_covariance = (scatter + width * apart) / (count - 1 + width)
        return cls(
            columns,
            prior_frames,
            speaker_covariance + _LEAST_VARIANCE * np.eye(width),
            np.array(least_tokens),
            np.array(means),
            np.array(covariances),
        )

    def estimate(self, moments: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Speakers' profiles (speaker, 2, column), from their lists' moments and sizes."""
        moments = moments[:, :, self.columns]
        observed = _profiles(moments, self.prior_frames)
        profiles = np.zeros_like(observed)
        patterns, pattern_of = np.unique(moments[:, 0] > 0, axis=0, return_inverse=True)
        for number, present in enumerate(patterns):
            own, known = pattern_of == number, np.tile(present, 2)
            profiles[np.ix_(own, known)] = self._posterior_mean(
                observed[np.ix_(own, known)], known, tokens[own]
            )
        return profiles.reshape(len(profiles), 2, -1)

    def _posterior_mean(
        self, observed: np.ndarray, known: np.ndarray, tokens: np.ndarray
    ) -> np.ndarray:
        # Each hypothesis pairs a kind of list with a speaker who is usual, or else unusual.
        usual = self.speaker_covariance[known][:, known]
        speakers = np.repeat([usual, _UNUSUAL * usual], len(self.least_tokens), axis=0)
        kind = np.tile(np.arange(len(self.least_tokens)), 2)
        errors = self.error_covariances[:, known][:, :, known][kind]
        residuals = observed.T - self.error_means[kind][:, known, None]
        distances = np.sum(residuals * np.linalg.solve(speakers + errors, residuals), axis=1)
        fits = -0.5 * (distances + np.linalg.slogdet(speakers + errors)[1][:, None])
        weights = softmax(np.where(tokens >= self.least_tokens[kind, None], fits, -np.inf), axis=0)
        estimates = speakers @ np.linalg.solve(speakers + _CAUTION * errors, residuals)
        return np.einsum("hl,hpl->lp", weights, estimates)


class TrainingLists:
    """The training tokens, grouped by who said them and what they said.

    Without `words`, the tokens are sentences: no two say the same, and any one is a fair sample.
    """

    def __init__(self, speakers: np.ndarray, words: np.ndarray | None) -> None:
        self._labelled = words is not None
        speakers = np.unique(speakers, return_inverse=True)[1]
        words = np.arange(len(speakers)) if words is None else words
        words = np.unique(words, return_inverse=True)[1]
        # A cell holds one speaker's tokens of one word.
        cells, self._cell_of = np.unique([speakers, words], axis=1, return_inverse=True)
        self._speakers, self._words = cells
        self._cell_sizes = np.bincount(self._cell_of)

    def profiles(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each speaker's profile (speaker, 2, feature), and the average speaker's.

        A profile is what they would show if they said the words in the corpus's own proportions.
        It is found by fitting the words' moments and the speakers' profiles in turn.
        """
        cells = ragged.pooled(moments, self._cell_of)
        lists = ragged.pooled(cells, self._speakers)
        list_mean, list_variance = mean_and_variance(lists)
        reliability = self._reliability()[:, None] * (lists[:, 0] > 0)
        said_mean, said_variance = np.zeros_like(list_mean), np.ones_like(list_mean)
        for _ in range(_BACKFITTING_PASSES):
            ratio = (list_variance + _LEAST_VARIANCE) / (said_variance + _LEAST_VARIANCE)
            profiles = np.stack([list_mean - np.sqrt(ratio) * said_mean, np.log(ratio) / 2], axis=1)
            weights = reliability[:, None] / np.maximum(reliability.sum(axis=0), 1)
            average = np.sum(weights * profiles, axis=0)
            profiles = average + reliability[:, None] * (profiles - average)
            if not self._labelled:
                break
            own = profiles[self._speakers]
            words = ragged.pooled(standardised(cells, own[:, 0], np.exp(own[:, 1])), self._words)
            overall_mean, overall_variance = mean_and_variance(words.sum(axis=0))
            words = standardised(words, overall_mean, np.sqrt(overall_variance + _LEAST_VARIANCE))
            per_frame = words / np.maximum(words[:, :1], _LEAST_VARIANCE)
            expected = ragged.pooled(per_frame[self._words] * cells[:, :1], self._speakers)
            said_mean, said_variance = mean_and_variance(expected)
        return profiles, average

    def draw(self, moments: np.ndarray) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """For each kind of list: its least tokens, and some lists' speakers and moments."""
        rng = np.random.default_rng(0)
        cells = ragged.pooled(moments, self._cell_of)
        by_cell = np.argsort(self._cell_of, kind="stable")
        cell_starts = ragged.starts_of(self._cell_sizes)
        own_cells = ragged.members(self._speakers, self._speakers[-1] + 1)
        speakers = np.resize(rng.permutation(len(own_cells)), _DRAWN_LISTS)
        most = max(map(len, own_cells))
        counts = np.unique(np.minimum(_WORD_COUNTS, most))
        once, repeated = [], []
        for speaker in speakers:
            own = own_cells[speaker]
            said = rng.choice(own, min(len(own), counts[-1]), replace=False)
            tokens = by_cell[cell_starts[said] + rng.integers(self._cell_sizes[said])]
            ends = np.minimum(counts, len(own)) - 1
            once.append(moments[tokens].cumsum(axis=0)[ends])
            repeated.append(cells[said].cumsum(axis=0)[ends])
        kinds = [(1, speakers, np.array(once)[:, 0])]
        # Several words are drawn once each, and with all their takes, in equal measure.
        drawn = np.concatenate([once, repeated])
        kinds.append((2, speakers, np.array(repeated)[:, 0]))
        kinds += [(count, np.tile(speakers, 2), drawn[:, i]) for i, count in enumerate(counts) if i]
        whole = ragged.pooled(cells, self._speakers)
        kinds.append((int(np.median([len(own) for own in own_cells])), speakers, whole[speakers]))
        return kinds

    def _reliability(self) -> np.ndarray:
        """For each speaker, from 0 for a list of one word to 1 for one as varied as the corpus."""
        tokens = np.bincount(self._speakers, self._cell_sizes)
        if not self._labelled:
            return np.ones(len(tokens))
        variety = 1 - np.bincount(self._speakers, self._cell_sizes**2) / tokens**2
        shares = np.bincount(self._words, self._cell_sizes) / tokens.sum()
        return np.minimum(variety / max(1 - np.sum(shares**2), _LEAST_VARIANCE), 1)


def mean_and_variance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From counts, sums and sums of squares (…, 3, feature). Both are 0 where nothing counts."""
    counts, sums, squares = np.moveaxis(moments, -2, 0)
    counts = np.where(counts > 0, counts, 1)
    mean = sums / counts
    return mean, np.maximum(squares / counts - mean**2, 0)


def standardised(moments: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The moments (…, 3, feature) that the frames would have as z-scores."""
    counts, sums, squares = np.moveaxis(moments, -2, 0)
    squares = (squares - 2 * mean * sums + counts * mean**2) / deviation**2
    return np.stack([counts, (sums - counts * mean) / deviation, squares], axis=-2)


def _profiles(moments: np.ndarray, prior_frames: float) -> np.ndarray:
    mean, variance = mean_and_variance(moments + prior_frames * np.array([[1], [0], [1]]))
    return np.hstack([mean, np.log(np.maximum(variance, _LEAST_VARIANCE)) / 2])


def _diagonal(matrix: np.ndarray) -> np.ndarray:
    return np.diag(np.diag(matrix))
