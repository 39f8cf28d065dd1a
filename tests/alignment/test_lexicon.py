"""Lexicon files, the choice of language, and stress."""

import math
import random
import re

import pytest
from helpers import write

from phonotrace import InputError
from phonotrace.alignment import dictionary
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.words import choose_language, note_on_model, words_of
from phonotrace.phones import without_stress

LUNA = {"luna": [("l", "u", "n", "a"), ("l", "u", "n")], "sol": [("s", "o", "l")]}


def read(text, encoding="utf-8"):
    return Lexicon.read(write("own.dict", text, encoding))


@pytest.mark.parametrize(
    "text",
    [
        ";;; CMU\nluna  l u n a\nluna(2)  l u n # short\nsol  s o l\n",
        "luna\t1\t0.0\t0.0\t0.0\tl u n a\nluna\t1\t0\t1\t1\tl u n\nsol\t2e-05\t0.1\t1\t1\ts o l\n",
        "luna 1 l u n a\nluna 1.0 l u n\nsol s o l\n",
        '"word","phones"\r\n"luna","l u n a"\r\n"luna","l u n"\r\n"sol","s o l"\r\n',
        "luna,l,u,n,a\nluna,l,u,n,\n,,,,\nsol,s,o,l,\n",
        "sep=;\nluna;0,5;l u n a\nluna;0,5;l u n\nsol;1;s o l\n",
        "My words;;\nPronunciation;Word;Notes\nl u n a;luna;moon\nl u n;luna;\ns o l;sol;a, b\n",
        "word,p1,p2,p3,p4\nluna,l,u,n,a\nluna,l,u,n\nsol,s,o,l\n",
        "word\tIPA\nluna\t/l u n a/\nluna\t/l u n/\nsol\t[s o l]\n",
        "luna,l u n a\nluna,l u n\n# added later\nsol\ts o l\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_form_reads_alike(here, text, encoding):
    assert read(text, encoding) == Lexicon(LUNA)


def test_digits_may_be_phones_and_commas_may_be_in_words(here):
    assert read("eux 2\nöl 2 l\nma m a 1\na 1 a\n1,000 m i l\n").entries == {
        "eux": [("2",)], "öl": [("2", "l")], "ma": [("m", "a", "1")], "a": [("1", "a")],
        "1,000": [("m", "i", "l")],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a a\nluna\n", "line 2: give the phones"),
        ("a a\n\nluna 0.5\n", "line 3: give the phones"),
        ("luna 2.5 l u n a\n", "line 1: the probability"),
        ("luna 0.5 0.2 l u n a\n", "line 1: '0.2' is no phone"),
        ("word,prob,phones\nluna,high,l u n a\n", "line 2: the probability 'high'"),
        ('a,a\nluna,"l u n a, l u n"\n', "line 2: 'a,' is no phone"),
        ("a,a\nla luna,l a l u n a\n", "line 2: 'la luna' is more than one word"),
        ("luna luna\ngato gato\n", "line 1: put spaces"),
    ],
)
def test_a_bad_line_is_named(here, text, message):
    with pytest.raises(InputError, match=f"own.dict, {message}"):
        read(text)


def test_probabilities_become_priors(here):
    lexicon = read("so\t0.25\t0.1\t1\t1\tS AH0\nso\t1\t0.1\t1\t1\tS OW1\nwe\t0.5\tW IY1\n")
    so, we = words_of("So we", lexicon)
    assert so.pronunciations == (("S", "OW1"), ("S", "AH0"))
    assert so.log_priors == pytest.approx((0, math.log(0.25)))
    assert we.log_priors == ()
    assert words_of("so", lexicon.with_entries(read("so S UW1\n")))[0].log_priors == ()


def test_an_exact_entry_wins_over_clean_up(here):
    lexicon = read(";;; long and short\nka:\tk a:\nka k a\nKA(2) 0.5 g a\n")
    assert [each.pronunciations for each in words_of("ka: ka, KA", lexicon)][0::2] == [
        (("k", "a:"),),
        (("g", "a"),),
    ]
    assert not choose_language(lexicon, ["ka: ka"]).english
    with pytest.raises(InputError, match=r"own.dict, line 2: 'a:' in 'ka:' is not an English"):
        choose_language(lexicon, ["some other words"])


@pytest.mark.parametrize("stray", ["[door slams]", "[p a t a]", "[B L IH KK]", "привет"])
def test_one_stray_token_never_changes_the_language(here, stray):
    english = read("so S OW1\nwe W IY1\n")
    assert choose_language(english, [f"so we {stray}"]).english
    assert choose_language(Lexicon(), ["so we", stray]).english
    assert not choose_language(
        read("luna l u n a\nsol s o l\nok OW1 K\n"), [f"luna {stray}"]
    ).english


def test_transcripts_of_phones_alone_need_no_lexicon():
    texts = ["[p a t a]", "[t a p a]"]
    lexicon = choose_language(Lexicon(), texts)
    assert words_of(texts[0], lexicon)[0].pronunciations == (("p", "a", "t", "a"),)
    assert "flat start, on phones that are not English" in note_on_model("flat", lexicon)


@pytest.mark.parametrize("others", ["", "so S OW1\nwe W IY1\n"])
def test_a_mistyped_phone_is_an_error(here, others):
    lexicon = read(f"# mine\nhome HH OQ1 M\n{others}")
    for use in (
        lambda: choose_language(lexicon, ["home"]),
        lambda: Lexicon().with_entries(lexicon),
    ):
        with pytest.raises(InputError, match=r"own.dict, line 2: 'OQ1' in 'home'"):
            use()


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("above", ["AH0 B AH1 V"]),
        ("to", ["T UW1", "T IH0", "T AH0"]),
        ("are", ["AA1 R", "ER0"]),
        ("endure", ["EH0 N D Y UH1 R", "IH0 N D UH1 R"]),
        ("parents'", ["P EH1 R AH0 N T S"]),
        ("cnn", ["S IY1 EH1 N EH1 N"]),
    ],
)
def test_stress_is_the_cmu_dictionarys(word, phones):
    assert [" ".join(each) for each in Lexicon()[word]] == phones


def test_stress_changes_none_of_pocketsphinxs_phones_or_variants():
    expected = {}
    for line in (
        (dictionary.english_folder() / "cmudict-en-us.dict").read_text("utf-8").splitlines()
    ):
        word, *phones = line.split()
        expected.setdefault(re.sub(r"\(\d+\)$", "", word), []).append(tuple(phones))
    for word in random.Random(0).sample(sorted(expected), 10_000):
        marked = dictionary.look_up(word, stress=True)
        assert [tuple(map(without_stress, each)) for each in marked] == expected[word]
        assert dictionary.look_up(word, stress=False) == expected[word]
        assert not dictionary.VOWELS & {phone for each in marked for phone in each}


def test_the_users_english_entries_gain_or_lose_stress_and_others_stay():
    entries = {
        "above": [("AH", "B", "AH", "V")],
        "zorpation": [("Z", "ER", "P", "EY", "SH", "AX", "N")],
        "half": [("HH", "AE1", "F", "AH")],
    }
    assert [" ".join(Lexicon(entries)[word][0]) for word in entries] == [
        "AH0 B AH1 V", "Z ER0 P EY1 SH AX0 N", "HH AE1 F AH0",
    ]  # fmt: skip
    assert Lexicon(entries, stress=False)["half"] == [("HH", "AE", "F", "AH")]
    tones = {"mao": [("m", "ao1"), ("m", "ao2")]}
    assert Lexicon(tones, english=False, stress=False)["mao"] == tones["mao"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("luna\tl u n a\tnoun\nsol\ts o l\n", "line 1: 'noun' follows the phones"),
        ("sol,s o l,\nluna,l u n a,l u n e\n", "line 2: 'l u n e' follows the phones"),
        ("Spanish lexicon\n\nluna,l u n a\nsol,s o l\n", "line 1: .* is a title"),
    ],
)
def test_notes_and_titles_are_never_taken_for_phones(here, content, message):
    with pytest.raises(InputError, match=message):
        Lexicon.read(write("own.txt", content))
