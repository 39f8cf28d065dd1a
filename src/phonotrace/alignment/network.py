"""A transcript as a state graph: every pronunciation, optional pauses, and phones in context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE
from phonotrace.alignment.words import Word
from phonotrace.models.hmm.graph import StateGraph, from_arcs

STATES = 3
# A phone's place in its word, numbered as the English model does.
INSIDE, FIRST, LAST, ALONE = range(4)
_PAUSE_WEIGHT = -6.0
# (left, phone, right, place) to each state's unit.
Units = Callable[[str, str, str, int], Sequence[int]]


class Phone(NamedTuple):
    label: str
    word: int  # its index in the transcript; −1 for a pause
    place: int


PAUSED = Phone(PAUSE, -1, ALONE)


def place_of(index: int, count: int) -> int:
    return (index == 0) * FIRST + (index == count - 1) * LAST


@dataclass
class Network:
    graph: StateGraph  # its columns index `units`
    units: np.ndarray
    phones: list[Phone]  # for each run of STATES states


def build(
    words: Sequence[Word], units: Units, stays: Callable[[np.ndarray], np.ndarray]
) -> Network:
    """`stays` gives the chance that each unit's state repeats."""
    phones, follows = _phone_lattice(words)
    precedes: list[list[int]] = [[] for _ in phones]
    for number, nexts in enumerate(follows):
        for each in nexts:
            precedes[each].append(number)
    copies: list[Phone] = []
    states: list[int] = []
    entries: dict[tuple[int, int], set[int]] = {}
    exits: dict[tuple[int, int], set[int]] = {}
    for number, phone in enumerate(phones[1:-1], 1):
        made: dict[tuple[int, ...], int] = {}
        for before in precedes[number]:
            for after in follows[number]:
                own = tuple(
                    units(phones[before].label, phone.label, phones[after].label, phone.place)
                )
                if own not in made:
                    made[own] = len(copies)
                    copies.append(phone)
                    states += own
                entries.setdefault((before, number), set()).add(made[own])
                exits.setdefault((number, after), set()).add(made[own])
    links = [
        (a, b) for pair, sources in exits.items() for a in sources for b in entries.get(pair, ())
    ]
    first = [copy for after in follows[0] for copy in entries[0, after]]
    last = [copy for before in precedes[-1] for copy in exits[before, len(phones) - 1]]
    used, columns = np.unique(states, return_inverse=True)
    pauses = np.array([phone.word < 0 for phone in copies])
    return Network(_joined(columns, stays(used)[columns], pauses, links, first, last), used, copies)


def _phone_lattice(words: Sequence[Word]) -> tuple[list[Phone], list[list[int]]]:
    """Phones, and those that may follow each. The first and last only mark the ends."""
    phones: list[Phone] = [PAUSED]
    follows: list[list[int]] = [[]]

    def add(phone: Phone, after: list[int]) -> int:
        for each in after:
            follows[each].append(len(phones))
        phones.append(phone)
        follows.append([])
        return len(phones) - 1

    ends = [0, add(PAUSED, [0])]
    for number, word in enumerate(words):
        starts, ends = ends, []
        for labels in word.pronunciations:
            if labels == (CATCH_ALL,):
                labels = labels * min(max(len(word.label) // 3, 1), 4)
            reached = starts
            for index, label in enumerate(labels):
                reached = [add(Phone(label, number, place_of(index, len(labels))), reached)]
            ends += reached
        ends.append(add(PAUSED, ends))
    add(PAUSED, ends)
    return phones, follows


def _joined(
    columns: np.ndarray,
    stays: np.ndarray,
    pauses: np.ndarray,
    links: list[tuple[int, int]],
    first: list[int],
    last: list[int],
) -> StateGraph:
    every, (before, after) = np.arange(len(columns)), np.array(links, int).reshape(-1, 2).T
    inner = every[every % STATES < STATES - 1]
    initial, final = np.full((2, len(columns)), -np.inf)
    initial[np.array(first) * STATES] = final[np.array(last) * STATES + STATES - 1] = 0
    # A pause may go round again, for breaths and noises within it.
    loops = np.flatnonzero(pauses)
    leaving = np.concatenate([inner, np.r_[before, loops] * STATES + STATES - 1])
    entering = np.concatenate([inner + 1, np.r_[after, loops] * STATES])
    weights = np.log1p(-stays[leaving]) + np.r_[0 * inner, pauses[after], 0 * loops] * _PAUSE_WEIGHT
    return from_arcs(
        columns,
        initial,
        final,
        np.r_[every, leaving],
        np.r_[every, entering],
        np.r_[np.log(stays), weights],
    )
