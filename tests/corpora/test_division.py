"""Whatever a split holds out is held out of every corpus."""

import random
from itertools import product

import pytest

from phonotrace import InputError
from phonotrace.corpora.division import divide
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.stages import align


def corpus(speakers, sessions="12", tested=None, **columns):
    """`tested` says from a speaker and a session whether the token is in the given test set."""
    tokens = []
    for speaker, session, word in product(speakers, sessions, "xy"):
        cells = columns | ({"session": session} if session != "-" else {})
        if tested:
            cells["split"] = "test" if tested(speaker, session) else "train"
        tokens.append(Utterance(speaker + session + word, "", speaker, word, columns=cells))
    return tokens


def divided(split, own, train_on=(), test_on=()):
    corpora = [own, *train_on, *test_on]
    for number, tokens in enumerate(corpora):
        for token in tokens:
            token.corpus = number
    tokens = [token for tokens in corpora for token in tokens]
    roles = ["split"] + ["train"] * len(train_on) + ["test"] * len(test_on)
    names = [f"corpus{number}" for number in range(len(corpora))]
    return tokens, divide(tokens, roles, names, SplitSettings.parse(split), 0)


def further_training(tokens, fold):
    return {tokens[i].id[:2] for i in fold.train if tokens[i].corpus}


@pytest.mark.parametrize(
    ("split", "tested", "kept"),
    [
        ({"by": "speaker"}, None, "b1 b2 z1 z2"),
        ({"by": "SESSION"}, None, "a2 b2 z2"),
        ({"test": {"speaker": ["A"]}}, None, "b1 b2 z1 z2"),
        ({"test": {"speaker": ["a"], "session": ["1"]}}, None, "a2 b1 b2 z1 z2"),
        ({"test": {"session": ["1"]}, "hold_out": "speaker"}, None, "b2 z2"),
        ({"given": True}, lambda speaker, _: speaker == "a", "b1 b2 z1 z2"),
        ({"given": True}, lambda _, session: session == "1", "a1 a2 b1 b2 z1 z2"),
        ({"given": True, "hold_out": "speaker"}, lambda _, session: session == "1", "b1 b2 z1 z2"),
        ({"folds": 4}, None, "a1 a2 b1 b2 z1 z2"),
    ],
)
def test_train_on_loses_what_the_first_fold_holds_out_and_no_more(split, tested, kept):
    tokens, division = divided(split, corpus("abc", tested=tested), [corpus("abz")])
    assert further_training(tokens, division.folds[0]) == set(kept.split())


def test_the_given_test_set_of_train_on_is_held_out():
    first = {"tested": lambda _, session: session == "1"}
    tokens, division = divided({}, corpus("ab", **first), [corpus("az", **first)])
    assert further_training(tokens, division.folds[0]) == {"a2", "z2"}


def test_speakers_are_held_out_when_the_split_goes_by_groups_of_them():
    own = corpus("ab", dialect="north") + corpus("cd", dialect="south")
    tokens, division = divided({"by": "dialect"}, own, [corpus("acz", "3")])
    assert [further_training(tokens, fold) for fold in division.folds] == [
        {"c3", "z3"},
        {"a3", "z3"},
    ]
    assert "a, c are taken to be those tested" in division.notes[1]
    assert "gives no dialect for 2 utterances" in division.notes[0]


def test_the_same_speakers_without_the_held_out_column_are_refused():
    with pytest.raises(InputError, match=r"by session.*corpus1.*speakers a; add that column"):
        divided({"by": "session"}, corpus("ab"), [corpus("az", "-")])


def test_unknown_speakers_match_nobody_and_the_notes_say_so():
    unknown = corpus("ab")
    for token in unknown:
        token.anonymous = True
    tokens, division = divided({"by": "speaker"}, corpus("abc"), [unknown])
    assert further_training(tokens, division.folds[0]) == {"a1", "a2", "b1", "b2"}
    assert "corpus1 gives no speaker for 8" in division.notes[0]


def test_a_leading_zero_makes_another_speaker_and_a_note():
    tokens, division = divided({"by": "speaker"}, corpus(["01", "02"]), [corpus(["1"])])
    assert sum(tokens[i].corpus for i in division.folds[0].train) == 4
    assert "'01' and '1' count as two people" in division.notes[0]


def test_test_on_has_a_fold_of_its_own_so_that_the_main_result_keeps_its_training():
    split = {"test": {"speaker": ["a"]}}
    tokens, division = divided(split, corpus("abc"), test_on=[corpus("abz")])
    sides = [
        ["".join(sorted({tokens[i].speaker for i in side})) for side in (fold.train, fold.test)]
        for fold in division.folds
    ]
    assert sides == [["bc", "a"], ["c", "bz"]]
    with pytest.raises(InputError, match=r"every training speaker.*speaker_prefix"):
        divided(split, corpus("abc"), test_on=[corpus("bc")])


def test_a_test_on_speaker_of_a_held_out_dialect_is_held_out_of_train_on():
    own = corpus("ab", dialect="north") + corpus("cd", dialect="south")
    tokens, division = divided(
        {"by": "dialect"}, own, [corpus("z")], [corpus("z", dialect="north")]
    )
    north, south = division.folds
    assert {tokens[i].speaker for i in north.test} == set("abz")
    assert [further_training(tokens, fold) for fold in (north, south)] == [set(), {"z1", "z2"}]


def test_a_row_that_is_in_two_tables_is_not_both_trained_on_and_tested():
    tables = [corpus("ab"), corpus("ab")]
    for table in tables:
        for number, token in enumerate(table):
            token.values = [number + 0.5]
    tokens, division = divided({"folds": 2}, tables[0], tables[1:])
    for fold in division.folds:
        assert len(fold.train) == 8
        assert not {tokens[i].id for i in fold.train} & {tokens[i].id for i in fold.test}


@pytest.mark.parametrize("seed", range(40))
def test_no_model_or_aligner_meets_a_speaker_who_is_held_out(seed):
    rng = random.Random(seed)
    split = rng.choice(
        [
            {"by": "speaker"},
            {"by": "speaker", "folds": 2},
            {"test": {"speaker": ["a", "b"]}},
            {"given": True, "hold_out": "speaker"},
        ]
    )
    own = corpus("abcde", tested=lambda _, session: session == "1")
    others = [corpus(rng.sample("abcdwxyz", rng.randint(1, 6)), "3") for _ in range(3)]
    tokens, division = divided(split, own, others[:2], others[2:])
    tested = sorted(i for fold in division.folds for i in fold.test if tokens[i].corpus == 3)
    assert [tokens[i] for i in tested] == others[2]
    taught_by = {}
    for number, utterances in enumerate([own, *others[:2]]):
        barred = division.barred_for.items()
        reasons = {tokens[i].id: why for i, why in barred if tokens[i].corpus == number}
        for training, labelled in align._groups(utterances, reasons).values():
            taught_by |= {id(each): {one.speaker for one in training} for each in labelled}
    for fold in division.folds:
        heard = set().union(*({tokens[i].speaker} | taught_by[id(tokens[i])] for i in fold.train))
        assert not heard & {tokens[i].speaker for i in fold.test}
