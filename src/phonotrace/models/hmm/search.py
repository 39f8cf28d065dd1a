"""The one Viterbi search: beam-pruned, resumable, and bounded in memory."""

import numpy as np

from phonotrace.models.hmm.graph import StateGraph
from phonotrace.numerics.jit import kernel

# A history entry is (state, index of the entry one frame earlier).
_STATE = 0
_EARLIER = 1
# The column of a state that consumes no frame. It cannot begin or end a path, or follow another.
SILENT = -1


class Search:
    """A Viterbi search. Feed frame scores to `advance`, in any pieces, then ask for `best_path`.

    Parameters
    ----------
    graph : StateGraph
    beam : float, default inf
        A hypothesis is dropped when its log weight is this far below the best.
    """

    def __init__(self, graph: StateGraph, beam: float = np.inf) -> None:
        self._graph = graph
        self._beam = float(beam)
        states = len(graph.columns)
        self._history = np.empty((max(1 << 17, 4 * states), 2), np.int32)
        self._scores = np.empty(states)
        # The live hypotheses are the last `_live` of the `_used` entries.
        self._used = self._live = self._frames = 0

    def advance(self, scores: np.ndarray) -> None:
        """Consume more frames, given as log evidence (frame, column)."""
        scores = np.ascontiguousarray(scores, np.float32)
        while len(scores):
            done, self._used, self._live = _advance(
                self._graph, scores, self._beam, self._history, self._scores,
                self._used, self._live, self._frames == 0,
            )  # fmt: skip
            self._frames += done
            scores = scores[done:]
            if len(scores):
                self._used = _forget_dead_ends(self._history, self._used, self._live)
                if 2 * self._used > len(self._history):
                    self._history = np.concatenate([self._history, np.empty_like(self._history)])

    @property
    def live_states(self) -> np.ndarray:
        """The states that the beam kept at the latest frame."""
        return self._history[self._used - self._live : self._used, _STATE]

    def leading_states(self, frames: int) -> np.ndarray:
        """The last `frames` states of the best path so far, which need not be able to end."""
        leader = self._used - self._live + int(self._scores[: self._live].argmax())
        states: np.ndarray = _trace_back(self._history, leader, frames)
        return states

    def best_path(self) -> tuple[float, np.ndarray]:
        """The best complete path's log weight and states; −∞ and no states if none survived."""
        first = self._used - self._live
        totals = self._scores[: self._live] + self._graph.final[self.live_states]
        if not self._live or totals.max() == -np.inf:
            return -np.inf, np.empty(0, int)
        return totals.max(), _trace_back(self._history, first + int(totals.argmax()), self._frames)


def viterbi(
    graph: StateGraph, scores: np.ndarray, beam: float = np.inf
) -> tuple[float, np.ndarray]:
    """The best path's log weight and states, for one sequence's scores (frame, column)."""
    search = Search(graph, beam)
    search.advance(scores)
    return search.best_path()


def best_states(graph: StateGraph, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The state of every frame of stacked sequences, each of which must have a path."""
    paths: np.ndarray = _best_paths(graph, np.ascontiguousarray(scores, np.float32), lengths)
    return paths


@kernel
def _best_paths(graph: StateGraph, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    states = len(graph.columns)
    history, live_scores = np.empty((states * lengths.max(), 2), np.int32), np.empty(states)
    paths, first = np.empty(len(scores), np.int64), 0
    for length in lengths:
        own, nothing = scores[first : first + length], np.int64(0)
        _, used, live = _advance(
            graph, own, np.inf, history, live_scores, nothing, nothing, length > 0
        )
        best, top = used - live, -np.inf
        for i in range(live):
            total = live_scores[i] + graph.final[history[used - live + i, _STATE]]
            if total > top:
                best, top = used - live + i, total
        for t, state in enumerate(_trace_back(history, best, length)):
            paths[first + t] = state
        first += length
    return paths


@kernel
def _advance(
    graph: StateGraph,
    scores: np.ndarray,
    beam: float,
    history: np.ndarray,
    live_scores: np.ndarray,
    used: int,
    live: int,
    starting: bool,
) -> tuple[int, int, int]:
    states = len(graph.columns)
    best, silent = np.full(states, -np.inf), np.empty(states, np.int64)
    count = 0
    for s in range(states):
        silent[count] = s
        count += graph.columns[s] == SILENT
    silent = silent[:count]
    came_from, reached = np.empty(states, np.int32), np.empty(states, np.int32)
    for t in range(len(scores)):
        if used + states > len(history):
            return t, used, live
        count = 0
        if starting and t == 0:
            for s in range(states):
                if graph.initial[s] > -np.inf:
                    best[s], came_from[s], reached[count] = graph.initial[s], -1, s
                    count += 1
        for i in range(live + len(silent)):
            if i < live:
                entry, before = used - live + i, live_scores[i]
                source = np.int64(history[entry, _STATE])
            else:
                source = silent[i - live]
                entry, before, best[source] = came_from[source], best[source], -np.inf
            for arc in range(graph.arc_starts[source], graph.arc_starts[source + 1]):
                target, score = np.uintp(graph.targets[arc]), before + graph.weights[arc]
                if score > best[target]:
                    if best[target] == -np.inf and graph.columns[target] != SILENT:
                        reached[count] = target
                        count += 1
                    best[target], came_from[target] = score, entry
        top = -np.inf
        for i in range(count):
            best[reached[i]] += scores[t, graph.columns[reached[i]]]
            top = max(top, best[reached[i]])
        live = 0
        for i in range(count):
            s = reached[i]
            if best[s] > top - beam:
                history[used + live, _STATE], history[used + live, _EARLIER] = s, came_from[s]
                live_scores[live] = best[s]
                live += 1
            best[s] = -np.inf
        used += live
    return len(scores), used, live


@kernel
def _forget_dead_ends(history: np.ndarray, used: int, live: int) -> int:
    """Keep only the entries that a live hypothesis leads back through."""
    needed = np.zeros(used, np.bool_)
    for entry in range(used - 1, -1, -1):
        needed[entry] |= entry >= used - live
        if needed[entry] and history[entry, _EARLIER] >= 0:
            needed[history[entry, _EARLIER]] = True
    moved_to = np.empty(used, np.int32)
    kept = 0
    for entry in range(used):
        if needed[entry]:
            earlier = history[entry, _EARLIER]
            history[kept, _STATE] = history[entry, _STATE]
            history[kept, _EARLIER] = moved_to[earlier] if earlier >= 0 else -1
            moved_to[entry] = kept
            kept += 1
    return kept


@kernel
def _trace_back(history: np.ndarray, entry: int, frames: int) -> np.ndarray:
    path = np.empty(frames, np.int64)
    for t in range(frames - 1, -1, -1):
        path[t], entry = history[entry, _STATE], history[entry, _EARLIER]
    return path
