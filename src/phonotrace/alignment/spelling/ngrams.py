"""An n-gram model with modified Kneser-Ney smoothing, held in flat arrays."""

from typing import NamedTuple, Self

import numpy as np

# The symbol before and after every sequence.
EDGE = 0
# Discounts above the usual estimates suit the prediction of words that were never seen.
_DISCOUNT_SCALE = 1.1


class NGrams(NamedTuple):
    """A tree with a node per n-gram. Node 0 is the empty one, and node `1 + s` is the symbol s."""

    keys: np.ndarray  # sorted: the parent's node times the number of symbols, plus the last symbol
    log_probabilities: np.ndarray  # of the last symbol, given those before it
    log_backoffs: np.ndarray  # the weight left for symbols that never followed the n-gram
    shorter: np.ndarray  # the node of the n-gram without its first symbol
    symbol_count: np.ndarray

    @classmethod
    def fit(cls, symbols: np.ndarray, symbol_count: int, order: int) -> Self:
        """`symbols` holds all the sequences, with `EDGE` between them and at both ends."""
        keys = [np.array([-1]), np.arange(symbol_count)]
        shorter = [np.zeros(1, np.int32), np.zeros(symbol_count, np.int32)]
        counts = [np.zeros(1, np.int64), np.bincount(symbols[1:], minlength=symbol_count)]
        # At each position, the node of the n-gram that ends there.
        nodes = symbols.astype(np.int64) + 1
        ends = np.arange(1, len(symbols))
        for _ in range(1, order):
            distinct, first, inverse, count = np.unique(
                nodes[ends - 1] * symbol_count + symbols[ends],
                return_index=True,
                return_inverse=True,
                return_counts=True,
            )
            shorter.append(nodes[ends[first]].astype(np.int32))
            nodes[ends] = sum(map(len, keys)) + inverse
            keys.append(distinct)
            counts.append(count)
            ends = ends[symbols[ends] != EDGE] + 1
        return cls._smoothed(keys, np.concatenate(shorter), np.concatenate(counts), symbol_count)

    @classmethod
    def _smoothed(
        cls, levels: list[np.ndarray], shorter: np.ndarray, counts: np.ndarray, symbol_count: int
    ) -> Self:
        # An n-gram counts once for each symbol seen before it, unless nothing can come before it.
        contexts = np.bincount(shorter, minlength=len(shorter))
        counts = np.where(contexts > 0, contexts, counts)
        probabilities = np.full(len(counts), 1 / symbol_count, np.float32)
        backoffs = np.ones(len(counts), np.float32)
        start = 1
        for keys in levels[1:]:
            own = slice(start, start + len(keys))
            parents, inverse = np.unique(keys // symbol_count, return_inverse=True)
            discounts = _discounts(counts[own])
            totals = np.bincount(inverse, counts[own])
            backoffs[parents] = np.bincount(inverse, discounts) / totals
            probabilities[own] = (counts[own] - discounts) / totals[inverse]
            probabilities[own] += backoffs[parents][inverse] * probabilities[shorter[own]]
            start = own.stop
        return cls(
            np.concatenate(levels),
            np.log(probabilities),
            np.log(backoffs),
            shorter,
            np.array(symbol_count),
        )

    def start(self, count: int) -> np.ndarray:
        """The nodes of so many sequences that have only begun."""
        return np.full(count, 1 + EDGE)

    def step(self, nodes: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log probability of each symbol after its node, and the node that it leads to."""
        nodes = nodes.astype(np.int64)
        scores = np.zeros(len(nodes))
        waiting = np.arange(len(nodes))
        while len(waiting):
            contexts = nodes[waiting]
            wanted = contexts * self.symbol_count + symbols[waiting]
            places = np.minimum(self.keys.searchsorted(wanted), len(self.keys) - 1)
            seen = self.keys[places] == wanted
            scores[waiting] += np.where(
                seen, self.log_probabilities[places], self.log_backoffs[contexts]
            )
            nodes[waiting] = np.where(seen, places, self.shorter[contexts])
            waiting = waiting[~seen]
        return scores, nodes

    def score(self, sequences: np.ndarray) -> np.ndarray:
        """The log probability of each row as a whole sequence."""
        nodes = self.start(len(sequences))
        total = np.zeros(len(sequences))
        for symbols in (*sequences.T, np.full(len(sequences), EDGE)):
            scores, nodes = self.step(nodes, symbols)
            total += scores
        return total


def _discounts(counts: np.ndarray) -> np.ndarray:
    """Chen and Goodman's estimates for counts of one, two and more."""
    frequencies = np.bincount(np.minimum(counts, 5), minlength=6)[1:5] + 1.0
    ratio = frequencies[0] / (frequencies[0] + 2 * frequencies[1])
    sizes = np.arange(1, 4)
    estimates = sizes - (sizes + 1) * ratio * frequencies[1:] / frequencies[:-1]
    estimates = np.clip(_DISCOUNT_SCALE * estimates, 0.1, sizes - 0.02)
    return np.r_[0, estimates][np.minimum(counts, 3)]
