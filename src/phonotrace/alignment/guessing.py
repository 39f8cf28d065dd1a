"""Guesses at words that are in no lexicon, and at the sounds of broken-off words."""

import hashlib
import random
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotrace.alignment import dictionary
from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE, Lexicon, Pronunciation, is_english_vowel
from phonotrace.alignment.spelling.model import Entry, Guess, SpellingModel, phone_errors
from phonotrace.phones import without_stress

# A lexicon must show, on words held out of it, that most of the phones it guesses are right. Such
# guesses place a word far better than the catch-all does.
_LEAST_WORDS, _TRIAL_WORDS, _MOST_PHONE_ERRORS = 20, 100, 0.4
_TRIAL_FOLDS = 5
# An English lexicon of this size is taken as a dictionary in its own right.
_WHOLE_DICTIONARY = 20_000
# A model of fewer words takes less time to train than is worth a file.
_WORTH_KEEPING = 5000
_MOST_GUESSES, _LEAST_PROBABILITY = 3, 0.15
_TRAINING = threading.Lock()


def guessed(word: str, lexicon: Lexicon) -> list[Pronunciation]:
    """The best few guesses at a word in lower case; none where a guess would be unsafe."""
    model = _model_for(lexicon) if any(map(str.isalpha, word)) else None
    return _best(_guesses(model, word), word, lexicon) if model else []


def fragment_sounds(
    fragment: str, completions: list[Pronunciation], lexicon: Lexicon
) -> list[Pronunciation]:
    """How a word that was broken off may sound, given the word that the speaker then finished."""
    if lexicon.english and fragment == "th" and not completions:
        # Few words begin with DH, but they are the commonest.
        return [("DH",), ("TH",)]
    model = _model_for(lexicon)
    guesses = model.beginnings(fragment) if model else []
    if lexicon.english and not set(fragment) & set("aeiouy"):
        guesses = [each for each in guesses if not any(map(is_english_vowel, each.phones))]
    likely = _best(guesses, fragment, lexicon)
    if likely and completions:
        return [_nearest_beginning(phones, likely) for phones in completions]
    return likely


def _nearest_beginning(phones: Pronunciation, guesses: list[Pronunciation]) -> Pronunciation:
    def distance(length: int) -> tuple[int, int]:
        start = list(map(without_stress, phones[:length]))
        edits = sum(Levenshtein.distance(start, list(map(without_stress, g))) for g in guesses)
        return edits, abs(length - len(guesses[0]))

    return phones[: min(range(1, len(phones) + 1), key=distance)]


def _best(guesses: list[Guess], word: str, lexicon: Lexicon) -> list[Pronunciation]:
    likely = guesses[:1] + [each for each in guesses[1:] if each.probability >= _LEAST_PROBABILITY]
    return [lexicon.as_written_out(each.phones, word) for each in likely[:_MOST_GUESSES]]


@lru_cache(50_000)
def _guesses(model: SpellingModel, word: str) -> list[Guess]:
    return model.guesses(word)


class _Source:
    """The lexicon that a model learns from. Two with the same entries are equal."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.is_dictionary = lexicon.english and len(lexicon.entries) < _WHOLE_DICTIONARY
        self.key = "english" if self.is_dictionary else f"{lexicon.english} {lexicon.digest}"

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Source) and self.key == other.key


def _model_for(lexicon: Lexicon) -> SpellingModel | None:
    with _TRAINING:
        return _model(_Source(lexicon))


@lru_cache(4)
def _model(source: _Source) -> SpellingModel | None:
    # This brings in numba, which `phonotrace check` otherwise does without.
    from phonotrace.numerics.jit import remembered_arrays

    def train() -> dict[str, np.ndarray]:
        if source.is_dictionary:
            return SpellingModel.fit(dictionary.entries(), stress=True).as_arrays()
        entries = _training_entries(source.lexicon)
        stress = source.lexicon.english and any(each[-1] == "1" for each in source.lexicon.phones)
        if not _guesses_well(entries, stress):
            return {"refused": np.array(True)}
        return SpellingModel.fit(entries, stress=stress).as_arrays()

    if source.is_dictionary or len(source.lexicon.entries) >= _WORTH_KEEPING:
        arrays = remembered_arrays(f"spelling-{_digest(source)}", train)
    else:
        arrays = train()
    return None if "refused" in arrays else SpellingModel.from_arrays(arrays)


def _digest(source: _Source) -> str:
    """Of all that a model depends on: its words, and the code that learns from them."""
    here = Path(__file__)
    files = [
        *(here.with_name(name) for name in (here.name, "dictionary.py", "lexicon.py")),
        here.parent.with_name("phones.py"),
        *sorted(here.with_name("spelling").glob("*.py")),
        *(dictionary.source_files() if source.is_dictionary else ()),
    ]
    digest = hashlib.sha256(source.key.encode())
    for path in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


def _training_entries(lexicon: Lexicon) -> list[Entry]:
    spoken: dict[str, list[Pronunciation]] = {}
    for word, own in sorted(lexicon.entries.items()):
        for phones in own:
            if word[0] not in "[<({" and not {CATCH_ALL, PAUSE} & set(phones):
                spoken.setdefault(lexicon.lower(word), []).append(tuple(phones))
    return list(spoken.items())


def _guesses_well(entries: list[Entry], stress: bool) -> bool:
    """Whether cross-validation finds few enough errors."""
    if len(entries) < _LEAST_WORDS:
        return False
    shuffled = random.Random(0).sample(entries, len(entries))
    size = min(len(entries) // _TRIAL_FOLDS, _TRIAL_WORDS)
    errors = phones = 0
    for start in range(0, min(size * _TRIAL_FOLDS, _TRIAL_WORDS), size):
        model = SpellingModel.fit(shuffled[:start] + shuffled[start + size :], stress=stress)
        tally = phone_errors(model, shuffled[start : start + size], stress=not stress)
        errors += tally.errors
        phones += tally.phones
    return phones > 0 and errors <= _MOST_PHONE_ERRORS * phones
