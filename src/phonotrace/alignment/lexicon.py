"""Pronunciations: the user's own, over the English dictionary."""

import hashlib
import json
import math
import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from phonotrace.alignment import dictionary
from phonotrace.alignment.dictionary import ENGLISH_PHONES, VOWELS, Pronunciation
from phonotrace.alignment.lexicon_files import read_entries
from phonotrace.errors import InputError
from phonotrace.phones import SILENCE, class_of, without_stress

PAUSE, CATCH_ALL = "sil", "spn"
_REDUCED = {"AX": "AH", "IX": "IH", "AXR": "ER", "DX": "T"}
# Phones outside ARPAbet are a habit, and no slip, in at least this many entries and this share.
_HABIT_ENTRIES, _HABIT_SHARE = 3, 0.05
# Montreal's tools write a probability of 0 for a pronunciation that they never heard.
_LEAST_PROBABILITY = 1e-6


@lru_cache(1000)
def as_english(phone: str) -> str:
    """The phone in the English model's set, or empty if it has no such phone."""
    name = without_stress(phone).upper()
    name = _REDUCED.get(name, name)
    if name.lower() in (PAUSE, CATCH_ALL):
        return name.lower()
    return name if name in ENGLISH_PHONES else ""


@lru_cache(1000)
def acoustic_name(phone: str) -> str:
    """The name under which a phone is modelled. English vowels share a model across stresses."""
    return without_stress(phone) if as_english(phone) else phone


def phones_as_text(labels: list[str]) -> str:
    """English phones as a transcript, in brackets from pause to pause; empty for other phones."""
    runs = [
        list(run)
        for is_pause, run in groupby(labels, lambda label: class_of(label) == SILENCE)
        if not is_pause
    ]
    if not all(as_english(label) for run in runs for label in run):
        return ""
    return " ".join(f"[{' '.join(run).upper()}]" for run in runs)


def is_english_vowel(phone: str) -> bool:
    return as_english(phone) in VOWELS


def with_plain_apostrophes(text: str) -> str:
    return re.sub("[’‘ʼ`´]", "'", text)


@lru_cache(100_000)
def folded(word: str) -> str:
    """In lower case, with plain apostrophes."""
    # Python lowers İ to an i with a second dot.
    composed = unicodedata.normalize("NFC", word).replace("İ", "i")
    return with_plain_apostrophes(composed).lower()


def without_accents(word: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare)


@dataclass
class Lexicon:
    """Words and their pronunciations.

    Parameters
    ----------
    entries
        The user's pronunciations by word. They replace the English ones for the same words.
    english
        Whether the phones are ARPAbet, so that the English dictionary supplies all other words.
    stress
        Whether English vowels carry stress digits. Other phone sets stay as they are written. With
        None, so do the user's English entries, and the dictionary's have no stress.
    probabilities
        For the words that have them, a probability per pronunciation.
    first_foreign
        The file and line of the first phone that is not English, for messages.

    Examples
    --------
    >>> Lexicon({"blick": [("B", "L", "IH", "K")]})["Blick"]
    [('B', 'L', 'IH1', 'K')]
    """

    entries: dict[str, list[Pronunciation]] = field(default_factory=dict)
    english: bool = True
    stress: bool | None = True
    probabilities: dict[str, list[float]] = field(default_factory=dict)
    first_foreign: str = field(default="", compare=False)

    @classmethod
    def of(cls, entries: dict[str, list[list[str]]], **others: Any) -> "Lexicon":
        """From fields that have been through JSON."""
        return cls({word: list(map(tuple, own)) for word, own in entries.items()}, **others)

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> "Lexicon":
        """Read a lexicon in CMU's form, Montreal's or CSV."""
        variants: dict[str, dict[Pronunciation, float]] = {}
        first_foreign = ""
        for line, word, phones, probability in read_entries(path, encoding):
            variants.setdefault(word, {}).setdefault(phones, probability)
            if not first_foreign and not all(map(as_english, phones)):
                first_foreign = f"{path}, line {line}"
        return cls(
            {word: list(own) for word, own in variants.items()},
            probabilities={
                word: list(own.values())
                for word, own in variants.items()
                if len(set(own.values())) > 1
            },
            first_foreign=first_foreign,
        )

    def with_entries(self, other: "Lexicon") -> "Lexicon":
        """This lexicon, with the other's entries in place of its own for the same words."""
        if self.english and other.foreign_phones:
            raise other.foreign_phone_error("this aligner knows only those")
        kept = {word: own for word, own in self.probabilities.items() if word not in other.entries}
        return replace(
            self, entries=self.entries | other.entries, probabilities=kept | other.probabilities
        )

    def __getitem__(self, word: str) -> list[Pronunciation]:
        """Empty for an unknown word."""
        return list(self.variants(word))

    def variants(self, word: str) -> dict[Pronunciation, float]:
        """The word's pronunciations, the likeliest first, each with its log probability."""
        if not (headword := self.headword(word)):
            listed = (
                dictionary.look_up(folded(word), stress=bool(self.stress)) if self.english else []
            )
            return dict.fromkeys(listed, 0.0)
        own = self.entries[headword]
        probabilities = self.probabilities.get(headword, [1.0] * len(own))
        found: dict[Pronunciation, float] = {}
        for phones, probability in sorted(
            zip(own, probabilities, strict=True), key=lambda pair: -pair[1]
        ):
            log_probability = math.log(max(probability, _LEAST_PROBABILITY))
            labels = tuple(phones) if self.stress is None else self.as_written_out(phones, word)
            found.setdefault(labels, log_probability)
        return found

    def headword(self, word: str) -> str:
        """The user's entry for a word, in the nearest letter case; empty if there is none."""
        if word in self.entries:
            return word
        if not self.entries:
            return ""
        lower = self.lower(word)
        found = self._headwords.get(with_plain_apostrophes(word)) or self._headwords.get(lower)
        if not found and word != lower:
            # Capitals often lose their accents, as in Greek and French, and ß becomes SS.
            loose = self._headwords_by_capitals.get(without_accents(lower).casefold(), "")
            if word.isupper() or loose[1:] == lower[1:]:
                return loose
        return found or ""

    def lower(self, word: str) -> str:
        """In lower case, by Turkish rules if the lexicon has a dotless i."""
        if "I" in word and "ı" in self.alphabet:
            dotless = folded(word.replace("I", "ı"))
            if dotless in self._headwords or folded(word) not in self._headwords:
                return dotless
        return folded(word)

    def as_written_out(self, phones: Pronunciation, word: str = "") -> Pronunciation:
        """English phones with a stress digit on every vowel, or on none, as `stress` says."""
        if not self.english:
            return tuple(phones)
        if not self.stress:
            return tuple(without_stress(each) if as_english(each) else each for each in phones)
        lacks_digit = [is_english_vowel(each) and not each[-1].isdigit() for each in phones]
        if not any(lacks_digit):
            return tuple(phones)
        if any(is_english_vowel(each) and each.endswith("1") for each in phones):
            digits = ["0"] * len(phones)
        else:
            marked = dictionary.stressed(folded(word), tuple(map(as_english, phones)))
            digits = [
                "0" if own.upper() in _REDUCED else each[-1:]
                for own, each in zip(phones, marked, strict=True)
            ]
        return tuple(
            phone + digit if lacks else phone
            for phone, digit, lacks in zip(phones, digits, lacks_digit, strict=True)
        )

    def has_other_phone_set(self) -> bool:
        """Whether the entries are in some set other than ARPAbet.

        Raises
        ------
        InputError
            If they are ARPAbet but for a few phones, which must then be slips.
        """
        if not self.foreign_phones:
            return False
        pronunciations = [phones for own in self.entries.values() for phones in own]
        affected = sum(not all(map(as_english, phones)) for phones in pronunciations)
        if affected >= max(_HABIT_ENTRIES, _HABIT_SHARE * len(pronunciations)):
            return True
        # Consonants say little: most alphabets share them with ARPAbet.
        used = [phone for phones in pronunciations for phone in phones]
        foreign = sum(not as_english(phone) for phone in used)
        english = [phone for phone in used if as_english(phone)]
        is_lone_slip = foreign == 1 and english and all(map(str.isupper, english))
        if is_lone_slip or sum(map(is_english_vowel, english)) >= foreign:
            raise self.foreign_phone_error("the lexicon's other phones are, so mend it")
        return True

    def foreign_phone_error(self, reason: str) -> InputError:
        phone, word = next(iter(self.foreign_phones.items()))
        return InputError(
            f"{self.first_foreign or 'lexicon'}: '{phone}' in '{word}' is not an English "
            f"(ARPAbet) phone; {reason}"
        )

    @cached_property
    def phones(self) -> dict[str, str]:
        """Each phone of the user's entries, with the first word that has it."""
        found: dict[str, str] = {}
        for word, own in self.entries.items():
            for phones in own:
                for phone in phones:
                    found.setdefault(phone, word)
        return found

    @cached_property
    def foreign_phones(self) -> dict[str, str]:
        return {phone: word for phone, word in self.phones.items() if not as_english(phone)}

    @cached_property
    def digest(self) -> str:
        """Of the user's entries."""
        return hashlib.sha256(json.dumps(self.entries, sort_keys=True).encode()).hexdigest()

    @cached_property
    def alphabet(self) -> frozenset[str]:
        """The characters that the user's words are spelt with."""
        return frozenset("".join(self.entries))

    @cached_property
    def _headwords(self) -> dict[str, str]:
        in_any_case = {folded(word): word for word in reversed(self.entries)}
        return in_any_case | {with_plain_apostrophes(word): word for word in self.entries}

    @cached_property
    def _headwords_by_capitals(self) -> dict[str, str]:
        return {without_accents(folded(word)).casefold(): word for word in reversed(self.entries)}
