import pytest
from helpers import write

from phonotrace import InputError
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.words import choose_language, citation_form, note_on_unknown, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Don’t,” she SAID—twice.", "don't she said twice"),
        ("21 or 3rd, in 1984", "twenty one or third in nineteen eighty four"),
        ("$5 & 2.5%", "five dollars and two point five percent"),
        ("the well-worn cat/dog", "the well worn cat dog"),
        ("... !", ""),
    ],
)
def test_text_becomes_spoken_words(text, words):
    found = words_of(text, Lexicon())
    assert " ".join(each.label for each in found) == words
    assert not any(each.doubt for each in found)


def test_an_exact_entry_wins_over_clean_up(here):
    lexicon = Lexicon.read(
        write("own.dict", ";;; long and short\nka:\tk a:\nka k a\nKA(2) 0.5 g a\n")
    )
    assert [each.pronunciations for each in words_of("ka: ka, KA", lexicon)][0::2] == [
        (("k", "a:"),),
        (("g", "a"),),
    ]
    assert not choose_language(lexicon, ["ka: ka"]).english
    with pytest.raises(InputError, match="not English"):
        choose_language(lexicon, ["some other words"])


def test_letters_digits_and_direct_phones():
    assert [
        " ".join(citation_form(label, Lexicon())) for label in ("A", "7", "[B L IH K]", "zzqx")
    ] == ["EY", "S EH V AH N", "B L IH K", ""]
    assert [
        len(words_of(text, Lexicon())[0].pronunciations) for text in ("A B C", "a B grade", "A CAT")
    ] == [1, 2, 2]


def test_unknown_words_are_guessed_or_caught_and_listed():
    guessed, caught = words_of("unzippers xqolu", Lexicon())
    assert (guessed.doubt, " ".join(guessed.pronunciations[0])) == ("guessed", "AH N Z IH P ER Z")
    assert (caught.doubt, caught.pronunciations) == ("unknown", (("spn",),))
    assert (
        "xqolu (2), unzippers (1, guessed)"
        in note_on_unknown(["xqolu unzippers", "Xqolu!"], Lexicon(), "guess")[0]
    )
    with pytest.raises(InputError, match="xqolu"):
        note_on_unknown(["xqolu"], Lexicon(), "stop")
