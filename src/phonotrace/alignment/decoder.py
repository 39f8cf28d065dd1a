"""Continuous speech: a lexicon and a grammar as one state graph, searched with any unit scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from phonotrace.alignment.context import ContextUnits, in_context, stay_chances
from phonotrace.alignment.lexicon import PAUSE
from phonotrace.alignment.network import STATES
from phonotrace.models.hmm.graph import StateGraph, from_arcs
from phonotrace.models.hmm.search import SILENT, viterbi
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import log, softmax

EDGE = "#"  # the context at a word's ends
_DISCOUNT = 0.75
_PAUSE_WEIGHT = -1.0
# Self-loops and exits matter little beside the frame scores, which are scaled down.
_TRANSITION_SCALE = 0.3
_MOST_STILLNESS = 0.65


class Heard(NamedTuple):
    """A recognised word. Its frames run from `first` to just before `last`."""

    word: str
    first: int
    last: int
    confidence: float


def bigram(sentences: Sequence[Sequence[int]], size: int, *, loop: bool) -> tuple[np.ndarray, ...]:
    """Kneser-Ney: seen pairs, their chances, each history's back-off, and the unigram.

    Number `size` is the sentence's edge.
    """
    counts = Counter(
        pair for each in sentences for pair in zip([size, *each], [*each, size], strict=True)
    )
    if loop or not counts:
        return (
            np.empty((0, 2), int),
            np.empty(0),
            np.ones(size + 1),
            np.full(size + 1, 1 / (size + 1)),
        )
    pairs, seen = np.array(list(counts)), np.array(list(counts.values()), float)
    unigram = np.bincount(pairs[:, 1], minlength=size + 1) + 0.5
    unigram /= unigram.sum()
    totals = np.bincount(pairs[:, 0], seen, size + 1)
    back_off = np.where(
        totals, _DISCOUNT * np.bincount(pairs[:, 0], minlength=size + 1) / np.maximum(totals, 1), 1
    )
    return (
        pairs,
        (seen - _DISCOUNT) / totals[pairs[:, 0]] + back_off[pairs[:, 0]] * unigram[pairs[:, 1]],
        back_off,
        unigram,
    )


@dataclass(frozen=True)
class Decoder:
    context: ContextUnits
    repeats: np.ndarray
    frames: np.ndarray  # of each unit in training
    words: list[str]
    # Each pronunciation's word, its chance given the word, and its phones joined by spaces.
    variant_words: np.ndarray
    variant_chances: np.ndarray
    variant_phones: np.ndarray
    pairs: np.ndarray
    pair_chances: np.ndarray
    back_off: np.ndarray
    unigram: np.ndarray
    weight: float = 1.0
    penalty: float = 0.0
    beam: float = 30.0
    # The intercept and slopes that turn a word's evidence into the log odds that it is right.
    calibration: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0)

    dimensions: ClassVar = {"repeats": ("unit",), "frames": ("unit",)}

    @classmethod
    def of(
        cls,
        context: ContextUnits,
        units: np.ndarray,
        variants: Counter[tuple[str, tuple[str, ...]]],
        sentences: Sequence[Sequence[str]],
        *,
        loop: bool,
    ) -> "Decoder":
        """`units` label the training frames, and `variants` counts each word's pronunciations.

        Those with an untrained phone are left out.
        """
        usable = sorted(each for each in variants if min(units_of(context, each[1])) >= 0)
        words = sorted({word for word, _ in usable})
        numbers = {word: number for number, word in enumerate(words)}
        owners, counts = (
            np.array([numbers[word] for word, _ in usable]),
            np.array([variants[each] for each in usable], float),
        )
        chances = counts / np.maximum.reduceat(counts, ragged.runs(owners)[0])[owners]
        grammar = bigram(
            [[numbers[word] for word in each if word in numbers] for each in sentences],
            len(words),
            loop=loop,
        )
        pairs, pair_chances, back_off, unigram = grammar
        return cls(
            context,
            stay_chances(units, context.count),
            np.bincount(units, minlength=context.count),
            words,
            owners,
            chances,
            np.array([" ".join(phones) for _, phones in usable]),
            pairs,
            pair_chances,
            back_off,
            unigram,
        )

    def decode(self, scores: np.ndarray) -> tuple[list[Heard], np.ndarray]:
        """The words in scores (frame, unit), and each frame's unit."""
        return self.search(scores)[:2]

    def search(self, scores: np.ndarray) -> tuple[list[Heard], np.ndarray, np.ndarray]:
        """What `decode` gives, and the evidence (word, measure) behind each word's confidence."""
        graph, variants, firsts = self._network
        scaled = scores / np.float32(self.weight)
        for beam in (self.beam, np.inf):
            if len(states := viterbi(graph, scaled, beam)[1]):
                break
        else:
            return [], scores.argmax(axis=1), np.empty((0, len(self.calibration) - 1))
        units = graph.columns[states]
        entered = firsts[states] & np.r_[True, states[1:] != states[:-1]]
        starts, ends = ragged.runs(np.cumsum(entered) * (variants[states] >= 0))
        own_phone = self._phone_numbers[units][:, None] == self._phone_numbers
        sureness = ragged.sums((softmax(scores) * own_phone).sum(axis=1), ends - starts) / (
            ends - starts
        )
        stays = np.diff(ragged.runs(states), axis=0).ravel()
        stillness = np.maximum.reduceat(stays.repeat(stays), starts) / (ends - starts)
        spoken = variants[states[starts]] >= 0
        starts, ends = starts[spoken], ends[spoken]
        evidence = _evidence(sureness[spoken], stillness[spoken])
        intercept, *slopes = self.calibration
        log_odds = intercept + evidence @ slopes
        words = [self.words[word] for word in self.variant_words[variants[states[starts]]]]
        confidence = (1 + np.tanh(log_odds / 2)) / 2
        heard = list(map(Heard, words, starts.tolist(), ends.tolist(), confidence.tolist()))
        return heard, units, evidence

    @cached_property
    def _phone_numbers(self) -> np.ndarray:
        return np.unique(self.context.phones, return_inverse=True)[1]

    @cached_property
    def _network(self) -> tuple[StateGraph, np.ndarray, np.ndarray]:
        """The graph, each state's pronunciation or −1, and which states begin one.

        Chains of states: the pronunciations, then a pause after each word and before the first.
        """
        size, spoken = len(self.words), len(self.variant_words)
        pause = [max(unit, 0) for unit in self.context.of(EDGE, PAUSE, EDGE)]
        chains = [
            units_of(self.context, each.split(" ")) for each in self.variant_phones.tolist()
        ] + [pause] * (size + 1)
        lengths, columns = np.array([len(each) for each in chains]), np.concatenate(chains)
        firsts, every, hub = ragged.starts_of(lengths), np.arange(len(columns)), len(columns)
        lasts, leave = firsts + lengths - 1, _TRANSITION_SCALE * np.log1p(-self.repeats[columns])
        histories, inner = (
            np.r_[self.variant_words, np.arange(size + 1)],
            np.setdiff1d(every, lasts),
        )
        entry = np.log(self.variant_chances) - self.penalty
        # Each seen pair joins every chain that ends its history to every pronunciation of its word.
        enders, starters = (
            ragged.members(histories, size + 1),
            ragged.members(self.variant_words, size + 1),
        )
        links = np.array(
            [
                (a, b, n)
                for n, (h, w) in enumerate(self.pairs.tolist())
                for a in enders[h]
                for b in starters[w]
            ],
            int,
        ).reshape(-1, 3)
        before, after, link_weights = (
            links[:, 0],
            links[:, 1],
            np.log(self.pair_chances)[links[:, 2]],
        )
        arcs = [
            (every, every, _TRANSITION_SCALE * np.log(self.repeats[columns])),
            (inner, inner + 1, leave[inner]),
            (lasts, firsts[spoken + histories], leave[lasts] + _PAUSE_WEIGHT),
            (lasts[before], firsts[after], leave[lasts[before]] + link_weights + entry[after]),
            (lasts, np.full(len(lasts), hub), leave[lasts] + np.log(self.back_off[histories])),
            (
                np.full(spoken, hub),
                firsts[:spoken],
                np.log(self.unigram[self.variant_words]) + entry,
            ),
        ]
        opening, closing = self.back_off[size] * self.unigram, self.back_off * self.unigram[size]
        for chances, side in ((opening, 0), (closing, 1)):
            at_edge = self.pairs[:, side] == size
            chances[self.pairs[at_edge, 1 - side]] = self.pair_chances[at_edge]
        initial, final = np.full((2, hub + 1), -np.inf)
        initial[firsts[:spoken]], initial[firsts[-1]] = log(opening[self.variant_words]) + entry, 0
        final[lasts] = log(closing[histories])
        graph = from_arcs(
            np.r_[columns, SILENT],
            initial,
            final,
            *(np.concatenate(each) for each in zip(*arcs, strict=True)),
        )
        variants = np.r_[np.arange(spoken), np.full(size + 1, -1)].repeat(lengths)
        return graph, variants, np.isin(every, firsts[:spoken])


def _evidence(shares: np.ndarray, stillness: np.ndarray) -> np.ndarray:
    """Three measures of each word of a sentence.

    They are the log odds of its own phones' share of the scores; the sentence's mean of that, which
    is low for speech outside the vocabulary; and the excess of the part of the word that one state
    holds, which only a steady sound has.
    """
    shares = np.clip(shares, 1e-6, 1 - 1e-6)
    own = np.log(shares / (1 - shares))
    mean = np.full(len(own), own.sum() / max(len(own), 1))
    return np.column_stack([own, mean, np.maximum(stillness - _MOST_STILLNESS, 0)])


def units_of(context: ContextUnits, phones: Sequence[str]) -> list[int]:
    """A word's units, STATES a phone."""
    units = [unit for each in in_context(phones, EDGE) for unit in context.of(*each)]
    return units or [-1] * STATES
