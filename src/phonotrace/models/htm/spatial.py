"""The spatial pooler: an input at least D from all the stored points becomes a point."""

import numpy as np

from phonotrace.models.episodic.memory import TraceMemory

_BLOCK = 1500  # inputs that are compared with one another at once, at a cost of its square
_BISECTIONS = 7  # find D to within 1% of the range that is searched
_LEAST_NEW_SHARE = 0.01  # learning stops after a block with fewer new points; empirical
_FIRST_BLOCK_SHARE = 0.6  # of the points, which leaves room for later blocks; empirical


def squared_distances(points: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The squared Euclidean distances (point, input)."""
    return TraceMemory.unlabelled(points).distance_table(inputs)[:, : len(inputs)]


def nearest(points: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each input's nearest point, and its squared distance."""
    winners = np.empty(len(inputs), int)
    distances = np.empty(len(inputs), np.float32)
    for start in range(0, len(inputs), 512):
        table = squared_distances(points, inputs[start : start + 512])
        winners[start : start + 512] = table.argmin(axis=0)
        distances[start : start + 512] = table.min(axis=0)
    return winners, distances


def quantise(inputs: np.ndarray, threshold: float | None, most: int) -> tuple[np.ndarray, float]:
    """The points, taking the inputs in order, and D. Unset, D is chosen to give nearly `most`."""
    points = inputs[:0]
    for start in range(0, len(inputs), _BLOCK):
        block = inputs[start : start + _BLOCK]
        if threshold is not None and len(points):
            block = block[nearest(points, block)[1] >= threshold**2]
        if len(block):
            table = squared_distances(block, block)
            if threshold is None:
                threshold = _threshold_for(table, most * _FIRST_BLOCK_SHARE)
            block = block[_leaders(table, threshold**2, most - len(points))]
        points = np.concatenate([points, block])
        if len(points) >= most or len(block) < _LEAST_NEW_SHARE * _BLOCK:
            break
    return points, float(threshold or 0)


def _leaders(table: np.ndarray, limit: float, most: float) -> list[int]:
    """Leader clustering: in order, each input at least `limit` from all earlier leaders."""
    leaders: list[int] = []
    far = np.ones(len(table), bool)
    while len(leaders) < most and far[first := int(far.argmax())]:
        leaders.append(first)
        far &= table[first] >= limit
        far[first] = False
    return leaders


def _threshold_for(table: np.ndarray, wanted: float) -> float:
    low = 0.0
    high = float(np.sqrt(2 * table[:100].mean())) + 1e-6
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if len(_leaders(table, middle**2, wanted + 1)) > wanted:
            low = middle
        else:
            high = middle
    return high
