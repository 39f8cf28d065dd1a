from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonotrace.alignment.context import ContextUnits
from phonotrace.alignment.decoder import Decoder, bigram, units_of

SENTENCES = [["a", "b"], ["a", "b", "b"], ["c"]]
CONTEXT = ContextUnits.fit([("#", phone, "#") for phone in ("x", "y", "z", "sil")], 99)
PHONES = {"a": ("x",), "b": ("y",), "c": ("z",)}


def chances(loop):
    pairs, seen, back_off, unigram = bigram(
        [["abc".index(word) for word in each] for each in SENTENCES], 3, loop=loop
    )
    table = np.outer(back_off, unigram)
    table[pairs[:, 0], pairs[:, 1]] = seen
    return table


def test_the_bigram_is_a_distribution_that_prefers_what_it_saw():
    np.testing.assert_allclose(chances(False).sum(axis=1), 1)
    assert chances(False)[0].argmax() == 1


@settings(max_examples=12)
@given(st.integers(0, 999), st.booleans())
def test_the_decoder_finds_the_sentence_that_brute_force_does(seed, loop):
    frames, grammar = 10, np.log(chances(loop))
    scores = np.random.default_rng(seed).normal(0, 3, (frames, CONTEXT.count)).astype(np.float32)
    scores[:, units_of(CONTEXT, ["sil"])] = -99
    decoder = Decoder.of(
        CONTEXT, np.arange(CONTEXT.count), Counter(PHONES.items()), SENTENCES, loop=loop
    )
    decoder = replace(
        decoder, repeats=np.full(CONTEXT.count, 0.5), weight=2.0, penalty=0.5, beam=np.inf
    )

    def value(words):
        units = [unit for word in words for unit in units_of(CONTEXT, PHONES[word])]
        cuts = ([0, *each, frames] for each in combinations(range(1, frames), len(units) - 1))
        acoustic = max(
            scores[np.arange(frames), np.repeat(units, np.diff(each))].sum() for each in cuts
        )
        return (
            acoustic / 2
            - 0.5 * len(words)
            + sum(grammar[pair] for pair in pairwise([3, *map("abc".index, words), 3]))
        )

    heard, _ = decoder.decode(scores)
    assert value([each.word for each in heard]) == pytest.approx(
        max(value(words) for n in (1, 2, 3) for words in product("abc", repeat=n)), abs=1e-4
    )
    assert [each.first for each in heard] == [0, *(each.last for each in heard[:-1])]


def test_contexts_get_units_only_where_they_are_frequent():
    context = ContextUnits.fit([("p", "a", "t")] * 5 + [("k", "a", "t")], 3)
    common, rare, unseen = (context.of(left, "a", "t") for left in "pkq")
    assert rare == unseen
    assert [a == b for a, b in zip(common, rare, strict=True)] == [False, False, True]
    assert context.of("p", "never", "t") == [-1] * 3
