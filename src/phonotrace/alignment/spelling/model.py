"""The joint-sequence model: n-grams over graphones, read in both directions."""

import json
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotrace.alignment.dictionary import Pronunciation
from phonotrace.alignment.spelling.graphones import run_lengths
from phonotrace.alignment.spelling.ngrams import EDGE, NGrams
from phonotrace.phones import without_stress

Entry = tuple[str, Sequence[Pronunciation]]
Graphone = tuple[str, Pronunciation]


class _View(NamedTuple):
    """One of the n-gram models whose log probabilities are weighted and summed."""

    order: int
    backward: bool
    weight: float


# The first two propose pronunciations, and the others only rank them. `stressless` pools graphones
# that differ in stress alone, `vowels` sees little but the vowels, and `pairs` keeps a chance
# likeness to one long word from overruling a regular spelling.
_VIEWS = {
    "forward": _View(7, False, 0.3),
    "backward": _View(7, True, 0.3),
    "stressless": _View(7, True, 0.4),
    "vowels": _View(9, False, 0.25),
    "pairs": _View(2, False, 0.2),
}
_WITH_STRESS = ("forward", "backward", "stressless", "vowels")
_WITHOUT_STRESS = ("forward", "backward", "pairs")
_BEAM_SIZE, _BEAM_WIDTH = 24, 12.0
# The log odds against a word with no main stress, or several.
_STRESS_PENALTY = 4.0
_RANKED = 20
_LONGEST_WORD = 64


class Guess(NamedTuple):
    phones: Pronunciation
    probability: float


class Tally(NamedTuple):
    errors: int
    phones: int


def letters_of(word: str) -> str:
    """Accents and the parts of a Hangul syllable count as letters, so that rare ones are few."""
    return unicodedata.normalize("NFD", word)


@dataclass(frozen=True, eq=False)
class SpellingModel:
    graphones: list[Graphone]  # by symbol
    ngrams: dict[str, NGrams]  # by view

    @classmethod
    def fit(cls, entries: Iterable[Entry], *, stress: bool) -> Self:
        """Learn from words in lower case. `stress` says that the phones' digits are stress."""
        graphones, symbols = _as_graphones(entries, stress)
        ngrams = {}
        for name in _WITH_STRESS if stress else _WITHOUT_STRESS:
            view = _VIEWS[name]
            classes = _classes(name, graphones)
            sequence = classes[symbols[::-1] if view.backward else symbols]
            ngrams[name] = NGrams.fit(sequence, classes.max() + 1, view.order)
        return cls(graphones, ngrams)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        graphones = json.loads(arrays["graphones"].item())
        ngrams = {
            name: NGrams(*(arrays[f"{name}.{field}"] for field in NGrams._fields))
            for name in _VIEWS
            if f"{name}.keys" in arrays
        }
        return cls([(letter, tuple(phones)) for letter, phones in graphones], ngrams)

    def as_arrays(self) -> dict[str, np.ndarray]:
        return {"graphones": np.array(json.dumps(self.graphones))} | {
            f"{name}.{field}": values
            for name, ngrams in self.ngrams.items()
            for field, values in ngrams._asdict().items()
        }

    def guesses(self, word: str) -> list[Guess]:
        """Pronunciations, the best first; none if the word has a letter that was never seen."""
        letters = letters_of(word)
        if not self._can_spell(letters):
            return []
        forward, _ = self._search("forward", letters)
        backward, _ = self._search("backward", letters[::-1])
        paths = np.unique(np.concatenate([forward, backward[:, ::-1]]), axis=0)
        scores = np.zeros(len(paths))
        for name, ngrams in self.ngrams.items():
            view = _VIEWS[name]
            ordered = paths[:, ::-1] if view.backward else paths
            scores += view.weight * ngrams.score(self._view_classes[name][ordered])
        if self._has_stress:
            scores -= _STRESS_PENALTY * (self._main_stresses[paths].sum(axis=1) != 1)
        return self._ranked(paths, scores)

    def beginnings(self, start: str) -> list[Guess]:
        """How words that start with these letters begin, the best first."""
        letters = letters_of(start)
        return self._ranked(*self._search("forward", letters)) if self._can_spell(letters) else []

    def _can_spell(self, letters: str) -> bool:
        return 0 < len(letters) <= _LONGEST_WORD and set(letters) <= self._symbols_by_letter.keys()

    def _search(self, view: str, letters: str) -> tuple[np.ndarray, np.ndarray]:
        """A beam search, one letter at a time. Gives rows of symbols, and their scores."""
        ngrams = self.ngrams[view]
        nodes = ngrams.start(1)
        totals = np.zeros(1)
        paths = np.zeros((1, 0), int)
        for letter in letters:
            options = self._symbols_by_letter[letter]
            parents = np.arange(len(nodes)).repeat(len(options))
            symbols = np.tile(options, len(nodes))
            scores, reached = ngrams.step(nodes[parents], symbols)
            scores += totals[parents]
            kept = np.argsort(-scores, kind="stable")[:_BEAM_SIZE]
            kept = kept[scores[kept] > scores[kept[0]] - _BEAM_WIDTH]
            nodes = reached[kept]
            totals = scores[kept]
            paths = np.column_stack([paths[parents[kept]], symbols[kept]])
        return paths, totals

    def _ranked(self, paths: np.ndarray, scores: np.ndarray) -> list[Guess]:
        """Pool the paths that sound alike, and order them by their expected errors."""
        shares: dict[Pronunciation, float] = {}
        likeliest: dict[Pronunciation, Pronunciation] = {}
        for index in np.argsort(-scores, kind="stable")[:_RANKED]:
            phones = tuple(phone for symbol in paths[index] for phone in self.graphones[symbol][1])
            if phones:
                sounds = _stressless(phones) if self._has_stress else phones
                shares[sounds] = shares.get(sounds, 0) + np.exp(scores[index] - scores.max())
                likeliest.setdefault(sounds, phones)

        def expected_errors(sounds: Pronunciation) -> float:
            return sum(share * Levenshtein.distance(sounds, each) for each, share in shares.items())

        total = sum(shares.values())
        return [
            Guess(likeliest[sounds], float(shares[sounds] / total))
            for sounds in sorted(shares, key=expected_errors)
        ]

    @property
    def _has_stress(self) -> bool:
        return "stressless" in self.ngrams

    @cached_property
    def _main_stresses(self) -> np.ndarray:
        return np.array([sum(each[-1] == "1" for each in phones) for _, phones in self.graphones])

    @cached_property
    def _view_classes(self) -> dict[str, np.ndarray]:
        return {name: _classes(name, self.graphones) for name in self.ngrams}

    @cached_property
    def _symbols_by_letter(self) -> dict[str, np.ndarray]:
        symbols: dict[str, list[int]] = {}
        for symbol, (letter, _) in enumerate(self.graphones):
            symbols.setdefault(letter, []).append(symbol)
        return {letter: np.array(each) for letter, each in symbols.items()}


def phone_errors(model: SpellingModel, entries: Iterable[Entry], *, stress: bool = True) -> Tally:
    """Edits from each best guess to the word's nearest pronunciation, and that one's phones.

    Words that get no guess are left out. With `stress` false, stress digits are not compared.
    """
    tally: Counter[str] = Counter()
    compared = tuple if stress else _stressless
    for word, pronunciations in entries:
        if guesses := model.guesses(word):
            best = compared(guesses[0].phones)
            errors, phones = min(
                (Levenshtein.distance(best, compared(each)), len(each)) for each in pronunciations
            )
            tally.update(errors=errors, phones=phones)
    return Tally(tally["errors"], tally["phones"])


def _as_graphones(entries: Iterable[Entry], stress: bool) -> tuple[list[Graphone], np.ndarray]:
    """The distinct graphones, and the lexicon as one sequence of their numbers."""
    pairs = [
        (letters_of(word), phones)
        for word, pronunciations in entries
        for phones in pronunciations
        if max(len(word), len(phones)) <= _LONGEST_WORD
    ]
    lengths = run_lengths([(word, _stressless(each)) for word, each in pairs] if stress else pairs)
    numbers: dict[Graphone, int] = {("", ()): EDGE}
    symbols = [EDGE]
    for (letters, phones), runs in zip(pairs, lengths, strict=True):
        if runs:
            start = 0
            for letter, length in zip(letters, runs, strict=True):
                graphone = letter, phones[start : start + length]
                symbols.append(numbers.setdefault(graphone, len(numbers)))
                start += length
            symbols.append(EDGE)
    return list(numbers), np.array(symbols, np.int32)


def _classes(view: str, graphones: list[Graphone]) -> np.ndarray:
    """The symbol that a view sees for each graphone."""
    numbers: dict[Hashable, int] = {}
    classes = []
    for letter, phones in graphones:
        seen: Hashable = letter, phones
        if view == "stressless":
            seen = letter, _stressless(phones)
        elif view == "vowels" and phones and phones == _stressless(phones):
            seen = "consonant"
        classes.append(numbers.setdefault(seen, len(numbers)))
    return np.array(classes, np.int32)


def _stressless(phones: Iterable[str]) -> Pronunciation:
    return tuple(map(without_stress, phones))
