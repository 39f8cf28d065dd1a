"""Which phones each letter of a lexicon stands for, found by expectation maximisation.

A graphone is one letter with the run of phones that it spells, which may be empty: `box` is
b:B, o:AA, x:K-S.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonotrace.alignment.dictionary import Pronunciation

_ITERATIONS = 8
# Each iteration looks at no more than about this many entries.
_SAMPLE = 10_000
_BLOCK = 2000
# Without a cost for silent letters and for runs of phones, a few long graphones explain everything.
_UNEVEN_WEIGHT = 0.3
_LONGEST_RUN = 6


@dataclass
class _Block:
    """Entries with the same number of letters and the same number of phones."""

    members: np.ndarray
    letters: np.ndarray  # (letter, entry)
    runs: list[np.ndarray]  # for each length of run, its number at each (first phone, entry)


def run_lengths(entries: Sequence[tuple[str, Pronunciation]]) -> list[list[int]]:
    """For each entry, how many phones each letter spells; empty if it has too many phones."""
    ratios = [len(phones) / len(word) for word, phones in entries]
    longest = int(np.clip(np.ceil(np.percentile(ratios, 95)), 2, _LONGEST_RUN))
    blocks, lengths, letter_count = _blocks(entries, longest)
    costs = _UNEVEN_WEIGHT ** np.abs(lengths - 1.0)
    weights = np.tile(costs, (letter_count, 1))
    step = len(entries) // _SAMPLE + 1
    for _ in range(_ITERATIONS):
        counts = np.full(weights.shape, 1e-6)
        for block in blocks:
            _add_expected_counts(counts, block, weights, step)
        weights = costs * counts / counts.sum(axis=1, keepdims=True)
    found: list[list[int]] = [[] for _ in entries]
    for block in blocks:
        for member, own in zip(block.members, _best_runs(block, weights).T.tolist(), strict=True):
            found[member] = own
    return found


def _blocks(
    entries: Sequence[tuple[str, Pronunciation]], longest: int
) -> tuple[list[_Block], np.ndarray, int]:
    """The entries as numbers, the length of each numbered run, and the number of letters."""
    letter_numbers: dict[str, int] = {}
    phone_numbers: dict[str, int] = {}
    run_numbers: dict[tuple[int, ...], int] = {(): 0}
    blocks = []
    for members in _same_shape(entries, longest):
        words, pronunciations = zip(*(entries[i] for i in members), strict=True)
        letters = _numbered(words, letter_numbers)
        phones = _numbered(pronunciations, phone_numbers)
        runs = [np.zeros((len(phones) + 1, len(members)), np.int32)]
        for length in range(1, min(longest, len(phones)) + 1):
            # A run is a shorter run and one more phone.
            codes = runs[-1][:-1].astype(np.int64) * len(phone_numbers) + phones[length - 1 :]
            distinct, inverse = np.unique(codes, return_inverse=True)
            numbers = [
                run_numbers.setdefault(
                    (length, *divmod(code, len(phone_numbers))), len(run_numbers)
                )
                for code in distinct.tolist()
            ]
            runs.append(np.array(numbers, np.int32)[inverse].reshape(codes.shape))
        blocks.append(_Block(np.array(members), letters, runs))
    return blocks, np.array([run[0] if run else 0 for run in run_numbers]), len(letter_numbers)


def _same_shape(entries: Sequence[tuple[str, Pronunciation]], longest: int) -> Iterator[list[int]]:
    shapes: dict[tuple[int, int], list[int]] = {}
    for index, (word, phones) in enumerate(entries):
        if len(phones) <= longest * len(word):
            shapes.setdefault((len(word), len(phones)), []).append(index)
    for members in shapes.values():
        for start in range(0, len(members), _BLOCK):
            yield members[start : start + _BLOCK]


def _numbered(sequences: Sequence[Sequence[str]], numbers: dict[str, int]) -> np.ndarray:
    rows = [[numbers.setdefault(item, len(numbers)) for item in each] for each in sequences]
    return np.array(rows, np.int32).T


def _add_expected_counts(counts: np.ndarray, block: _Block, weights: np.ndarray, step: int) -> None:
    """The forward-backward algorithm, over every `step`th entry."""
    letters = block.letters[:, ::step]
    runs = [each[:, ::step] for each in block.runs]
    arcs = [weights[letters[:, None], each] for each in runs]
    forward = np.zeros((len(letters) + 1, *runs[0].shape))
    backward = np.zeros_like(forward)
    forward[0, 0] = 1
    backward[-1, -1] = 1
    for place in range(len(letters)):
        back = len(letters) - 1 - place
        for length, arc in enumerate(arcs):
            starts = arc.shape[1]
            forward[place + 1, length:] += forward[place, :starts] * arc[place]
            backward[back, :starts] += backward[back + 1, length:] * arc[back]
    total = np.maximum(forward[-1, -1], np.finfo(float).tiny)
    for length, arc in enumerate(arcs):
        shares = forward[:-1, : arc.shape[1]] * arc * backward[1:, length:] / total
        np.add.at(counts, (letters[:, None], runs[length]), shares)


def _best_runs(block: _Block, weights: np.ndarray) -> np.ndarray:
    """The Viterbi path's run lengths, as (letter, entry)."""
    scores = np.full(block.runs[0].shape, -np.inf)
    scores[0] = 0
    choices = []
    for letters in block.letters:
        offers = np.full((len(block.runs), *scores.shape), -np.inf)
        for length, runs in enumerate(block.runs):
            offers[length, length:] = scores[: len(runs)] + np.log(weights[letters, runs])
        # Rounding breaks ties the same way in every word: the first l of `ll` has the sound.
        choices.append(offers.round(6).argmax(axis=0))
        scores = offers.max(axis=0)
    entries = np.arange(len(block.members))
    ends = np.full(len(entries), len(scores) - 1)
    lengths = []
    for choice in reversed(choices):
        lengths.append(choice[ends, entries])
        ends = ends - lengths[-1]
    return np.array(lengths[::-1])
