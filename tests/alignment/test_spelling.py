"""Pronunciations from spelling."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import write

from phonotrace.alignment import dictionary, guessing
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.spelling.graphones import run_lengths
from phonotrace.alignment.spelling.model import SpellingModel, phone_errors
from phonotrace.alignment.spelling.ngrams import EDGE, NGrams
from phonotrace.alignment.words import guessed_lexicon, words_of
from phonotrace.numerics import jit

# Made-up languages, as the sounds of their syllables' parts.
CYRILLIC = (
    {"п": "p", "т": "t", "дж": "dʒ", "щ": "ʃ tʃ", "м": "m", "л": "l"},
    {"а": "a", "о": "o", "я": "j a", "уь": "u"},
)
DEVANAGARI = {"क": "k", "म": "m", "त": "t", "र": "r", "स": "s"}, {"": "ə", "ा": "aː", "ि": "i"}
HANGUL = {"ᄀ": "k", "ᄂ": "n", "ᄆ": "m", "ᄉ": "s"}, {"ᅡ": "a", "ᅩᆫ": "o n", "ᅵᆯ": "i l"}


def made_up(language, count):
    rng = random.Random(0)
    entries = {}
    while len(entries) < count:
        parts = [rng.choice(sorted(kind.items())) for _ in range(4) for kind in language]
        word = Lexicon().lower("".join(letters for letters, _ in parts))
        entries[word] = [tuple(" ".join(phones for _, phones in parts).split())]
    return list(entries.items())


def test_held_out_english_words_have_few_phone_errors():
    entries = list(dictionary.entries())
    random.Random(0).shuffle(entries)
    model = SpellingModel.fit(entries[len(entries) // 20 :], stress=True)
    for stress, most in ((False, 0.07), (True, 0.095)):
        errors, phones = phone_errors(model, entries[:500], stress=stress)
        assert phones > 3000
        assert errors < most * phones


@pytest.mark.parametrize("language", [CYRILLIC, DEVANAGARI, HANGUL])
def test_any_regular_spelling_is_learned(language):
    entries = made_up(language, 220)
    lexicon = Lexicon(dict(entries[20:]), english=False)
    for word, (phones,) in entries[:20]:
        (found,) = words_of(f"«{word.upper()}»", lexicon)
        assert (found.label, found.pronunciations[0], found.doubt) == (word, phones, "guessed")


def test_no_guess_without_evidence():
    (word, _), *entries = made_up(CYRILLIC, 200)
    words, pronunciations = zip(*entries, strict=True)
    arbitrary = dict(zip(words, random.Random(0).sample(pronunciations, len(words)), strict=True))
    for known, text in ((entries[:5], word), (entries, f"{word}ф"), (arbitrary, word)):
        (found,) = words_of(text, Lexicon(dict(known), english=False))
        assert (found.pronunciations, found.doubt) == ((("spn",),), "unknown")


def test_letters_take_the_phones_they_spell():
    entries = [(word, own[0]) for word, own in made_up(CYRILLIC, 100)]
    assert run_lengths([("щамя", ("ʃ", "tʃ", "a", "m", "j", "a")), *entries])[0] == [2, 1, 1, 2]


def test_ngram_probabilities_sum_to_one_after_any_history():
    rng = np.random.default_rng(0)
    symbols = np.r_[EDGE, rng.choice(6, 400, p=[0.2, 0.4, 0.2, 0.1, 0.05, 0.05]), EDGE]
    ngrams = NGrams.fit(symbols, 6, order=4)
    nodes = ngrams.start(50)
    for _ in range(6):
        scores, _ = ngrams.step(nodes.repeat(6), np.tile(np.arange(6), 50))
        np.testing.assert_allclose(np.exp(scores).reshape(50, 6).sum(axis=1), 1, rtol=1e-5)
        _, nodes = ngrams.step(nodes, rng.integers(1, 6, 50))


def test_guesses_can_be_passed_back_as_a_lexicon(here):
    text = "Tagliamonte's ξένο zorp, Zorp (laughs) th- 12 the"
    listing = guessed_lexicon([text], Lexicon())
    assert "\n# ξένο\n" in listing
    lexicon = Lexicon.read(write("guessed.txt", listing))
    assert list(lexicon.entries) == ["zorp", "tagliamonte's"]
    before, after = words_of(text, Lexicon()), words_of(text, lexicon)
    assert [each.pronunciations for each in after] == [each.pronunciations for each in before]
    assert [each.doubt for each in after[:3]] == ["", "unknown", ""]
    assert guessed_lexicon(["the (laughs)"], Lexicon()) == ""


def test_a_kept_model_is_used_again_but_never_for_other_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_cache_folder", lambda: tmp_path)
    monkeypatch.setattr(guessing, "_WORTH_KEEPING", 0)
    (word, phones), *entries = made_up(CYRILLIC, 150)
    shouted = {each: [tuple(map(str.upper, own[0]))] for each, own in entries}
    assert guessing.guessed(word, Lexicon(dict(entries), english=False)) == phones
    assert guessing.guessed(word, Lexicon(shouted, english=False))[0][0] == phones[0][0].upper()
    guessing._model.cache_clear()
    monkeypatch.delattr(SpellingModel, "fit")
    assert guessing.guessed(word, Lexicon(dict(entries), english=False)) == phones


def test_remembered_arrays_are_computed_once_and_again_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_cache_folder", lambda: tmp_path)
    calls = []

    def compute():
        calls.append(1)
        return {"values": np.arange(100_000)}

    def total(_):
        return jit.remembered_arrays("sample", compute)["values"].sum()

    with ThreadPoolExecutor(4) as pool:
        (expected,) = set(pool.map(total, range(4)))
    assert len(calls) == 1
    stored = tmp_path / "sample.npz"
    stored.write_bytes(stored.read_bytes()[:1000])
    assert (total(None), len(calls)) == (expected, 2)
