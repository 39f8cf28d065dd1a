"""Where in its word each frame lies: at one of the word's positions, or in the margin around it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from phonotrace.models.hmm import search, trellis
from phonotrace.models.hmm.graph import MARGIN_STAY, StateGraph, between_margins, side_by_side
from phonotrace.models.hmm.mixtures import Mixtures
from phonotrace.numerics import ragged
from phonotrace.settings import Auto

MARGIN = 0
# These five are empirical.
_FRAMES_PER_POSITION = 3.0
_MOST_POSITIONS = 16
_PASSES = 4  # of Viterbi training
_LOUD = 0.4  # a loud frame is this far from the token's quietest to its loudest
_ONSET_FRAMES = 4  # kept on each side of the loud frames, for weak sounds


@dataclass(frozen=True)
class Layout:
    """Numbers every word's positions in turn, from 1. All words share the margin, number 0.

    Attributes
    ----------
    sizes : ndarray of shape (word,)
        Positions per word.
    margins : bool
        Whether a path may begin and end in the margin.
    """

    sizes: np.ndarray
    margins: bool

    dimensions: ClassVar = {"sizes": ("class",)}

    @property
    def count(self) -> int:
        """The number of positions, with the margin."""
        return 1 + int(self.sizes.sum())

    @cached_property
    def firsts(self) -> np.ndarray:
        """The number of each word's first position."""
        return 1 + ragged.starts_of(self.sizes)

    def positions(self, word: int) -> slice:
        """The numbers of one word's positions."""
        return slice(self.firsts[word], self.firsts[word] + self.sizes[word])

    def numbers_of(self, words: np.ndarray) -> np.ndarray:
        """For each position of a layout of just these words, its number here."""
        return np.r_[MARGIN, 1 + ragged.rows_of(self.sizes, words)]

    @cached_property
    def graphs(self) -> list[StateGraph]:
        """Each word's left-to-right chain, between two margins."""
        return [self._graph(word) for word in range(len(self.sizes))]

    def word_scores(self, evidence: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The forward pass through every word (sequence, word), from evidence (frame, position)."""
        rows, lengths = ragged.stretch(lengths, self.sizes.max())
        ends = trellis.forward(self._all_words, np.asarray(evidence[rows], np.float32), lengths)
        last = np.cumsum(self.sizes + 2) - 1
        return np.logaddexp(ends[:, last - 1], ends[:, last])

    def posteriors(self, evidence: np.ndarray) -> np.ndarray:
        """(frame, position) for one sequence, over all paths through all words."""
        rows, lengths = ragged.stretch(np.array([len(evidence)]), self.sizes.max())
        shares = np.empty(evidence.shape, np.float32)
        shares[rows] = trellis.forward_backward(
            self._all_words, np.asarray(evidence[rows], np.float32), lengths
        )[1]
        return shares

    def path(self, word: int, evidence: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each frame's position on the best path through the word."""
        rows, longer = ragged.stretch(lengths, self.sizes[word])
        found = np.empty(len(evidence), int)
        graph = self.graphs[word]
        found[rows] = graph.columns[search.best_states(graph, evidence[rows], longer)]
        return found

    def paths(self, words: np.ndarray, evidence: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each frame's position on the best path through its own sequence's word."""
        found = np.empty(len(evidence), int)
        for word in np.unique(words):
            rows = ragged.rows_of(lengths, words == word)
            found[rows] = self.path(word, evidence[rows], lengths[words == word])
        return found

    @cached_property
    def _all_words(self) -> StateGraph:
        return side_by_side(self.graphs)

    def _graph(self, word: int) -> StateGraph:
        positions = self.firsts[word] + np.arange(self.sizes[word])
        return between_margins(
            positions, MARGIN, np.full(len(positions), MARGIN_STAY), usable=self.margins
        )


def find_positions(
    frames: np.ndarray,
    lengths: np.ndarray,
    words: np.ndarray,
    size: int | Auto | np.ndarray,
    margins: bool,
    tied: np.ndarray | None = None,
) -> tuple[Layout, np.ndarray]:
    """Label every frame by Viterbi training of one Gaussian per position.

    `words` are numbered from 0 without gaps. With `size="auto"`, a word's positions are in
    proportion to its length. Positions with the same number in `tied` share a Gaussian.
    """
    firsts, spoken = loud_parts(frames, lengths) if margins else (np.zeros_like(lengths), lengths)
    tokens = ragged.members(words, words.max() + 1)
    if isinstance(size, str):
        typical = np.array([np.median(spoken[members]) for members in tokens])
        sizes = np.clip(np.round(typical / _FRAMES_PER_POSITION), 1, _MOST_POSITIONS).astype(int)
    else:
        sizes = np.full(len(tokens), size)
    along = (ragged.positions(lengths) - firsts.repeat(lengths) + 0.5) / spoken.repeat(lengths)
    inside = (along > 0) & (along < 1)
    word_of = words.repeat(lengths)
    layout = Layout(sizes, not inside.all())
    labels = np.where(inside, layout.firsts[word_of] + (along * sizes[word_of]).astype(int), MARGIN)
    tied = np.arange(layout.count) if tied is None else tied
    if layout.count > len(sizes) + 1 or layout.margins:
        for _ in range(_PASSES):
            labels = _realigned(layout, frames, lengths, tokens, labels, tied)
    return layout, labels


def _realigned(
    layout: Layout,
    frames: np.ndarray,
    lengths: np.ndarray,
    tokens: list[np.ndarray],
    labels: np.ndarray,
    tied: np.ndarray,
) -> np.ndarray:
    gaussians = Mixtures.single(frames, tied[labels], tied.max() + 1).select(tied)
    found = np.empty_like(labels)
    for word, members in enumerate(tokens):
        rows = ragged.rows_of(lengths, members)
        alone = Layout(layout.sizes[[word]], layout.margins)
        columns = layout.graphs[word].columns[:-1]
        scores = gaussians.select(columns).log_likelihoods(frames[rows])
        found[rows] = columns[alone.path(0, scores, lengths[members])]
    return found


def loud_parts(frames: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A first guess at where each token's word starts, and its length. Feature 0 is loudness."""
    starts = ragged.starts_of(lengths)
    at = ragged.positions(lengths)
    level = ragged.stack(np.nan_to_num(frames[:, :1]), lengths, np.arange(-2, 3)).mean(axis=1)
    low = np.minimum.reduceat(level, starts)
    high = np.maximum.reduceat(level, starts)
    loud = level >= (low + _LOUD * (high - low)).repeat(lengths)
    first = np.minimum.reduceat(np.where(loud, at, lengths.max()), starts) - _ONSET_FRAMES
    last = np.maximum.reduceat(np.where(loud, at, 0), starts) + _ONSET_FRAMES
    first = np.maximum(first, 0)
    return first, np.minimum(last + 1, lengths) - first
