"""The one echo kernel: distances, activations and class sums, a cache-sized tile at a time.

Each vector lane holds one probe, so a probe's sums never depend on its neighbours in the batch or
on the number of threads. Activations are taken relative to the nearest trace of their class, so
that no power or distance underflows. `TraceMemory` prepares the arguments.
"""

from typing import NamedTuple

import numpy as np

from phonotrace.numerics import lanes as v
from phonotrace.numerics.jit import inline, kernel
from phonotrace.numerics.lanes import LANES, Lanes

POWER = 0
GAUSSIAN = 1
FAR = np.float32(1e37)  # stands for an infinite squared distance, within float32's range
_TILE = 120  # traces; a multiple of the 6 and the 3 that the loops take at a time
# Below this share of a probe's squared norm, |x|² − 2x·t + |t|² has lost too many digits.
_CANCELLATION = 0.01
_NEGLIGIBLE = 1e-26  # a floor on activations relative to the nearest trace's; too small to count


class Traces(NamedTuple):
    """A memory's traces, sorted by class, as the kernels read them."""

    vectors: np.ndarray  # (trace, feature), centred
    norms: np.ndarray  # squared
    weights: np.ndarray
    groups: np.ndarray


class Probes(NamedTuple):
    """Probes in blocks of one per vector lane, as the kernels read them."""

    vectors: np.ndarray  # (block, feature, lane), centred and multiplied by −2
    norms: np.ndarray  # (block, lane), squared
    groups: np.ndarray  # (block, lane): traces of this group are left out
    excluding: bool


@inline
def _distances_by_product(
    traces: Traces, rows: np.ndarray, probes: Probes, block: int, tile: np.ndarray
) -> Lanes:
    t, x, last = traces.vectors, probes.vectors, len(rows) - 1
    features = t.shape[1]
    norm = v.load(probes.norms, block * LANES)
    nearest = v.fill(FAR)
    for i in range(0, len(rows), 6):
        r0, r1, r2 = (
            np.uintp(rows[i]),
            np.uintp(rows[min(i + 1, last)]),
            np.uintp(rows[min(i + 2, last)]),
        )
        r3, r4, r5 = (
            np.uintp(rows[min(i + 3, last)]),
            np.uintp(rows[min(i + 4, last)]),
            np.uintp(rows[min(i + 5, last)]),
        )
        d0, d1, d2 = norm + traces.norms[r0], norm + traces.norms[r1], norm + traces.norms[r2]
        d3, d4, d5 = norm + traces.norms[r3], norm + traces.norms[r4], norm + traces.norms[r5]
        for k in range(features):
            column = v.load(x, (block * features + k) * LANES)
            d0, d1 = v.fma(column, t[r0, k], d0), v.fma(column, t[r1, k], d1)
            d2, d3 = v.fma(column, t[r2, k], d2), v.fma(column, t[r3, k], d3)
            d4, d5 = v.fma(column, t[r4, k], d4), v.fma(column, t[r5, k], d5)
        v.store(tile, i * LANES, d0)
        v.store(tile, (i + 1) * LANES, d1)
        v.store(tile, (i + 2) * LANES, d2)
        v.store(tile, (i + 3) * LANES, d3)
        v.store(tile, (i + 4) * LANES, d4)
        v.store(tile, (i + 5) * LANES, d5)
        nearest = v.minimum(
            v.minimum(v.minimum(d0, d1), v.minimum(d2, d3)), v.minimum(v.minimum(d4, d5), nearest)
        )
    return nearest


@inline
def _distances(
    traces: Traces, rows: np.ndarray, probes: Probes, block: int, tile: np.ndarray
) -> Lanes:
    """Fill `tile` with squared distances, FAR where excluded, and return each lane's least."""
    nearest = _distances_by_product(traces, rows, probes, block, tile)
    doubtful = v.load(probes.norms, block * LANES) * _CANCELLATION
    if not (probes.excluding or v.any_below(nearest, doubtful)):
        return nearest
    features = traces.vectors.shape[1]
    groups = v.load(probes.groups, block * LANES)
    nearest = v.fill(FAR)
    for i, row in enumerate(rows):
        squared = v.where_equal(groups, traces.groups[row], FAR, v.load(tile, i * LANES))
        if v.any_below(squared, doubtful):
            exact = v.fill(0.0)
            for k in range(features):
                column = v.load(probes.vectors, (block * features + k) * LANES)
                difference = v.fma(column, 0.5, traces.vectors[row, k])
                exact = v.fma(difference, difference, exact)
            squared = v.where_equal(v.minimum(squared, doubtful), doubtful, squared, exact)
        v.store(tile, i * LANES, squared)
        nearest = v.minimum(squared, nearest)
    return nearest


@inline
def _closeness(squared: Lanes, reach: Lanes, law: int) -> Lanes:
    """What activation grows with: `reach` times equation 2.2's similarity, or else −d²."""
    return reach - v.sqrt(squared) if law == POWER else 0.0 - squared


@inline
def _activations(
    a: Lanes,
    b: Lanes,
    c: Lanes,
    best: Lanes,
    inverse: Lanes,
    law: int,
    sharpness: float,
    least: float,
) -> tuple[Lanes, Lanes, Lanes]:
    """Three closenesses' activations, as shares of that at `best`, whose reciprocal is `inverse`.

    Taking three at a time spreads the cost of the loop over the exponent's bits.
    """
    if law == GAUSSIAN:
        return (
            v.exp((a - best) * sharpness),
            v.exp((b - best) * sharpness),
            v.exp((c - best) * sharpness),
        )
    a, b, c = (
        v.maximum(a * inverse, least),
        v.maximum(b * inverse, least),
        v.maximum(c * inverse, least),
    )
    whole = int(sharpness)
    if whole != sharpness:
        return v.exp(v.log(a) * sharpness), v.exp(v.log(b) * sharpness), v.exp(v.log(c) * sharpness)
    while not whole & 1:
        a, b, c, whole = a * a, b * b, c * c, whole >> 1
    x, y, z = a, b, c
    while whole > 1:
        a, b, c, whole = a * a, b * b, c * c, whole >> 1
        if whole & 1:
            x, y, z = x * a, y * b, z * c
    return x, y, z


@inline
def _closeness_at(tile: np.ndarray, row: int, reach: Lanes, law: int, convert: bool) -> Lanes:
    """With `convert`, the tile's row still holds squared distances, and is replaced."""
    if convert:
        v.store(tile, row * LANES, _closeness(v.load(tile, row * LANES), reach, law))
    return v.load(tile, row * LANES)


@inline
def _aligned_tile() -> np.ndarray:
    room = np.empty((_TILE + 1) * LANES, np.float32)
    return room[-(room.ctypes.data // 4) % 16 :]


@kernel
def farthest(traces: Traces, outermost_first: np.ndarray, probes: Probes) -> np.ndarray:
    """Each probe's greatest distance, stopping when the triangle inequality rules out the rest."""
    tile = _aligned_tile()
    reach = np.empty_like(probes.norms)
    for block in range(len(reach)):
        radius = v.sqrt(v.load(probes.norms, block * LANES))
        greatest = v.fill(0.0)
        for start in range(0, len(outermost_first), _TILE):
            rows = outermost_first[start : start + _TILE]
            bound = (radius + np.sqrt(traces.norms[rows[0]])) * 1.0001
            if not v.any_below(v.sqrt(greatest), bound):
                break
            _distances(traces, rows, probes, block, tile)
            for i in range(len(rows)):
                squared = v.load(tile, i * LANES)
                greatest = v.maximum(v.where_equal(squared, FAR, 0.0, squared), greatest)
        v.store(reach, block * LANES, v.sqrt(greatest))
    return reach


@kernel
def class_sums(
    traces: Traces,
    by_class: np.ndarray,
    class_starts: np.ndarray,
    probes: Probes,
    reach: np.ndarray,
    law: int,
    sharpnesses: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's least squared distance (class, block, lane), and its summed activation as a
    multiple of that nearest trace's (sharpness, class, block, lane)."""
    classes, blocks = len(class_starts) - 1, len(reach)
    nearest = np.full((classes, blocks, LANES), FAR, np.float32)
    sums = np.zeros((len(sharpnesses), classes, blocks, LANES), np.float32)
    leasts = np.maximum(_NEGLIGIBLE ** (1 / sharpnesses), 1e-37)
    tile, weights = _aligned_tile(), np.empty(_TILE, np.float32)
    for label in range(classes):
        for start in range(class_starts[label], class_starts[label + 1], _TILE):
            rows = by_class[start : min(start + _TILE, class_starts[label + 1])]
            for i in range(_TILE):
                weights[i] = traces.weights[rows[i]] if i < len(rows) else 0
            for block in range(blocks):
                at = (label * blocks + block) * LANES
                limit, before = v.load(reach, block * LANES), v.load(nearest, at)
                after = v.minimum(_distances(traces, rows, probes, block, tile), before)
                v.store(nearest, at, after)
                for spare in range(len(rows), len(rows) + -len(rows) % 3):
                    v.store(tile, spare * LANES, after)
                best, former = _closeness(after, limit, law), _closeness(before, limit, law)
                inverse = 1.0 / v.maximum(best, 1e-30)
                for s in range(len(sharpnesses)):
                    sharpness, least = sharpnesses[s], leasts[s]
                    total = v.fill(0.0)
                    for i in range(0, len(rows), 3):
                        a, b, c = _activations(
                            _closeness_at(tile, i, limit, law, s == 0),
                            _closeness_at(tile, i + 1, limit, law, s == 0),
                            _closeness_at(tile, i + 2, limit, law, s == 0),
                            best,
                            inverse,
                            law,
                            sharpness,
                            least,
                        )
                        total = v.fma(
                            c, weights[i + 2], v.fma(b, weights[i + 1], v.fma(a, weights[i], total))
                        )
                    faded, _, _ = _activations(
                        former, former, former, best, inverse, law, sharpness, least
                    )
                    faded = v.where_equal(before, after, 1.0, faded)
                    slot = s * nearest.size + at
                    v.store(sums, slot, v.fma(v.load(sums, slot), faded, total))
    return nearest, sums


@kernel
def squared_distances(traces: Traces, rows: np.ndarray, probes: Probes) -> np.ndarray:
    """All squared distances (trace, block, lane)."""
    blocks = len(probes.norms)
    table = np.empty((len(rows), blocks, LANES), np.float32)
    tile = _aligned_tile()
    for start in range(0, len(rows), _TILE):
        some = rows[start : start + _TILE]
        for block in range(blocks):
            _distances(traces, some, probes, block, tile)
            for i in range(len(some)):
                v.store(table, ((start + i) * blocks + block) * LANES, v.load(tile, i * LANES))
    return table
