"""Each trace as the mean of itself and its nearest fellows."""

import numpy as np

from phonotrace.models.episodic.memory import TraceMemory
from phonotrace.numerics import ragged
from phonotrace.numerics.jit import kernel

# Larger classes are dealt into hands of this size, which keeps the time linear.
_HAND = 1500


def smoothed(
    vectors: np.ndarray, labels: np.ndarray, neighbours: int, first: int = 0
) -> np.ndarray:
    """Average each vector, from `first` on, with the `neighbours` nearest that have its label."""
    traces = vectors.copy()
    for own in ragged.members(labels, labels.max() + 1) if neighbours else ():
        hands = -(-len(own) // _HAND)
        for rows in (own[hand::hands] for hand in range(hands)):
            if rows[-1] < first:
                continue
            hand = vectors[rows]
            table = TraceMemory(hand, np.zeros(len(rows), int), 1).distance_table(hand)
            traces[rows] = _nearest_means(table, hand, min(neighbours + 1, len(rows)))
    traces[:first] = vectors[:first]
    return traces


@kernel
def _nearest_means(table: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    means = np.zeros_like(vectors)
    distances, nearest = np.empty(count, np.float32), np.zeros(count, np.int64)
    for row in range(len(vectors)):
        distances.fill(np.inf)
        limit = distances[0]
        for other in range(len(vectors)):
            distance = table[row, other]
            if distance < limit:
                place = count - 1
                while place and distances[place - 1] > distance:
                    distances[place], nearest[place] = distances[place - 1], nearest[place - 1]
                    place -= 1
                distances[place], nearest[place] = distance, other
                limit = distances[count - 1]
        for fellow in nearest:
            for k in range(vectors.shape[1]):
                means[row, k] += vectors[fellow, k] / count
    return means
