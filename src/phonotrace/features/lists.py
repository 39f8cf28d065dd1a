"""The training speakers' lists of tokens, and the shorter and narrower lists drawn from them."""

from typing import NamedTuple

import numpy as np

from phonotrace.features.moments import LEAST_VARIANCE, mean_and_variance, standardised
from phonotrace.numerics import ragged

_WORD_COUNTS = np.array([1, 2, 4, 8, 16, 32])
_DRAWN_LISTS = 400
_BACKFITTING_PASSES = 4
_MANY_WORDS = 8
_DIRECTIONS = 9
_SHRINKAGE = 0.3


class Drawn(NamedTuple):
    """Some lists of one kind."""

    least_tokens: int  # that any list of this kind has
    speakers: np.ndarray
    sums: np.ndarray  # of the values of each list's tokens
    narrow: bool = False  # whether it holds one word, or a very small part of the vocabulary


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
            ratio = (list_variance + LEAST_VARIANCE) / (said_variance + LEAST_VARIANCE)
            profiles = np.stack([list_mean - np.sqrt(ratio) * said_mean, np.log(ratio) / 2], axis=1)
            weights = reliability[:, None] / np.maximum(reliability.sum(axis=0), 1)
            average = np.sum(weights * profiles, axis=0)
            profiles = average + reliability[:, None] * (profiles - average)
            if not self._labelled:
                break
            own = profiles[self._speakers]
            words = ragged.pooled(standardised(cells, own[:, 0], np.exp(own[:, 1])), self._words)
            overall_mean, overall_variance = mean_and_variance(words.sum(axis=0))
            words = standardised(words, overall_mean, np.sqrt(overall_variance + LEAST_VARIANCE))
            per_frame = words / np.maximum(words[:, :1], LEAST_VARIANCE)
            expected = ragged.pooled(per_frame[self._words] * cells[:, :1], self._speakers)
            said_mean, said_variance = mean_and_variance(expected)
        return profiles, average

    def word_directions(self, values: np.ndarray) -> np.ndarray:
        """The linear discriminants (value, direction) of the words, from values (token, value).

        Along each, one speaker's tokens of one word vary by about 1. Sentences have none.
        """
        if not self._labelled:
            return np.zeros((values.shape[1], 0))
        speakers, words = self._speakers[self._cell_of], self._words[self._cell_of]
        centred = values - ragged.class_means(values, speakers, speakers.max() + 1)[speakers]
        means = ragged.class_means(centred, words, words.max() + 1)[words]
        within = (centred - means).T @ (centred - means) / len(values)
        within += _SHRINKAGE * (np.diag(np.diag(within)) - within)
        # With few tokens of each word, some of the overall variance stands in.
        within += np.diag(values.var(axis=0) * (words.max() + 1) / len(values) + LEAST_VARIANCE)
        white = np.linalg.inv(np.linalg.cholesky(within)).T
        _, axes = np.linalg.eigh((means @ white).T @ (means @ white))
        return white @ axes[:, ::-1][:, : min(max(words.max(), 1), _DIRECTIONS)]

    def draw(self, values: np.ndarray) -> list[Drawn]:
        """Lists of one token, of one word, of more and more words, and whole ones, in that order.

        `values` are by token. Every call draws the same lists.
        """
        rng = np.random.default_rng(0)
        cells = ragged.pooled(values, self._cell_of)
        by_cell = np.argsort(self._cell_of, kind="stable")
        cell_starts = ragged.starts_of(self._cell_sizes)
        own_cells = ragged.members(self._speakers, self._speakers[-1] + 1)
        sizes = [len(own) for own in own_cells]
        speakers = np.resize(rng.permutation(len(own_cells)), _DRAWN_LISTS)
        counts = np.unique(np.minimum(_WORD_COUNTS, max(sizes)))
        # Each list is taken with one token of each word, and with all of them.
        once, repeated = np.empty((2, len(counts), _DRAWN_LISTS, *values.shape[1:]))
        for number, speaker in enumerate(speakers):
            said = rng.choice(own_cells[speaker], min(sizes[speaker], counts[-1]), replace=False)
            tokens = by_cell[cell_starts[said] + rng.integers(self._cell_sizes[said])]
            ends = np.minimum(counts, len(said)) - 1
            once[:, number] = values[tokens].cumsum(axis=0)[ends]
            repeated[:, number] = cells[said].cumsum(axis=0)[ends]
        several = [
            Drawn(
                count,
                np.tile(speakers, 2),
                np.concatenate([once[i], repeated[i]]),
                narrow=self._labelled and count == 2 and max(sizes) >= _MANY_WORDS,
            )
            for i, count in enumerate(counts.tolist())
            if count > 1
        ]
        whole = ragged.pooled(cells, self._speakers)[speakers]
        return [
            Drawn(1, speakers, once[0], narrow=True),
            Drawn(2, speakers, repeated[0], narrow=True),
            *several,
            Drawn(int(np.median(sizes)), speakers, whole),
        ]

    def _reliability(self) -> np.ndarray:
        """For each speaker, from 0 for a list of one word to 1 for one as varied as the corpus."""
        tokens = np.bincount(self._speakers, self._cell_sizes)
        if not self._labelled:
            return np.ones(len(tokens))
        variety = 1 - np.bincount(self._speakers, self._cell_sizes**2) / tokens**2
        shares = np.bincount(self._words, self._cell_sizes) / tokens.sum()
        return np.minimum(variety / max(1 - np.sum(shares**2), LEAST_VARIANCE), 1)
