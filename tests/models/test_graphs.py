from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from phonotrace.models.hmm import search, trellis
from phonotrace.models.hmm.graph import from_arcs, from_matrix


def random_problem(seed, states, frames):
    rng = np.random.default_rng(seed)
    initial, final = rng.random((2, states)) * (rng.random((2, states)) < 0.7)
    matrix = rng.random((states, states)) * (rng.random((states, states)) < 0.6)
    scores = rng.normal(0, 2, (frames, states)).astype(np.float32)
    paths = np.array(list(product(range(states), repeat=frames)))
    with np.errstate(divide="ignore"):
        weights = np.log(
            initial[paths[:, 0]]
            * final[paths[:, -1]]
            * matrix[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        )
    return (
        from_matrix(initial, matrix, final),
        scores,
        paths,
        weights + scores[np.arange(frames), paths].sum(axis=1),
    )


@given(st.integers(0, 9999), st.integers(1, 4), st.integers(1, 6))
def test_every_pass_agrees_with_brute_force(seed, states, frames):
    graph, scores, paths, weights = random_problem(seed, states, frames)
    lengths, total = np.array([frames]), logsumexp(weights)
    best, path = search.viterbi(graph, scores)
    assert best == pytest.approx(weights.max(), abs=1e-4)
    assert logsumexp(trellis.forward(graph, scores, lengths)) == pytest.approx(total, abs=1e-4)
    if total == -np.inf:
        assert not len(path)
        return
    assert (
        path.tolist()
        == search.best_states(graph, scores, lengths).tolist()
        == paths[weights.argmax()].tolist()
    )
    exact = np.einsum("p,pts->ts", np.exp(weights - total), np.eye(states)[paths])
    np.testing.assert_allclose(
        trellis.forward_backward(graph, scores, lengths)[1], exact, atol=1e-4
    )


@given(st.integers(0, 9999))
def test_a_silent_state_is_the_arcs_that_it_stands_for(seed):
    rng, every = np.random.default_rng(seed), np.arange(4)
    into, out, scores = -rng.random(4), -rng.random(4), rng.normal(0, 2, (8, 4))
    ends = np.r_[np.zeros(4), -np.inf]
    hub = from_arcs(
        [*every, search.SILENT],
        ends,
        ends,
        [*every, 4, 4, 4, 4],
        [4, 4, 4, 4, *every],
        [*into, *out],
    )
    plain = from_matrix(np.ones(4), np.exp(into[:, None] + out), np.ones(4))
    (one, path), (other, same) = search.viterbi(hub, scores), search.viterbi(plain, scores)
    assert one == pytest.approx(other)
    assert path.tolist() == same.tolist()


def test_a_long_search_in_pieces_forgets_only_dead_ends():
    rng = np.random.default_rng(0)
    graph = from_matrix(np.ones(30), rng.random((30, 30)), np.ones(30))
    scores = rng.normal(0, 2, (20_000, 30)).astype(np.float32)
    pieces = search.Search(graph)
    for block in np.array_split(scores, 7):
        pieces.advance(block)
    assert (
        pieces.best_path()[1] == search.best_states(graph, scores, np.array([len(scores)]))
    ).all()
