"""The sparse state graph behind word models, the aligner, the temporal model and the decoders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotrace.numerics.logs import log

MARGIN_STAY = 0.7  # a stay then lasts about three frames, which is also a position's length


class StateGraph(NamedTuple):
    """States that each consume one frame. All weights are logarithms."""

    columns: np.ndarray  # the column of the frame scores that each state reads
    initial: np.ndarray
    final: np.ndarray
    arc_starts: np.ndarray  # state s's arcs are arc_starts[s]:arc_starts[s + 1]
    targets: np.ndarray
    weights: np.ndarray

    @property
    def sources(self) -> np.ndarray:
        """The state that each arc leaves."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self.arc_starts))


Numbers = np.ndarray | Sequence[float]


def from_arcs(
    columns: Numbers,
    initial: Numbers,
    final: Numbers,
    sources: Numbers,
    targets: Numbers,
    weights: Numbers,
) -> StateGraph:
    """Build a graph from a list of arcs, dropping the impossible ones.

    Parameters
    ----------
    columns : array-like of shape (state,)
        The column of the frame scores that each state reads.
    initial, final : array-like of shape (state,)
        The log weights of beginning and of ending in each state.
    sources, targets, weights : array-like of shape (arc,)
        The state that each arc leaves, the state that it enters, and its log weight.

    Returns
    -------
    StateGraph
    """
    possible = np.flatnonzero(np.asarray(weights, float) > -np.inf)
    order = possible[np.argsort(np.asarray(sources)[possible], kind="stable")]
    return StateGraph(
        np.array(columns, int),
        np.array(initial, float),
        np.array(final, float),
        np.searchsorted(np.asarray(sources)[order], np.arange(len(columns) + 1)),
        np.asarray(targets, int)[order],
        np.asarray(weights, float)[order],
    )


def from_matrix(initial: np.ndarray, transitions: np.ndarray, final: np.ndarray) -> StateGraph:
    """A graph from probabilities, in which state s reads column s."""
    sources, targets = np.nonzero(transitions)
    weights = np.log(transitions[sources, targets])
    return from_arcs(np.arange(len(initial)), log(initial), log(final), sources, targets, weights)


def side_by_side(graphs: Sequence[StateGraph]) -> StateGraph:
    """The graphs as unconnected parts of one, their states numbered in turn."""
    offsets = np.cumsum([0, *(len(graph.columns) for graph in graphs)])
    parts = [
        (g.columns, g.initial, g.final, g.sources + offset, g.targets + offset, g.weights)
        for g, offset in zip(graphs, offsets, strict=False)
    ]
    return from_arcs(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def between_margins(
    columns: np.ndarray, margin: int, stays: np.ndarray, *, usable: bool = True
) -> StateGraph:
    """A left-to-right chain, with an optional state that reads `margin` at each end."""
    states = np.arange(len(columns) + 2)
    stays = np.r_[MARGIN_STAY, stays, MARGIN_STAY]
    initial = np.r_[0 if usable else -np.inf, 0, np.full(len(columns), -np.inf)]
    sources = np.r_[states, states[:-1]]
    targets = np.r_[states, states[1:]]
    weights = np.log(np.r_[stays, 1 - stays[:-1]])
    columns = np.r_[margin, columns, margin]
    return from_arcs(columns, initial, initial[::-1], sources, targets, weights)
