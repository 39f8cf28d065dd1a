"""Mistakes that would flatter a result stop `check`, and a run before its first job."""

import random
from pathlib import Path

import pytest
import yaml
from helpers import CORPORA, configure, real, tone, wav, word_corpus

from phonotrace import InputError
from phonotrace.cli import main
from phonotrace.corpora.spelling import lookalikes
from phonotrace.plan.config import load_config
from phonotrace.plan.workflow import Plan
from phonotrace.resources import ROOT
from phonotrace.sheets import read_csv, write_csv

VOWELS = read_csv(ROOT / "data/peterson_barney.csv")[:200]
NAMES = list(dict.fromkeys(row["Vowel"] for row in VOWELS))


def vowels(path="v.csv", change=lambda number, row: {}, **settings):
    write_csv(Path(path), [row | change(number, row) for number, row in enumerate(VOWELS)])
    corpus = {"format": "table", "path": path, "label": "Vowel", "speaker": "Speaker"}
    return corpus | {"columns": ["F1", "F2"]} | settings


@pytest.fixture
def refusal(here, capsys):
    """Gives the message with which planning and `check` both stop; empty if neither does."""

    def message(corpus, **experiment):
        configure(here, {"e": {"corpus": corpus, "models": {"knn": {}}} | experiment})
        status = main(["check"])
        said = capsys.readouterr().err.removeprefix("error: ").strip()
        if status:
            with pytest.raises(InputError) as error:
                Plan(load_config())
            assert said in str(error.value)
        else:
            Plan(load_config())
        return said

    return message


@pytest.mark.parametrize(
    "pair",
    ["George|george", "Ann Lee|ann_lee", "P-01|p01", "s1|s1.", "Jos\xe9|Jose\u0301", "José|Jose",
     "Ｓ１|S1", "s1|s1\u200b", "O'Neil|O’Neil", "7|7.0", "Иван|ИВАН", "s 1|s  1"],
)  # fmt: skip
def test_names_that_look_alike(pair):
    assert lookalikes(pair.split("|")) == [sorted(pair.split("|"))]


def test_names_that_differ():
    names = "01 1 s01 s1 s11 s1-1 1-12 11-2 1.1 11 -5 5 A A+ कमल कमला मीना मोना ? - Мой Мои"
    assert lookalikes(names.split()) == []


def test_a_speaker_in_two_spellings(refusal):
    def respelt(number, row):
        return {"Speaker": ["George", "george"][number % 2]} if number < 20 else {}

    assert "'George' (in v) and 'george' (in v)" in refusal(vowels(change=respelt))
    assert not refusal(vowels(change=respelt, distinct="george"))


def test_a_speaker_spelt_otherwise_in_another_corpus(refusal):
    own = vowels(change=lambda _, row: {"Speaker": f"s{row['Speaker']}"})
    more = vowels("w.csv", lambda _, row: {"Speaker": f"S{row['Speaker']}"})
    assert "'S1' (in w) and 's1' (in v)" in refusal(own, train_on=more)
    assert not refusal(own, train_on=more | {"speaker_prefix": "w"})


def test_the_splits_column_in_two_spellings(refusal):
    corpus = vowels(change=lambda number, _: {"site": ["York", "york ", "Leeds"][number % 3]})
    assert not refusal(corpus)
    assert "'York' (in v) and 'york'" in refusal(corpus, split={"test": {"site": "York"}})


def test_a_word_in_two_spellings_but_not_a_phonetic_contrast(refusal):
    def typed(number, row):
        return {"Vowel": "Heed" if number < 20 else "heed"} if row["Vowel"] == "iy" else {}

    def sampa(number, row):
        return {"Vowel": {"iy": "hid", "ih": "hId", "uw": "u", "uh": "U"}.get(row["Vowel"], "a")}

    assert "'Heed' and 'heed'" in refusal(vowels(change=typed))
    assert not refusal(vowels(change=sampa))


CODES = {
    "vowel's number": lambda n, row: NAMES.index(row["Vowel"]) + 1,
    "mistyped once": lambda n, row: NAMES.index(row["Vowel"]) if n else 99,
    "with gaps": lambda n, row: NAMES.index(row["Vowel"]) / 10 if n % 7 else "",
    "one of ten flags": lambda n, row: int(row["Vowel"] == "iy"),
    "row": lambda n, row: n + 1,
    "row, some deleted": lambda n, row: n + n // 3,
    "place in the list": lambda n, row: n % 20,
    "speaker and vowel": lambda n, row: 100 * int(row["Speaker"]) + NAMES.index(row["Vowel"]),
    "speaker": lambda n, row: row["Speaker"],
}


def features_of(source):
    assert main(["init", str(source), "-o", "new.yaml"]) == 0
    (experiment,) = yaml.safe_load(Path("new.yaml").read_text())["experiments"].values()
    return experiment["corpus"]["columns"]


@pytest.mark.parametrize("code", CODES)
def test_a_code_is_not_a_feature(refusal, code):
    corpus = vowels(change=lambda *row: {"x": CODES[code](*row)}, columns=["F1", "x"])
    assert "the feature 'x'" in refusal(corpus)
    assert not refusal(corpus | {"measured": "x"})
    assert features_of("v.csv") == ["F0", "F1", "F2", "F3"]


@pytest.mark.parametrize("spread", [1, 3, 40, 5000])
def test_measurements_may_separate_the_labels_perfectly(refusal, spread):
    rng = random.Random(0)

    def measured(number, row):
        return {"x": 10_000 * NAMES.index(row["Vowel"]) + rng.randint(0, spread)}

    assert not refusal(vowels(change=measured, columns=["F0", "F1", "F2", "F3", "x"]))
    assert "x" in features_of("v.csv")


def test_init_leaves_out_the_design(here):
    def design(number, row):
        return {"Repetition": number % 2, "age": 20 + int(row["Speaker"]) // 2, "rate": 16_000}

    assert features_of(vowels(change=design)["path"]) == ["F0", "F1", "F2", "F3"]


@real
def test_hillenbrands_measurements_all_pass(here):
    path = CORPORA / "hillenbrand/vowels.csv"
    assert features_of(path) == list(read_csv(path)[0])[5:]
    assert main(["check", "--configfile", "new.yaml"]) == 0


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"noise": 10}, "no audio to add it to"),
        ({"lexicon": "words.dict"}, "lexicon: this would have no effect"),
        ({"aligner": {"method": "flat"}}, "aligner: this would have no effect"),
        ({"models": {"minerva2": {"weights": "nosuch"}}}, "no column 'nosuch'"),
        ({"models": {"minerva2": {"weights": "Sex"}}}, "should be a plain number"),
        ({"models": {"minerva2": {"echo_of": [[], ["Sx"]]}}}, "no column 'Sx'"),
        ({"models": {"htm": {"top_sees": [4]}}}, "only 3 levels"),
    ],
)
def test_check_stops_where_a_run_would(refusal, experiment, message):
    assert message in refusal(vowels(), **experiment)


def test_corpora_need_the_same_features(refusal):
    assert "different features" in refusal(vowels(), test_on=vowels(columns=["F1"]))


def test_check_names_a_token_far_longer_than_the_rest(here, capsys):
    corpus = word_corpus("c", "AB")
    configure(here, {"e": {"corpus": corpus}})
    assert main(["check"]) == 0
    assert "Far longer" not in capsys.readouterr().out
    wav("c/audio/f1/0.wav", tone(20))
    assert main(["check"]) == 0
    assert "audio/f1/0 (20.0 s" in capsys.readouterr().out
