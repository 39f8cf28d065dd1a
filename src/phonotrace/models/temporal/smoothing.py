"""Each trace as the mean of itself and its nearest neighbours."""

import math

import numpy as np

from phonotrace.models.episodic.memory import TraceMemory
from phonotrace.numerics import ragged
from phonotrace.numerics.jit import kernel

# Neighbours are sought within interleaved partitions of a class, which keeps the time linear.
_PARTITION_SIZE = 1500  # empirical


def smoothed(
    vectors: np.ndarray, labels: np.ndarray, neighbours: int, first: int = 0
) -> np.ndarray:
    """Average each vector, from `first` on, with the `neighbours` nearest that have its label."""
    traces = vectors.copy()
    if not neighbours:
        return traces
    for members in ragged.groups(labels):
        partitions = math.ceil(len(members) / _PARTITION_SIZE)
        for partition in range(partitions):
            rows = members[partition::partitions]
            if rows[-1] >= first:
                table = TraceMemory.unlabelled(vectors[rows]).distance_table(vectors[rows])
                traces[rows] = _nearest_means(table, vectors[rows], min(neighbours + 1, len(rows)))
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
        for neighbour in nearest:
            for k in range(vectors.shape[1]):
                means[row, k] += vectors[neighbour, k] / count
    return means
