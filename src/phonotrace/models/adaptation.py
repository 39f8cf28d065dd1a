"""Adapting a speaker's vectors to a model, as far as their list of tokens can be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phonotrace.models.episodic.metric import whitening
from phonotrace.models.inputs import Speakers, one_each
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import logsumexp

# Every value here is empirical, apart from the last three.
_PRIOR_FRAMES = 62.5 * 2.0 ** np.arange(7)  # from an eighth of the usual prior to eight times it
_USUAL_PRIOR = 500.0
_LEAST_SPEAKERS = 3  # fewer are too like their own means to show what a new speaker needs
_VARIED_WORDS = 7  # whole words are left out of a map only if the list has, in effect, this many
_LEAST_WORDS = 3.0  # a list with fewer would only confirm its own mistakes
_EVIDENCE_SCALE = 0.3  # tempers frames' log likelihoods, which are far from independent
_LEAST_FRAMES = 100  # a speaker with fewer is not adapted to
_LONGEST = 5  # a sequence this many times as long as the speaker's median is no example of them
_TIE_BREAK = 1e-4  # keeps rounding error from choosing the rotation of spare dimensions
_TUNING_SPEAKERS = 16  # this and the next bound the cost of tuning
_TUNING_FRAMES = 2000


@dataclass(frozen=True)
class Adapter:
    """Moves a speaker's vectors toward their labels' means, by the most likely affine map.

    This is constrained MLLR. With one covariance for all labels it has a closed form.

    Attributes
    ----------
    means : ndarray of shape (label, discriminant)
        The labels' means, in the space where that covariance is the identity.
    white : ndarray of shape (discriminant, discriminant)
        The whitening matrix that leads to that space.
    between, centre : ndarray
        The second and the first moment of `means`, over the training frames.
    prior_frames : float
        The training speakers count as this many of a speaker's own frames.
    partitions : int
        A speaker's sequences are divided into this many parts, each mapped by the others'
        statistics.
    passes : tuple of bool
        For each pass of guessing and adapting, whether a word's tokens stay in one part. The first
        pass mends words that are always misheard, and the later ones learn from each word.
    least_words : float
        A list with, in effect, fewer different words than this is not adapted to.
    """

    means: np.ndarray
    white: np.ndarray
    between: np.ndarray
    centre: np.ndarray
    prior_frames: float
    partitions: int = 16
    passes: tuple[bool, ...] = (True, False, False)
    least_words: float = _LEAST_WORDS

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, count: int) -> "Adapter":
        """An adapter with the usual prior, until it is `tuned`."""
        counts = np.bincount(labels, minlength=count)[:, None]
        means = ragged.class_means(vectors, labels, count)
        residuals = vectors - means.astype(np.float32)[labels]
        white = whitening((residuals.T @ residuals + np.eye(vectors.shape[1])) / (len(vectors) + 1))
        means = means @ white
        weighted = means * counts / len(vectors)
        return cls(means, white, weighted.T @ means, weighted.sum(axis=0), _USUAL_PRIOR)

    def tuned(
        self, vectors: np.ndarray, labels: np.ndarray, lengths: np.ndarray, speakers: np.ndarray
    ) -> "Adapter":
        """With the prior under which half of a training speaker's list best labels the rest."""
        rng = np.random.default_rng(0)
        lists = [tokens for tokens in ragged.groups(speakers) if len(tokens) > 1]
        if len(lists) < _LEAST_SPEAKERS:
            return self
        fits = np.zeros(len(_PRIOR_FRAMES))
        for tokens in lists[:: len(lists) // _TUNING_SPEAKERS + 1]:
            tokens = rng.permutation(tokens)
            tokens = tokens[: np.searchsorted(np.cumsum(lengths[tokens]), _TUNING_FRAMES) + 2]
            known, unseen = (ragged.rows_of(lengths, half) for half in (tokens[::2], tokens[1::2]))
            moments = self._moments(self._inputs(vectors[known]), labels[known])
            inputs = self._inputs(vectors[unseen])
            for index, frames in enumerate(_PRIOR_FRAMES):
                affine = _most_likely_map(moments + frames * self._prior)
                scores = _EVIDENCE_SCALE * self.log_likelihoods(inputs @ affine)
                fits[index] += np.sum(scores[np.arange(len(unseen)), labels[unseen]])
                fits[index] -= np.sum(logsumexp(scores))
        return replace(self, prior_frames=float(_PRIOR_FRAMES[fits.argmax()]))

    def adapt(
        self,
        vectors: np.ndarray,
        labels: np.ndarray,
        lengths: np.ndarray,
        speakers: np.ndarray,
        words: np.ndarray | None = None,
    ) -> np.ndarray:
        """Adapt stacked sequences, given a label per frame and a speaker per sequence.

        No sequence has a say in its own map, or a wrong guess at its labels would confirm itself.
        Given each sequence's guessed word in `words`, neither have the others of that word, which
        may all be wrong in the same way.
        """
        moved = vectors.copy()
        starts = ragged.starts_of(lengths)
        back = np.linalg.inv(self.white)
        for tokens in ragged.groups(speakers):
            if len(tokens) < 2 or lengths[tokens].sum() < _LEAST_FRAMES:
                continue
            longest = _LONGEST * np.median(lengths[tokens])
            rows = []
            inputs = []
            moments = []
            for part in _partitions(tokens, words, self.partitions):
                rows.append(starts[part].repeat(lengths[part]) + ragged.positions(lengths[part]))
                inputs.append(self._inputs(vectors[rows[-1]]))
                usual = (lengths[part] <= longest).repeat(lengths[part])
                moments.append(self._moments(inputs[-1][usual], labels[rows[-1]][usual]))
            total = np.sum(moments, axis=0) + self.prior_frames * self._prior
            for part_rows, part_inputs, part_moments in zip(rows, inputs, moments, strict=True):
                moved[part_rows] = part_inputs @ (_most_likely_map(total - part_moments) @ back)
        return moved

    def log_likelihoods(self, whitened: np.ndarray) -> np.ndarray:
        """Log likelihoods (frame, label), up to a constant for each frame."""
        means = self.means.astype(whitened.dtype)
        return whitened @ means.T - np.sum(means**2, axis=1) / 2

    def _inputs(self, vectors: np.ndarray) -> np.ndarray:
        return np.column_stack([vectors @ self.white, np.ones(len(vectors))])

    def _moments(self, inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.hstack([inputs, self.means[labels]]).T @ inputs

    @cached_property
    def _prior(self) -> np.ndarray:
        """The moments of one frame of a speaker who needs no change."""
        targets = np.column_stack([self.between, self.centre])
        return np.vstack([targets + np.eye(*targets.shape), np.r_[self.centre, 1], targets])


def varied(
    words: np.ndarray, speakers: np.ndarray, vocabulary: int, least: float = _LEAST_WORDS
) -> np.ndarray:
    """For each sequence, whether its speaker says enough different words to be adapted to."""
    enough = np.zeros(len(words), bool)
    for tokens in ragged.groups(speakers):
        enough[tokens] = _effective_count(words[tokens]) >= min(least, 0.8 * vocabulary)
    return enough


def adaptable(words: np.ndarray, speakers: Speakers) -> np.ndarray | None:
    """Training speakers, with each token of a narrow list as a speaker of its own.

    Such a list is not adapted to at test, so it must not be in training either.
    """
    if speakers is None:
        return None
    numbers = np.unique(one_each(speakers, len(words), "speakers"), return_inverse=True)[1]
    return np.where(varied(words, numbers, words.max() + 1), numbers, -1 - np.arange(len(words)))


def _effective_count(words: np.ndarray) -> float:
    """The number of equally frequent words that would be as varied as these."""
    return float(len(words) ** 2 / np.sum(np.bincount(words) ** 2))


def _partitions(tokens: np.ndarray, words: np.ndarray | None, count: int) -> list[np.ndarray]:
    """Divide a speaker's sequences. Those of one word stay together, if enough others are left."""
    groups = np.arange(len(tokens))
    if words is not None and _effective_count(words[tokens]) >= _VARIED_WORDS:
        groups = np.unique(words[tokens], return_inverse=True)[1]
    return [tokens[part] for part in ragged.groups(groups % count)]


def _most_likely_map(moments: np.ndarray) -> np.ndarray:
    """The map for [x, 1], from the sums of [x, 1, target] times [x, 1]."""
    width = moments.shape[1] - 1
    moments = moments / moments[width, width]
    centred = moments[:, :width] - np.outer(moments[:, width], moments[width, :width])
    unit = whitening(centred[:width])
    # With fewer labels than dimensions, any rotation of the spare ones is as likely as none.
    crossed = centred[width + 1 :] + _TIE_BREAK * np.eye(width)
    left, strengths, right = np.linalg.svd(crossed @ unit)
    linear = unit @ (right.T * (strengths + np.sqrt(strengths**2 + 4)) / 2) @ left.T
    return np.vstack([linear, moments[width + 1 :, width] - moments[width, :width] @ linear])
