from itertools import product

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from phonotrace.corpora.utterance import Span
from phonotrace.evaluation import boundaries, events, statistics
from phonotrace.evaluation.edits import edits

WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=9)


@given(WORDS, WORDS)
def test_word_errors_are_jiwers(reference, found):
    peer = jiwer.process_words(" ".join(reference), " ".join(found))
    assert edits(reference, found) == (peer.substitutions, peer.deletions, peer.insertions)


@given(st.integers(0, 300), st.integers(1, 300))
def test_wilson_and_mcnemar_are_the_binomial_tests(a, b):
    test = stats.binomtest(a, a + b)
    assert statistics.wilson(a, a + b) == pytest.approx(
        tuple(test.proportion_ci(method="wilson")), abs=1e-5
    )
    assert statistics.mcnemar(a, b) == pytest.approx(test.pvalue, rel=1e-6)


@given(st.lists(st.integers(-9, 9), max_size=8))
def test_the_sign_flip_test_counts_every_pattern_of_signs(differences):
    sums = [np.dot(signs, differences) for signs in product((-1, 1), repeat=len(differences))]
    expected = np.mean(np.abs(sums) >= abs(sum(differences)))
    assert statistics.sign_flip(np.array(differences, float)) == pytest.approx(expected)


def test_intervals_widen_when_errors_go_by_speaker():
    trials = np.full(10, 100)
    even, lumped = (
        np.ptp(statistics.interval(errors, trials))
        for errors in (np.full(10, 10), np.r_[50, 50, [0] * 8])
    )
    assert lumped > 4 * even


def test_events_are_matched_one_to_one_by_their_midpoints():
    truth = np.array([*"0111111000011100001111"]) == "1"
    active = np.array([*"0110110011000011111111"], float)
    counts = events.count(active, truth, np.ones(22, bool), np.array([18, 4]), 0.5)
    # Found: the first segment once, and the last. False: its double, and two outside any segment.
    assert counts == (3, 2, 3)


def test_the_threshold_separates_true_from_false_events():
    truth = np.array([*"0110000110"]) == "1"
    posteriors = np.array([0, 0.95, 0.95, 0, 0.75, 0.75, 0, 0.85, 0.85, 0])
    assert events.best_threshold(posteriors, truth, np.ones(10, bool), np.array([10])) == 0.8


def test_boundary_accuracy_joins_closures_and_counts_misses():
    reference = [
        Span(0, 0.1, "h#"),
        Span(0.1, 0.15, "tcl"),
        Span(0.15, 0.2, "t"),
        Span(0.2, 0.3, "ix"),
        Span(0.3, 0.4, "n"),
    ]
    found = [Span(0.115, 0.2, "T"), Span(0.24, 0.3, "IH1"), Span(0.3, 0.4, "M")]
    measured = boundaries.accuracy(
        [(boundaries.comparable(reference), boundaries.comparable(found))], "", ends=False
    )
    assert [measured[f"within_{ms}ms"] for ms in (10, 20, 50)] == pytest.approx([0, 1 / 3, 2 / 3])
