"""A transcript as a state graph: every reading and pronunciation, pauses, and phones in context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE
from phonotrace.alignment.words import UNKNOWN, Token, Word
from phonotrace.models.hmm.graph import StateGraph, from_arcs

STATES = 3
# A phone's place in its word, numbered as the English model does.
INSIDE, FIRST, LAST, ALONE = range(4)
# These units belong to no acoustic model. The first fits any word; the second also fits silence.
CATCH_ALL_UNIT, ANY_SOUND_UNIT = -1, -2
_CATCH_ALL_STAY = 0.8
# Log weights. A pause must be worth a few frames, and untranscribed sound about a short word.
_PAUSE_WEIGHT = -6.0
_UNTRANSCRIBED_WEIGHT = -50.0
# Any reading but the likeliest must fit a little better to be chosen.
_OTHER_READING_WEIGHT = -8.0
# Frames are far from independent, so their scores overstate the evidence about tenfold.
_PRIOR_SCALE = 10.0
# A word with no pronunciation lasts at least one phone for every three letters, up to this many.
_MOST_UNKNOWN_PHONES = 4
# (left, phone, right, place) to each state's unit.
Units = Callable[[str, str, str, int], Sequence[int]]


class Phone(NamedTuple):
    label: str
    word: int  # its word's index; −1 between words
    place: int


PAUSED = Phone(PAUSE, -1, ALONE)
UNTRANSCRIBED = Phone(CATCH_ALL, -1, ALONE)


def place_of(index: int, count: int) -> int:
    return (index == 0) * FIRST + (index == count - 1) * LAST


@dataclass
class Network:
    """The graph's states come in runs of `STATES`, one run for each phone in each context."""

    graph: StateGraph  # its columns index `units`
    units: np.ndarray
    words: list[Word]  # of all the readings
    phones: list[Phone]  # for each run
    depths: np.ndarray  # for each run, the fewest phones on a path that reaches it


@dataclass
class Lattice:
    """Phones, and those that may come before each. The first and last only mark the ends."""

    words: list[Word] = field(default_factory=list)
    phones: list[Phone] = field(default_factory=lambda: [PAUSED])
    precedes: list[list[int]] = field(default_factory=lambda: [[]])
    weights: list[float] = field(default_factory=lambda: [0.0])  # for entering each phone
    depths: list[int] = field(default_factory=lambda: [0])

    @classmethod
    def of(cls, tokens: Sequence[Token], *, untranscribed: bool) -> "Lattice":
        """With `untranscribed`, any pause may hold sound that the transcript leaves out."""
        lattice = cls()
        ends = lattice._add_pause([0], untranscribed, weight=0.0)
        for token in tokens:
            starts = ends
            ends = []
            for rank, (first, *rest) in enumerate(token):
                reached = lattice._add_word(first, starts, _OTHER_READING_WEIGHT if rank else 0.0)
                for word in rest:
                    reached = lattice._add_word(word, lattice._add_pause(reached, False))
                ends += reached
            ends = lattice._add_pause(ends, untranscribed)
        lattice._add(PAUSED, ends)
        return lattice

    def _add(self, phone: Phone, after: list[int], weight: float = 0.0) -> int:
        self.phones.append(phone)
        self.precedes.append(list(after))
        self.weights.append(weight)
        self.depths.append(min(self.depths[each] for each in after) + 1)
        return len(self.phones) - 1

    def _add_word(self, word: Word, after: list[int], weight: float = 0.0) -> list[int]:
        """Add each pronunciation, and give their last phones."""
        ends = []
        priors = word.log_priors or [0.0] * len(word.pronunciations)
        for labels, prior in zip(word.pronunciations, priors, strict=True):
            if labels == (CATCH_ALL,) and word.doubt == UNKNOWN:
                labels = labels * min(max(len(word.label) // 3, 1), _MOST_UNKNOWN_PHONES)
            reached = after
            for index, label in enumerate(labels):
                phone = Phone(label, len(self.words), place_of(index, len(labels)))
                entry = weight + _PRIOR_SCALE * (prior - max(priors)) if index == 0 else 0.0
                reached = [self._add(phone, reached, entry)]
            ends += reached
        self.words.append(word)
        return ends

    def _add_pause(
        self, after: list[int], untranscribed: bool, weight: float = _PAUSE_WEIGHT
    ) -> list[int]:
        """Add an optional pause, and give all that the next word may follow."""
        pause = self._add(PAUSED, after, weight)
        if untranscribed:
            self.precedes[pause].append(self._add(UNTRANSCRIBED, [pause], _UNTRANSCRIBED_WEIGHT))
        return [*after, pause]


def build(lattice: Lattice, units: Units, stays: Callable[[np.ndarray], np.ndarray]) -> Network:
    """Give each phone a run of states for each of its contexts.

    `stays` gives the chance that each unit's state repeats.
    """
    phones = lattice.phones
    follows: list[list[int]] = [[] for _ in phones]
    for number, earlier in enumerate(lattice.precedes):
        for each in earlier:
            follows[each].append(number)
    sources: list[int] = []  # for each run, its phone in the lattice
    states: list[int] = []
    entries: dict[tuple[int, int], set[int]] = {}
    exits: dict[tuple[int, int], set[int]] = {}
    for number, phone in enumerate(phones[1:-1], 1):
        catch_all: tuple[int, ...] = ()
        if phone.label == CATCH_ALL:
            is_word = phone.word >= 0 and lattice.words[phone.word].doubt == UNKNOWN
            catch_all = (CATCH_ALL_UNIT if is_word else ANY_SOUND_UNIT,) * STATES
        made: dict[tuple[int, ...], int] = {}
        for before in lattice.precedes[number]:
            for after in follows[number]:
                own = catch_all or tuple(
                    units(phones[before].label, phone.label, phones[after].label, phone.place)
                )
                if own not in made:
                    made[own] = len(sources)
                    sources.append(number)
                    states += own
                entries.setdefault((before, number), set()).add(made[own])
                exits.setdefault((number, after), set()).add(made[own])
    links = [(a, b) for pair, runs in exits.items() for a in runs for b in entries.get(pair, ())]
    first = [run for after in follows[0] for run in entries[0, after]]
    last = [run for before in lattice.precedes[-1] for run in exits[before, len(phones) - 1]]
    used, columns = np.unique(states, return_inverse=True)
    chances = np.where(used < 0, _CATCH_ALL_STAY, stays(np.maximum(used, 0)))
    runs = [phones[each] for each in sources]
    graph = _joined(
        columns, chances[columns], runs, np.array(lattice.weights)[sources], links, first, last
    )
    return Network(graph, used, lattice.words, runs, np.array(lattice.depths)[sources])


def _joined(
    columns: np.ndarray,
    stays: np.ndarray,
    runs: list[Phone],
    entry_weights: np.ndarray,
    links: list[tuple[int, int]],
    first: list[int],
    last: list[int],
) -> StateGraph:
    """Left-to-right runs of states, with an arc from one run's end to another's start per link."""
    states = np.arange(len(columns))
    inner = states[states % STATES < STATES - 1]
    before, after = np.array(links, int).reshape(-1, 2).T
    initial, final = np.full((2, len(columns)), -np.inf)
    initial[np.array(first) * STATES] = entry_weights[first]
    final[np.array(last) * STATES + STATES - 1] = 0
    # A pause may go round again, for breaths and noises within it.
    loops = np.flatnonzero([phone == PAUSED for phone in runs])
    leaving = np.r_[inner, np.r_[before, loops] * STATES + STATES - 1]
    entering = np.r_[inner + 1, np.r_[after, loops] * STATES]
    weights = np.r_[np.zeros(len(inner)), entry_weights[after], np.zeros(len(loops))]
    return from_arcs(
        columns,
        initial,
        final,
        np.r_[states, leaving],
        np.r_[states, entering],
        np.r_[np.log(stays), np.log1p(-stays[leaving]) + weights],
    )
