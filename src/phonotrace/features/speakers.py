"""Estimating a speaker's mean and variance from a list of tokens that may be short or unbalanced.

A list's *profile* is the mean and the log standard deviation of each feature. It is the sum of the
speaker's own profile and of an error that depends on what was said. Both terms are taken to be
Gaussian. The first varies as the training speakers do. The second is measured by drawing lists of
one token, one word, two words and so on from those speakers. A new list is weighed against each of
these kinds of list, and the speaker's profile is the posterior mean.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phonotrace.features.lists import TrainingLists
from phonotrace.features.moments import LEAST_VARIANCE, profiles_of
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

# A share of a typical token, which keeps the variance of a single table row above zero.
_REGULARISING_TOKENS, _MOST_REGULARISING_FRAMES = 0.05, 5.0
_SHRINKAGE = 0.05
# With few training speakers, new ones are taken to differ by this share of what tokens do.
_SPEAKER_SHARE = 0.2
# Some speakers, such as children among adults, differ this many times as much as most.
_UNUSUAL = 4.0
# Another microphone, or noise, moves features in ways that no training speaker showed.
_FOREIGN = 0.25
# Removing some of a word with the speaker does more harm than leaving some of the speaker in.
_CAUTION = 2.0
# Kinds of list that err this many times as much as one token: fragments, and other sounds.
_OUTLYING = (4.0, 16.0)
# A wide profile is far from Gaussian, so it counts as no more than this many independent values.
_INDEPENDENT_VALUES = 4
_LEAST_DEVIATION = 0.3
# In quiet, a varied list's log deviations within tokens are seldom this far below the training's.
_USUAL_FLATNESS, _HIDDEN_VARIETY = 0.22, 6.5
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class ListKind:
    """How the profile of one kind of list errs, and how such a list can be told."""

    least_tokens: int
    variety: float
    error_mean: np.ndarray
    error_covariance: np.ndarray
    # Many takes of a word or two show how the speaker says those words, and little else. In such a
    # list each token is better normalised by itself.
    narrow: bool

    dimensions: ClassVar = {
        "error_mean": ("profile",),
        "error_covariance": ("profile", "other_profile"),
    }


@dataclass(frozen=True)
class SpeakerPrior:
    """How speakers differ, and how far each kind of list misleads, in some of the features.

    All moments here are of features that are standardised as the average speaker's.
    """

    columns: np.ndarray
    prior_frames: float  # of the average speaker, added to every list
    speaker_covariance: np.ndarray
    kinds: list[ListKind]
    word_directions: np.ndarray
    token_scale: float  # the mean log deviation within a training token
    variety_deviation: float  # among lists of one kind

    dimensions: ClassVar = {
        "speaker_covariance": ("profile", "other_profile"),
        "word_directions": ("profile", "word_direction"),
    }

    @classmethod
    def fit(
        cls, columns: np.ndarray, moments: np.ndarray, lists: TrainingLists, profiles: np.ndarray
    ) -> "SpeakerPrior":
        """Learn from the tokens' moments, and their speakers' `profiles` (speaker, 2, feature)."""
        moments = moments[:, :, columns]
        profiles = profiles[:, :, columns].reshape(len(profiles), -1)
        typical = max(float(np.median(moments[:, 0].max(axis=1))), 1)
        prior_frames = min(_REGULARISING_TOKENS * typical, _MOST_REGULARISING_FRAMES)
        tokens = profiles_of(moments, prior_frames)
        directions = lists.word_directions(tokens)
        token_scale = float(tokens[:, len(columns) :].mean())
        scatters = _scatters(tokens, directions, token_scale)
        varieties = [_variety(drawn.sums) for drawn in lists.draw(scatters)]
        kinds = []
        for drawn, variety in zip(lists.draw(moments), varieties, strict=True):
            errors = profiles_of(drawn.sums, prior_frames) - profiles[drawn.speakers]
            covariance = np.cov(errors.T, bias=True)
            covariance += _SHRINKAGE * (_diagonal(covariance) - covariance)
            mean = errors.mean(axis=0)
            kinds.append(
                ListKind(drawn.least_tokens, variety.mean(), mean, covariance, drawn.narrow)
            )
        one_token = kinds[0].error_covariance
        kinds += [replace(kinds[0], error_covariance=factor * one_token) for factor in _OUTLYING]
        # Correlations between features are believed once there are more speakers than features.
        scatter = profiles.T @ profiles
        count, width = profiles.shape
        apart = _diagonal(scatter + _SPEAKER_SHARE * one_token) / count
        speakers = (scatter + width * apart) / (count - 1 + width) + LEAST_VARIANCE * np.eye(width)
        deviation = max(np.median([each.std() for each in varieties[1:]]), _LEAST_DEVIATION)
        return cls(columns, prior_frames, speakers, kinds, directions, token_scale, deviation)

    def estimate(self, moments: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """The profile (token, 2, column) of each token's speaker, whose number is in `owners`."""
        moments = moments[:, :, self.columns]
        profiles, narrow = (each[owners] for each in self._estimate(moments, owners))
        alone = (narrow > _NEGLIGIBLE) & (np.bincount(owners)[owners] > 1)
        if alone.any():
            own, _ = self._estimate(moments[alone], np.arange(alone.sum()))
            profiles[alone] += narrow[alone, None] * (own - profiles[alone])
        return profiles.reshape(len(profiles), 2, -1)

    def _estimate(self, moments: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each list's profile, and the chance that it is narrow."""
        lists = ragged.pooled(moments, owners)
        observed = profiles_of(lists, self.prior_frames)
        tokens = profiles_of(moments, self.prior_frames)
        scatters = _scatters(tokens, self.word_directions, self.token_scale)
        scatters, sizes = ragged.pooled(scatters, owners), np.bincount(owners)
        variety = _variety(scatters)
        if self.word_directions.size:
            # Loud noise flattens every token, and hides more of their variety than it should.
            flatness = np.maximum(-scatters[:, 1, 0] / sizes - _USUAL_FLATNESS, 0)
            variety *= 1 + _HIDDEN_VARIETY * flatness
        # Words look alike in features that are absent, so such a list's variety says nothing.
        telling = (lists[:, 0] > 0).all(axis=1) | (self.word_directions.size == 0)
        kind_fits = np.empty((len(self.kinds), len(lists)))
        for fits, kind in zip(kind_fits, self.kinds, strict=True):
            gaps = np.where(telling, variety - kind.variety, 0) / self.variety_deviation
            fits[:] = np.where(sizes >= kind.least_tokens, -(gaps**2) / 2, -np.inf)
        profiles, narrow = np.zeros_like(observed), np.zeros(len(lists))
        patterns, pattern_of = np.unique(lists[:, 0] > 0, axis=0, return_inverse=True)
        for number, present in enumerate(patterns):
            own, known = pattern_of == number, np.tile(present, 2)
            profiles[np.ix_(own, known)], narrow[own] = self._posterior(
                observed[np.ix_(own, known)], known, kind_fits[:, own]
            )
        return profiles, narrow

    def _posterior(
        self, observed: np.ndarray, known: np.ndarray, kind_fits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Over each pairing of a kind of list with a speaker who is usual, unusual or foreign."""
        usual = self.speaker_covariance[known][:, known]
        spreads = np.array([usual, _UNUSUAL * usual, usual + _FOREIGN * np.eye(len(usual))])
        tempering = _INDEPENDENT_VALUES / max(len(usual), _INDEPENDENT_VALUES)
        fits, estimates, narrow = [], [], []
        for kind, kind_fit in zip(self.kinds, kind_fits, strict=True):
            if np.isinf(kind_fit).all():
                continue
            errors = kind.error_covariance[known][:, known]
            residuals = (observed - kind.error_mean[known]).T
            distances = np.sum(residuals * (np.linalg.inv(spreads + errors) @ residuals), axis=1)
            volumes = np.linalg.slogdet(spreads + errors)[1][:, None]
            fits.append(kind_fit - tempering * (distances + volumes) / 2)
            estimates.append(spreads @ np.linalg.inv(spreads + _CAUTION * errors) @ residuals)
            narrow += [kind.narrow] * len(spreads)
        weights = softmax(np.concatenate(fits), axis=0)
        return np.einsum("hl,hpl->lp", weights, np.concatenate(estimates)), np.dot(narrow, weights)


def _scatters(profiles: np.ndarray, directions: np.ndarray, token_scale: float) -> np.ndarray:
    """Each token's outer product of [1, its scale, its place among the words], to add up."""
    scales = profiles[:, profiles.shape[1] // 2 :].mean(axis=1) - token_scale
    points = np.column_stack([np.ones(len(profiles)), scales, profiles @ directions])
    return points[:, :, None] * points[:, None, :]


def _variety(scatters: np.ndarray) -> np.ndarray:
    """How much of the space of words each list spans, as a log volume. No speaker's mean alters it.

    Sentences have no such space, and are the more varied the more there are.
    """
    tokens = scatters[:, :1, :1]
    if scatters.shape[1] == 2:
        return 3 * np.log2(tokens.ravel())
    means = scatters[:, 2:, :1] / tokens
    covariances = scatters[:, 2:, 2:] / tokens - means * means.swapaxes(1, 2)
    # Noise draws the words together, and the frames within each token just as much.
    covariances /= np.exp(2 * scatters[:, 1:2, :1] / tokens)
    return np.log(np.maximum(np.linalg.eigvalsh(covariances), 1)).sum(axis=1)


def _diagonal(matrix: np.ndarray) -> np.ndarray:
    return np.diag(np.diag(matrix))
