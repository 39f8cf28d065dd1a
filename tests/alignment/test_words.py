"""Transcripts as people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotrace import InputError
from phonotrace.alignment import guessing
from phonotrace.alignment.lexicon import Lexicon, as_english, is_english_vowel
from phonotrace.alignment.words import (
    Word,
    citation_form,
    note_on_unknown,
    tokens_of,
    words_of,
)

ENGLISH = Lexicon()


def other_language(**entries):
    return Lexicon({word: [tuple(own.split())] for word, own in entries.items()}, english=False)


def labels(text, lexicon=ENGLISH):
    return " ".join(word.label for word in words_of(text, lexicon))


def sounds(word):
    return [" ".join(phones) for phones in word.pronunciations]


def first_sounds(text, lexicon=ENGLISH):
    return [sounds(word)[0] for word in words_of(text, lexicon)]


def readings(text):
    (token,) = tokens_of(text, ENGLISH)
    return [" ".join(word.label for word in reading) for reading in token]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don’t,” she SAID—twice.", "don't she said twice"),
        ("the well-worn cat/dog", "the well worn cat dog"),
        ("... !", ""),
        ("'Hello,' he said...and left -- soon--", "hello he said and left soon"),
        ("((I think so)) *really*", "i think so really"),
        ("we (went home and [then she} came", "we went home and then she came"),
        ("so (.) we (0.5) went (pause 1.2)", "so we went"),
        ("<I want> [/] I want &-um (be)cause ice+cream [: cake] 0is b@l +...",
         "i want i want um 'cause ice cream b"),
        (">so fast< wo::rd °soft° = ↑yes=no ha(h)ppy o[kay", "so fast word soft yes no happy okay"),
        ("Mr. Smith, U.S. TV etc.", "mr smith u.s. tv etc"),
        ("uh um mm-hmm uh-huh Mhm erm hmmm", "uh um mm-hmm uh-huh mhm erm hmmm"),
        ("soft\u00adly\u200bnow", "softly now"),
    ],
)  # fmt: skip
def test_text_becomes_listed_words(text, words):
    assert labels(text) == words
    assert not any(each.doubt for each in words_of(text, ENGLISH))


@pytest.mark.parametrize(
    "mark",
    [
        "[door slams]", "[clears throat]", "[CLEARS THROAT]", "(laughs)", "{door slam}", "{LG}",
        "<no speech>", "/unclear/", "/RD-NAME-2/", "&=coughs", "(( ))", "(())", "((coughs))",
        "( )", "(?)", "xxx", "*sighs*", "++noise++", "[=! cries]", ".hhh", "♪", "（笑）", "[uh]",
        "[UH]", "[sh]", "[er]", "[uh oh]", "[points at the map]", "[laughs (softly)]",
    ],
)  # fmt: skip
@pytest.mark.parametrize("lexicon", [ENGLISH, other_language(so="s o", we="w e")])
def test_a_comment_is_one_catch_all(mark, lexicon):
    _, comment, _ = words_of(f"so {mark}, we", lexicon)
    assert comment == Word(mark, (("spn",),), "comment")


def test_brackets_that_may_hold_speech_leave_it_to_the_audio():
    assert readings("[yeah I know]") == ["[yeah I know]", "yeah i know"]
    assert readings("((the door was open))") == ["the door was open", "((the door was open))"]
    assert readings("(laughs)") == ["(laughs)"]
    assert labels("home[door\nslams]") == "home [door slams]"
    assert words_of("JOHN: we went", ENGLISH)[0].doubt == "comment"


@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize("pair", ["[]", "()", "{}", "<>"])
def test_brackets_far_apart_swallow_nothing(pair, count):
    assert labels(f"so {pair[0]}{'we ' * count}{pair[1]}") == "so" + " we" * count


def test_phones_in_square_brackets():
    assert first_sounds("[B L IH K] [b l ih k] [AH0 B AH1 V] [S]") == [
        "B L IH1 K", "b l ih1 k", "AH0 B AH1 V", "S",
    ]  # fmt: skip
    assert words_of("[B L IH KK]", ENGLISH) == [Word("[B L IH KK]", (("spn",),), "unknown")]
    assert first_sounds("[tʃ a ai] [il rit]", other_language(pai="p ai")) == ["tʃ a ai", "spn"]


@pytest.mark.parametrize(
    ("text", "label", "phones"),
    [
        ("s- so", "s-", ["S"]),
        ("w- we", "w-", ["W"]),
        ("th- the", "th-", ["DH"]),
        ("Th- uh, think", "th-", ["TH"]),
        ("th- we", "th-", ["DH", "TH"]),
        ("th— the", "th-", ["DH"]),
        ("st- we", "st-", ["S T"]),
        ("peo- people", "peo-", ["P IY1"]),
        ("ph- phone", "ph-", ["F"]),
        ("I- I", "i-", ["AY1"]),
        ("b-but", "b-", ["B"]),
        ("&+fr fruit", "fr-", ["F R"]),
        ("sh[e]- she", "sh-", ["SH"]),
    ],
)
def test_a_false_start_has_only_its_own_sounds(text, label, phones):
    word = words_of(text, ENGLISH)[0]
    assert (word.label, sounds(word), word.doubt) == (label, phones, "fragment")


def test_false_starts_in_a_language_with_too_few_words_to_learn_from():
    assert first_sounds("с- сад ко- сад", other_language(сад="s a t")) == [
        "s", "s a t", "spn", "s a t",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "phones", "doubt"),
    [
        ("goin'", "G OW1 IH0 N", ""),
        ("goin", "G OW1 IH0 N", "guessed"),
        ("chillin’", "CH IH1 L IH0 N", "guessed"),
        ("robin", "R AA1 B AH0 N", ""),
        ("'robin'", "R AA1 B AH0 N", ""),
        ("mothers'", "M AH1 DH ER0 Z", ""),
        ("thin", "TH IH1 N", ""),
        ("would've", "W UH1 D AH0 V", ""),
        ("mustn't've", "M AH1 S AH0 N T AH0 V", "guessed"),
        ("d'you", "D Y UW1", "guessed"),
        ("Zork's", "Z AO1 R K S", "guessed"),
        ("fridge's", "F R IH1 JH IH0 Z", "guessed"),
        ("sooo", "S OW1", "guessed"),
        ("naïve", "N AY2 IY1 V", "guessed"),
        ("QXB", "K Y UW1 EH1 K S B IY1", "guessed"),
        ("Q.X.B.", "K Y UW1 EH1 K S B IY1", "expanded"),
        ("unzippers", "AH0 N Z IH1 P ER0 Z", "guessed"),
        ("привет", "spn", "unknown"),
    ],
)
def test_english_forms(text, phones, doubt):
    (word,) = words_of(text, ENGLISH)
    assert (sounds(word)[0], word.doubt) == (phones, doubt)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2005", ["two thousand five", "two thousand and five", "twenty oh five"]),
        ("1984,", ["nineteen eighty four", "one thousand nine hundred eighty four"]),
        ("21", ["twenty one"]),
        ("150", ["one hundred fifty", "a hundred and fifty", "one fifty"]),
        ("1,500", ["one thousand five hundred", "fifteen hundred"]),
        ("0", ["zero", "oh"]),
        ("3rd", ["third"]),
        ("'80s", ["eighties"]),
        ("2.5%", ["two point five percent"]),
        (".5", ["point five"]),
        ("$5", ["five dollars"]),
        ("$1.5 million", ["one point five million dollars"]),
        ("£2k", ["two thousand pounds"]),
        ("$1.50", ["one dollar fifty", "a dollar fifty", "one dollar and fifty cents"]),
        ("$0.05", ["five cents"]),
        ("3:30", ["three thirty", "half past three"]),
        ("15:00", ["three o'clock", "fifteen hundred"]),
        ("3/4", ["three quarters", "three four"]),
        ("5–10", ["five to ten"]),
        ("555-0123", ["five five five zero one two three", "five five five oh one two three"]),
        ("&", ["and"]),
        ("Prof.", ["professor"]),
    ],
)
def test_numbers_and_abbreviations_have_several_readings(text, expected):
    assert readings(text)[0] == expected[0]
    assert set(expected) <= set(readings(text))
    (token,) = tokens_of(text, ENGLISH)
    assert {word.doubt for reading in token for word in reading} == {"expanded"}


def test_readings_that_depend_on_neighbours():
    assert (
        labels("May 5, at 3:30pm, No. 7, B52")
        == "may fifth at three thirty pm number seven b fifty two"
    )
    assert [len(tokens_of(text, ENGLISH)[1]) for text in ("the IT people", "DO IT NOW")] == [2, 1]


@pytest.mark.parametrize(
    ("entries", "text", "expected"),
    [
        ({"Weg": "v eː k", "weg": "v ɛ k"}, "Weg, «weg» Weg!", "v eː k|v ɛ k|v eː k"),
        ({"ta:": "t aː", "ta": "t a"}, "(ta:) ta:, Ta: ta.", "t aː|t aː|t aː|t a"),
        ({"straße": "ʃ t"}, "STRASSE „Straße“", "ʃ t|ʃ t"),
        ({"qué": "k e", "sí": "s i"}, "¿Qué? ¡SÍ!", "k e|s i"),
        ({"οδός": "o s"}, "ΟΔΟΣ, Οδός·", "o s|o s"),
        ({"да": "d a"}, "«Да» — ДА…", "d a|d a"),
        ({"ılık": "ɯ k", "ilik": "i k"}, "Ilık İlik ILIK İLİK", "ɯ k|i k|ɯ k|i k"),
        ({"है": "h ɛ", "नहीं": "n ĩ"}, "नहीं, है। है॥", "n ĩ|h ɛ|h ɛ"),
        ({"我们": "w o", "去": "tɕ y", "我": "o"}, "「我们去——」，去。我", "w o|tɕ y|tɕ y|o"),
        ({"l'": "l", "eau": "o", "qu'": "k"}, "L’eau qu'l'eau l'ouest", "l|o|k|l|o|l|spn"),
        ({"geht": "g eː t", "'s": "s"}, "geht's", "g eː t|s"),
        ({"a": "a", "-t": "t", "il": "i l"}, "a-t-il", "a|t|i l"),
        ({"été": "e t e"}, "e\u0301te\u0301 ETE 12", "e t e|e t e|spn"),
        ({"[rire]": "r", "a(n)": "a"}, "[rire] a(n)", "r|a"),
    ],
)
def test_case_punctuation_and_clitics_in_any_script(entries, text, expected):
    assert first_sounds(text, other_language(**entries)) == expected.split("|")


def test_letters_digits_and_direct_phones():
    plain = Lexicon(stress=False)
    assert [
        " ".join(citation_form(label, plain)) for label in ("A", "7", "[B L IH K]", "zzqx")
    ] == ["EY", "S EH V AH N", "B L IH K", ""]
    assert [
        len(words_of(text, ENGLISH)[0].pronunciations) for text in ("A B C", "a B grade", "A CAT")
    ] == [1, 2, 2]
    assert first_sounds("a (laughs) ((a)) dog")[0::2] == ["AH0", "AH0"]


def test_only_words_are_reported_as_unknown():
    (note,) = note_on_unknown(["ξένο unzippers (laughs) th- 12", "Ξένο!"], ENGLISH, "guess")
    assert "2 words are not in the lexicon: ξένο (2), unzippers (1, guessed)." in note
    assert note_on_unknown(["so [door slams] th- 12"], ENGLISH, "stop") == []
    with pytest.raises(InputError, match="unzippers"):
        note_on_unknown(["unzippers"], ENGLISH, "stop")


def test_nothing_is_trained_for_known_words(monkeypatch):
    monkeypatch.delattr(guessing, "_model_for")
    assert len(words_of("s- so we're goin' [xqolu zorp] in 1984, Dr. Lee's", ENGLISH)) == 11


PIECES = [
    *"[](){}<>/*-'’.,:$%&=+@#_ \n", " ", " ", "((", "))", "so", "th", "A", "B", "in", "'s", "'ll",
    "0", "12", "1984", "9" * 20, "²", "½", "٣", "İ", "é", "\u0301", "我", "AH", "million", "May",
]  # fmt: skip


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=20))
def test_any_text_gives_english_phones_with_stress_on_every_vowel(texts):
    for text in texts:
        assert all(word.pronunciations for word in words_of(text, other_language(so="s o")))
        for token in tokens_of(text, ENGLISH):
            assert token and all(token)
            for word in (word for reading in token for word in reading):
                assert word.label and word.pronunciations and all(word.pronunciations)
                for phone in (phone for phones in word.pronunciations for phone in phones):
                    assert as_english(phone)
                    assert phone[-1].isdigit() == is_english_vowel(phone)
