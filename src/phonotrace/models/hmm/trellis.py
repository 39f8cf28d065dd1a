"""The one forward pass, and its backward pass, over a sparse state graph.

Scores are float32 (frame, column) log evidence; sequences are stacked, with `lengths`.
"""

import numpy as np

from phonotrace.models.hmm.graph import StateGraph
from phonotrace.numerics.jit import inline, kernel

_NEGLIGIBLE = -20.0  # a log ratio: e⁻²⁰ is below float32's precision


@inline
def _log_add(a: float, b: float) -> float:
    high, gap = max(a, b), -abs(a - b)
    return high + np.log1p(np.exp(np.float32(gap))) if gap > _NEGLIGIBLE else high


@inline
def _forward(graph: StateGraph, scores: np.ndarray, alpha: np.ndarray) -> None:
    """Fill `alpha` (frame, state); with only two rows, they are used in turn."""
    states, rows = len(graph.columns), len(alpha)
    for s in range(states):
        alpha[0, s] = graph.initial[s] + scores[0, graph.columns[s]]
    for t in range(1, len(scores)):
        before, now = (t - 1) % rows, t % rows
        for s in range(states):
            alpha[now, s] = -np.inf
        for s in range(states):
            reached = alpha[before, s]
            if reached > -np.inf:
                for arc in range(graph.arc_starts[s], graph.arc_starts[s + 1]):
                    target = graph.targets[arc]
                    alpha[now, target] = _log_add(alpha[now, target], reached + graph.weights[arc])
        for s in range(states):
            alpha[now, s] += scores[t, graph.columns[s]]


@kernel
def forward(graph: StateGraph, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The log of the summed weight of all paths that end in each state (sequence, state)."""
    ends = np.empty((len(lengths), len(graph.columns)))
    alpha = np.empty((2, len(graph.columns)))
    first = 0
    for i, length in enumerate(lengths):
        _forward(graph, scores[first : first + length], alpha)
        for s in range(len(graph.columns)):
            ends[i, s] = alpha[(length - 1) % 2, s] + graph.final[s]
        first += length
    return ends


@kernel
def forward_backward(
    graph: StateGraph, scores: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log likelihoods (sequence), posteriors (frame, column) and expected uses of each arc.

    A sequence with no path gets −∞, and adds nothing to the other two.
    """
    states = len(graph.columns)
    totals = np.full(len(lengths), -np.inf)
    posteriors = np.zeros(scores.shape, np.float32)
    uses = np.zeros(len(graph.targets))
    alpha = np.empty((lengths.max(), states))
    beta, ahead = np.empty(states), np.empty(states)
    end = 0
    for i, length in enumerate(lengths):
        first, end = end, end + length
        _forward(graph, scores[first:end], alpha)
        for s in range(states):
            beta[s] = graph.final[s]
            totals[i] = _log_add(totals[i], alpha[length - 1, s] + beta[s])
        if totals[i] == -np.inf:
            continue
        for t in range(length - 1, -1, -1):
            for s in range(states):
                behind, share = alpha[t, s] - totals[i], 0.0
                if t == length - 1:
                    share = np.exp(behind + beta[s]) if behind + beta[s] > _NEGLIGIBLE else 0.0
                elif behind > -np.inf:
                    for arc in range(graph.arc_starts[s], graph.arc_starts[s + 1]):
                        through = behind + graph.weights[arc] + ahead[graph.targets[arc]]
                        if through > _NEGLIGIBLE:
                            used = np.exp(np.float32(through))
                            uses[arc] += used
                            share += used
                # The posterior gives the backward weight, which saves a second log sum.
                beta[s] = np.log(share) - behind if share else -np.inf
                posteriors[first + t, graph.columns[s]] += share
            for s in range(states):
                ahead[s] = beta[s] + scores[first + t, graph.columns[s]]
    return totals, posteriors, uses
