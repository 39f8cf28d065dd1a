from collections import Counter
from itertools import product

import pytest

from phonotrace import InputError
from phonotrace.corpora import splits
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.utterance import Utterance

TOKENS = [
    Utterance(
        f"{s}{w}{take}", "", s, w, columns={"split": "test" if take == 0 else "train"}, duration=1
    )
    for s, w, take in product("abcd", "xy", range(3))
]


def folds(seed=0, **values):
    settings = splits.resolved(SplitSettings.parse(values), TOKENS)
    for each, name in zip(TOKENS, splits.assign(TOKENS, settings, seed), strict=True):
        each.held_out_in = name
    return [
        [[TOKENS[i] for i in side] for side in (fold.train, fold.test)]
        for fold in splits.make_folds(TOKENS, settings, seed)
    ]


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({}, [(16, 8)]),
        ({"given": True, "hold_out": "speaker"}, [(12, 2)] * 4),
        ({"by": "speaker"}, [(18, 6)] * 4),
        ({"by": "Speaker", "folds": 2}, [(12, 12)] * 2),
        ({"test": {"speaker": ["a"]}}, [(18, 6)]),
    ],
)
def test_each_kind_of_split(settings, sizes):
    made = folds(**settings)
    assert [(len(train), len(test)) for train, test in made] == sizes
    for train, test in made:
        key = "speaker" if settings else "id"
        assert not {getattr(u, key) for u in train} & {getattr(u, key) for u in test}


def test_thinning_is_seeded_even_and_leaves_the_test_side():
    thinned = {"given": True, "train": {"include": {"speaker": ["a", "b"]}, "per_label": 2}}
    ((train, test),) = folds(**thinned)
    assert (Counter((u.speaker, u.label) for u in train), len(test)) == (
        dict.fromkeys(product("ab", "xy"), 1),
        8,
    )
    assert folds(**thinned) == [[train, test]] != folds(seed=1, **thinned)


def test_a_copy_of_test_audio_is_kept_out_of_training():
    tokens = [Utterance(str(n), digest=digest, duration=1) for n, digest in enumerate("aba")]
    made = [splits.Fold("test", [0, 1], [2])]
    assert splits.remove_leaks(tokens, made) == {0}
    assert made[0].train == [1]


def test_unknown_columns_and_values_are_named():
    with pytest.raises(InputError, match="did you mean 'speaker'"):
        folds(by="speeker")
    with pytest.raises(InputError, match="no utterance has speaker 'z'"):
        folds(test={"speaker": ["z"]})
