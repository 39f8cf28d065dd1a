"""A memory of traces, laid out for the echo kernel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from phonotrace.errors import InputError
from phonotrace.models.episodic import kernel
from phonotrace.numerics.lanes import LANES

_PROBES_PER_CALL = 512


@dataclass(frozen=True)
class Power:
    """Equations 2.2 and 2.3: (1 − d / the probe's greatest d) ** sharpness."""

    sharpness: float
    law = kernel.POWER

    def log(self, squared: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Log activations, from squared distances and each probe's greatest distance."""
        with np.errstate(divide="ignore"):
            return float(self.sharpness) * np.log(np.maximum(1 - np.sqrt(squared) / reach, 0))


@dataclass(frozen=True)
class Gaussian:
    """The temporal model's and the HTM's activation: exp(−sharpness · d²)."""

    sharpness: float
    law = kernel.GAUSSIAN

    def log(self, squared: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Log activations, from squared distances. `reach` plays no part."""
        return -self.sharpness * squared


Activation = Power | Gaussian


class TraceMemory:
    """Traces with a class each, which can be probed.

    Parameters
    ----------
    traces : ndarray of shape (trace, feature)
    classes : ndarray of shape (trace,)
        Numbers from 0 to below `n_classes`.
    n_classes : int
    weights : ndarray of shape (trace,), optional
        Factors on the activations. A trace of weight 0 is forgotten altogether.
    groups : ndarray of shape (trace,), optional
        Integers, not negative. A probe given `exclude=g` meets no trace of group g, in its sums or
        in its greatest distance.
    """

    def __init__(
        self,
        traces: np.ndarray,
        classes: np.ndarray,
        n_classes: int,
        *,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        weights = np.ones(len(traces)) if weights is None else np.asarray(weights, float)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
            raise InputError("trace weights must be finite, not negative, and not all zero")
        groups = np.zeros(len(traces)) if groups is None else np.asarray(groups)
        kept = np.flatnonzero(weights)
        self.size = len(traces)
        self._order = kept[np.argsort(classes[kept], kind="stable")]
        self._class_starts = np.searchsorted(classes[self._order], np.arange(n_classes + 1))
        self._rows = np.arange(len(kept))
        self._unit_weight = weights.max()
        vectors = traces[self._order]
        self._centre = vectors.mean(axis=0)
        vectors -= self._centre
        vectors = vectors.astype(np.float32, copy=False)
        self._traces = kernel.Traces(
            vectors,
            np.einsum("ij,ij->i", vectors, vectors),
            (weights[self._order] / self._unit_weight).astype(np.float32),
            groups[self._order].astype(np.float32),
        )

    @classmethod
    def unlabelled(cls, traces: np.ndarray) -> Self:
        """A memory in which all the traces (trace, feature) have the same class."""
        return cls(traces, np.zeros(len(traces), int), 1)

    def log_class_sums(
        self,
        probes: np.ndarray,
        activations: Sequence[Activation],
        *,
        exclude: np.ndarray | None = None,
        reach: np.ndarray | None = None,
    ) -> np.ndarray:
        """The log of each class's summed activation (activation, probe, class).

        The activations share one law, and one computation of the distances. `reach` replaces
        each probe's greatest distance, where this is a part of a larger memory.
        """
        law = activations[0].law
        sharpnesses = np.array([activation.sharpness for activation in activations], float)
        n_classes = len(self._class_starts) - 1
        logs = np.empty((len(activations), len(probes), n_classes))
        for span, packed in self._batches(probes, exclude, _PROBES_PER_CALL):
            count = span.stop - span.start
            if reach is None:
                limits = self._reach(packed, law)
            else:
                limits = np.resize(reach[span], packed.norms.shape)
            nearest, sums = kernel.class_sums(
                self._traces, self._rows, self._class_starts, packed, limits, law, sharpnesses
            )
            nearest = nearest.reshape(n_classes, -1)[:, :count]
            for log, activation, total in zip(logs, activations, sums, strict=True):
                with np.errstate(divide="ignore"):
                    relative = np.log(total.reshape(n_classes, -1)[:, :count])
                log[span] = (self._log(activation, nearest.astype(float), limits) + relative).T
        return logs

    def farthest(self, probes: np.ndarray) -> np.ndarray:
        """Each probe's greatest distance to a trace."""
        batches = self._batches(probes, None, _PROBES_PER_CALL)
        reaches = [self._reach(packed, kernel.POWER).ravel() for _, packed in batches]
        return np.concatenate(reaches)[: len(probes)]

    def log_activations(
        self, probes: np.ndarray, activation: Activation, *, exclude: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a few probes' slice at a time, with their log activations (probe, trace)."""
        log_weights = np.log(self._traces.weights)[:, None]
        for span, packed in self._batches(probes, exclude, LANES):
            table = kernel.squared_distances(self._traces, self._rows, packed)
            squared = table.reshape(len(table), -1)[:, : span.stop - span.start]
            logs = self._log(activation, squared, self._reach(packed, activation.law)) + log_weights
            in_given_order = np.full((self.size, logs.shape[1]), -np.inf, logs.dtype)
            in_given_order[self._order] = logs
            yield span, in_given_order.T

    def distance_table(self, probes: np.ndarray) -> np.ndarray:
        """Squared distances (trace, probe) from a memory of one class, with spare columns after."""
        ((_, packed),) = self._batches(probes, None, len(probes))
        table: np.ndarray = kernel.squared_distances(self._traces, self._rows, packed)
        return table.reshape(len(table), -1)

    def _log(self, activation: Activation, squared: np.ndarray, reach: np.ndarray) -> np.ndarray:
        logs = activation.log(squared, reach.ravel()[: squared.shape[1]])
        return np.where(squared < kernel.FAR, logs + math.log(self._unit_weight), -np.inf)

    @cached_property
    def _outermost_first(self) -> np.ndarray:
        return np.argsort(-self._traces.norms)

    def _reach(self, packed: kernel.Probes, law: int) -> np.ndarray:
        if law != kernel.POWER:
            return packed.norms
        # A probe equal to every trace has similarity 1 to each, not 0 / 0.
        return np.maximum(kernel.farthest(self._traces, self._outermost_first, packed), 1e-18)

    def _batches(
        self, probes: np.ndarray, exclude: np.ndarray | None, size: int
    ) -> Iterator[tuple[slice, kernel.Probes]]:
        for start in range(0, len(probes), size):
            span = slice(start, min(start + size, len(probes)))
            # The last probe fills the spare lanes.
            spare = (start - span.stop) % LANES
            rows = np.minimum(np.arange(start, span.stop + spare), span.stop - 1)
            centred = (probes[rows] - self._centre).astype(np.float32, copy=False)
            blocks = centred.reshape(-1, LANES, centred.shape[1])
            groups = np.full(len(rows), -1) if exclude is None else exclude[rows]
            vectors = _cache_aligned((len(blocks), centred.shape[1], LANES))
            np.multiply(blocks.transpose(0, 2, 1), -2, out=vectors)
            norms = np.square(blocks).sum(axis=2)
            groups = groups.astype(np.float32).reshape(-1, LANES)
            yield span, kernel.Probes(vectors, norms, groups, exclude is not None)


def _cache_aligned(shape: tuple[int, int, int]) -> np.ndarray:
    size = shape[0] * shape[1] * shape[2]
    room = np.empty(size + 16, np.float32)
    skip = -(room.ctypes.data // 4) % 16
    return room[skip : skip + size].reshape(shape)
