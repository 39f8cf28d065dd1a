"""The English dictionary, with or without stress.

Its phones are those of the CMU dictionary in pocketsphinx's wheel, which the English acoustic model
was built for. That copy has no stress, so stress comes from the edition in gruut-lang-en. The two
disagree on one word in ten and gruut has fewer variants, so stress is carried over vowel by vowel.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from difflib import SequenceMatcher
from functools import cache, lru_cache
from pathlib import Path

Pronunciation = tuple[str, ...]

_IPA_VOWELS = {
    "ɑ": "AA", "æ": "AE", "ʌ": "AH", "ə": "AH", "ɔ": "AO", "aʊ": "AW", "aɪ": "AY", "ɛ": "EH",
    "ɚ": "ER", "eɪ": "EY", "ɪ": "IH", "i": "IY", "oʊ": "OW", "ɔɪ": "OY", "ʊ": "UH", "u": "UW",
}  # fmt: skip
_IPA_CONSONANTS = {
    "b": "B", "t͡ʃ": "CH", "d": "D", "ð": "DH", "f": "F", "ɡ": "G", "h": "HH", "d͡ʒ": "JH", "k": "K",
    "l": "L", "m": "M", "n": "N", "ŋ": "NG", "p": "P", "ɹ": "R", "s": "S", "ʃ": "SH", "t": "T",
    "θ": "TH", "v": "V", "w": "W", "j": "Y", "z": "Z", "ʒ": "ZH",
}  # fmt: skip
_FROM_IPA = _IPA_CONSONANTS | {
    mark + symbol: vowel + digit
    for symbol, vowel in _IPA_VOWELS.items()
    for mark, digit in (("", "0"), ("ˈ", "1"), ("ˌ", "2"))
}
VOWELS = frozenset(_IPA_VOWELS.values())
ENGLISH_PHONES = VOWELS | frozenset(_IPA_CONSONANTS.values())
# The vowels that others are reduced to.
_WEAK = frozenset({"AH", "IH", "ER"})
_ENDING_PHONES = 4
# Weak forms to which gruut gives stress.
_UNSTRESSED = {("to", "T IH"): "T IH0", ("just", "JH IH S T"): "JH IH0 S T"}


def english_folder() -> Path:
    import pocketsphinx

    return Path(pocketsphinx.__file__).parent / "model" / "en-us"


def source_files() -> tuple[Path, Path]:
    """The dictionary of phones, and the one that has stress."""
    import gruut_lang_en

    return english_folder() / "cmudict-en-us.dict", gruut_lang_en.get_lang_dir() / "lexicon.db"


@lru_cache(20_000)
def look_up(word: str, *, stress: bool) -> list[Pronunciation]:
    """The pronunciations of a word in lower case; none if it is not in the dictionary."""
    listed = _phones_by_variant()
    found: list[Pronunciation] = []
    while phones := listed.get(f"{word}({len(found) + 1})" if found else word):
        found.append(tuple(phones.split()))
    if not found:
        found = list(dict.fromkeys(map(_plain, _stressed_forms(word))))
    return [stressed(word, phones) for phones in found] if stress else found


def entries() -> Iterator[tuple[str, list[Pronunciation]]]:
    """Every word that is spelt with letters and apostrophes alone, with stress."""
    for word in sorted({*_phones_by_variant(), *_ipa_by_word()}):
        if re.fullmatch("[a-z']+", word):
            yield word, look_up(word, stress=True)


def stressed(word: str, phones: Pronunciation) -> Pronunciation:
    """These ARPAbet phones, with the stress that the word has or that words like it have."""
    if weak := _UNSTRESSED.get((word, " ".join(phones))):
        return tuple(weak.split())
    if len(phones) > len(word.replace(".", "")) and _plain(spelt := letter_names(word)) == phones:
        return spelt
    models = _stressed_forms(word)
    for model in models:
        if _plain(model) == phones:
            return model
    if not models:
        parts = [_stressed_forms(part) for part in re.findall(r"[^-.']+", word.removesuffix("'s"))]
        if parts and all(parts):
            models = [tuple(phone for forms in parts for phone in forms[0])]
    digits = _carried_over(phones, models) or _by_analogy(phones)
    remaining = iter(digits)
    return tuple(phone + next(remaining) if phone in VOWELS else phone for phone in phones)


def letter_names(word: str) -> Pronunciation:
    """The word spelt out, with stress; empty if it has a letter outside the English alphabet."""
    if not re.fullmatch("[a-z.]+", word):
        return ()
    # The article comes before the letter a.
    return tuple(phone for letter in word.replace(".", "") for phone in _stressed_forms(letter)[-1])


def _carried_over(phones: Pronunciation, models: list[Pronunciation]) -> str:
    """A digit per vowel, from the most similar model; empty if its main stress finds no place."""
    if not models:
        return ""
    model = max(models, key=lambda each: SequenceMatcher(None, phones, _plain(each)).ratio())
    vowels = _vowels(phones)
    marked = [phone for phone in model if phone[-1].isdigit()]
    if len(marked) != len(vowels):
        partners = {
            own + step: model[other + step]
            for own, other, size in SequenceMatcher(
                None, phones, _plain(model)
            ).get_matching_blocks()
            for step in range(size)
        }
        marked = [partners.get(i, phone + "0") for i, phone in enumerate(phones) if phone in VOWELS]
    digits = "".join(
        "0" if vowel in ("AH", "ER") and vowel != partner[:-1] else partner[-1]
        for vowel, partner in zip(vowels, marked, strict=True)
    )
    is_weak_form = len(vowels) == 1 and vowels[0] in _WEAK and len(phones) <= 3
    return digits if "1" in digits or is_weak_form else ""


@lru_cache(10_000)
def _by_analogy(phones: Pronunciation) -> str:
    """The commonest stress among words with the same vowels and the most similar ending."""
    vowels = _vowels(phones)
    if len(vowels) <= 1:
        return "1" * len(vowels)
    similar = [_from_ipa(each) for each in _ipa_by_vowels().get(vowels, ())]
    for size in range(_ENDING_PHONES, 0, -1):
        if closest := [each for each in similar if _plain(each[-size:]) == phones[-size:]]:
            similar = closest
            break
    patterns = Counter("".join(p[-1] for p in each if p[-1].isdigit()) for each in similar)
    for pattern, _ in patterns.most_common():
        if pattern.count("1") == 1:
            return pattern
    # English stresses one of the last three syllables, and seldom the last.
    full = [i for i, vowel in enumerate(vowels[:-1]) if vowel not in _WEAK]
    main = full[-1] if full else max(len(vowels) - 3, 0)
    return "".join("1" if i == main else "2" if i in full else "0" for i in range(len(vowels)))


def _vowels(phones: Iterable[str]) -> Pronunciation:
    return tuple(phone for phone in phones if phone in VOWELS)


def _plain(phones: Pronunciation) -> Pronunciation:
    return tuple([phone.rstrip("012") for phone in phones])


def _from_ipa(text: str) -> Pronunciation:
    return tuple([_FROM_IPA[symbol] for symbol in text.split()])


def _stressed_forms(word: str) -> list[Pronunciation]:
    return [_from_ipa(each) for each in _ipa_by_word().get(word, "").splitlines()]


@cache
def _phones_by_variant() -> dict[str, str]:
    """By `word`, `word(2)` and so on. Entries stay as text, since few are ever looked up."""
    lines = (english_folder() / "cmudict-en-us.dict").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines)


@cache
def _ipa_by_word() -> dict[str, str]:
    """A line for each pronunciation."""
    # `immutable` takes no lock, which a read-only or network file system may not grant.
    address = f"{source_files()[1].absolute().as_uri()}?immutable=1"
    found: dict[str, str] = {}
    with closing(sqlite3.connect(address, uri=True)) as database:
        for word, ipa in database.execute("SELECT word, phonemes FROM word_phonemes ORDER BY id"):
            found[word] = f"{found[word]}\n{ipa}" if word in found else ipa
    return found


@cache
def _ipa_by_vowels() -> dict[Pronunciation, list[str]]:
    vowel_of = {symbol: name[:-1] for symbol, name in _FROM_IPA.items() if name[-1].isdigit()}
    found: dict[Pronunciation, list[str]] = {}
    for ipa in "\n".join(_ipa_by_word().values()).splitlines():
        vowels = tuple([vowel_of[symbol] for symbol in ipa.split() if symbol in vowel_of])
        found.setdefault(vowels, []).append(ipa)
    return found
