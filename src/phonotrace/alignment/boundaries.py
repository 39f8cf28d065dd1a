"""Boundaries placed below the 10 ms grid, by short windows and context-free phones.

A model of phones in context finds which phones were spoken, but lets each state take in some of
its neighbour. Here every phone is four plain states, drawn toward the token's own spectrum, and a
boundary is its mean position over all paths that stay near the first alignment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, pairwise
from typing import ClassVar

import numpy as np

from phonotrace.alignment.lexicon import PAUSE, as_english
from phonotrace.alignment.stretches import Stretch
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.moments import token_moments
from phonotrace.features.view import View
from phonotrace.models.hmm import trellis
from phonotrace.models.hmm.chain import chain_graph
from phonotrace.models.hmm.graph import StateGraph
from phonotrace.numerics import ragged

_STATES, _CEPSTRA, _HOP = 4, 12, 0.005
_ITERATIONS, _SCALE = 3, 0.14
_ENERGY_WEIGHT, _DELTA_WEIGHT = 1.75, 0.6
_TOWARD_TOKEN, _TOWARD_CORE = 0.35, 0.25
# Seconds: the spread of the prior around a first boundary, and how far one may move at most.
_SPREAD, _REACH = 0.03, 0.12
_WINDOW, _OVERLAP = 60, 3
# After a pause these begin in silence, so their audible part is what can be placed.
_SILENT_ONSETS = frozenset(["B", "D", "G", "P", "T", "K", "CH", "JH", "DH", "TH", "F"])
_CLOSURE = 0.04
# The first pass gives a word about this many seconds of its echo in the pause after it.
_DECAY = 0.04


def front_end_at(rate: int) -> FrontEnd:
    return FrontEnd(
        sample_rate=rate,
        window=0.01,
        hop=_HOP,
        filters=26 if rate > 12_800 else 18,
        cepstra=_CEPSTRA,
        deltas=1,
    )


@dataclass(frozen=True)
class BoundaryModel:
    front_end: FrontEnd
    view: View
    phones: list[str]
    means: np.ndarray
    weights: np.ndarray

    dimensions: ClassVar = {
        "means": ("phone", "phone_state", "fine_feature"),
        "weights": ("fine_feature",),
    }

    @classmethod
    def fit(cls, front_end: FrontEnd, speakers: Sequence[Sequence[Stretch]]) -> "BoundaryModel":
        """Learn each phone's states from every speaker's stretches, placing them as it goes."""
        moments = [
            token_moments(each.frames, np.array([len(each.frames)])) for each in chain(*speakers)
        ]
        owners = np.arange(len(speakers)).repeat([len(own) for own in speakers])
        view = View(normalize="speaker").fit(np.concatenate(moments), owners)
        stretches = [each for own in speakers for each in _normalised(view, own)]
        phones = sorted({phone for each in stretches for phone in each.phones})
        frames = np.concatenate([each.frames for each in stretches])
        numbers = [np.searchsorted(phones, each.phones) for each in stretches]
        placed = [(each.edges, _even_states(each)) for each in stretches]
        emphasis = np.outer(
            [1, _DELTA_WEIGHT], np.r_[_ENERGY_WEIGHT, np.ones(front_end.cepstra - 1)]
        ).ravel()
        for iteration in range(_ITERATIONS):
            labels = np.concatenate(
                [
                    own[states // _STATES] * _STATES + states % _STATES
                    for own, (_, states) in zip(numbers, placed, strict=True)
                ]
            )
            means = ragged.class_means(frames, labels, len(phones) * _STATES)
            deviations = np.sqrt(np.mean((frames - means[labels]) ** 2, axis=0) + 1e-3)
            means = means.reshape(len(phones), _STATES, -1)
            model = cls(front_end, view, phones, means, emphasis / deviations)
            if iteration < _ITERATIONS - 1:
                placed = [
                    before if each.fixed else model._place(each, before[0])
                    for each, before in zip(stretches, placed, strict=True)
                ]
        return model

    def refine(self, stretches: Sequence[Stretch]) -> list[np.ndarray]:
        """Better edges for one speaker's stretches."""
        return [
            self._place(each, self._place(each, each.edges)[0])[0]
            for each in _normalised(self.view, stretches)
        ]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.phones)}

    def _place(self, stretch: Stretch, latest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Edges, and each frame's state, numbered through the stretch."""
        first_edges = stretch.edges
        count = len(stretch.phones)
        means = self._token_means(stretch, latest)
        limits = np.stack([first_edges[:-1], first_edges[1:]]).repeat(_STATES, axis=1)
        self._fit_to_pauses(stretch.phones, means, limits)
        means = (means.reshape(count * _STATES, -1) * self.weights).astype(np.float32)
        frames = stretch.frames * self.weights.astype(np.float32)
        edges = first_edges.copy()
        states = _even_states(stretch)
        for start in range(0, count, _WINDOW):
            low = max(start - _OVERLAP, 0)
            high = min(start + _WINDOW + _OVERLAP, count)
            rows = slice(*np.round(first_edges[[low, high]] / _HOP).astype(int))
            own = slice(low * _STATES, high * _STATES)
            shares = _posteriors(frames[rows], rows.start, means[own], limits[:, own])
            if shares is not None:
                ends = np.cumsum(shares.sum(axis=0, dtype=float))[_STATES - 1 :: _STATES]
                edges[start + 1 : high] = (rows.start + ends[start - low : -1]) * _HOP
                kept = round(first_edges[start] / _HOP)
                likeliest = shares[kept - rows.start :].argmax(axis=1)
                states[kept : rows.start + len(shares)] = own.start + likeliest
        return (edges if (np.diff(edges) > _HOP).all() else first_edges), states

    def _fit_to_pauses(self, phones: list[str], means: np.ndarray, limits: np.ndarray) -> None:
        """Change the states beside each pause, in place, so that words span their audible part."""
        static = self.front_end.cepstra
        for index, (before, phone) in enumerate(pairwise(phones), 1):
            if before == PAUSE and as_english(phone) in _SILENT_ONSETS:
                means[index, : _STATES // 2] = means[index, _STATES // 2]
                limits[1, index * _STATES - 1] += _CLOSURE
            elif phone == PAUSE:
                # The pause's first state is the last sound, half faded into silence.
                means[index, 0] = means[index - 1, -1]
                means[index, 0, :static] += (means[index, 1] - means[index, 0])[:static] / 2
                limits[0, index * _STATES] -= _DECAY

    def _token_means(self, stretch: Stretch, edges: np.ndarray) -> np.ndarray:
        """(phone, state, feature). A phone that training never met has only its own frames."""
        width = self.front_end.cepstra
        numbers = np.array([self._numbers.get(phone, -1) for phone in stretch.phones])
        means = self.means[numbers]
        frames = stretch.frames[:, :width]
        owners, along = _owners(len(frames), edges)
        centres = 0.5 + 0.6 * ((np.arange(_STATES) + 0.5) / _STATES - 0.5)
        nearness = np.exp(-0.5 * ((along[:, None] - centres) / 0.15) ** 2).astype(np.float32) + 1e-9
        present, starts = np.unique(owners, return_index=True)
        local = (
            np.add.reduceat(nearness[:, :, None] * frames[:, None], starts)
            / np.add.reduceat(nearness, starts)[:, :, None]
        )
        static = means[:, :, :width]
        static += _TOWARD_CORE * (static[:, 1:-1].mean(axis=1, keepdims=True) - static)
        static[present] += np.where(numbers[present] < 0, 1, _TOWARD_TOKEN)[:, None, None] * (
            local - static[present]
        )
        means[numbers < 0, :, width:] = 0
        return means


def _posteriors(
    frames: np.ndarray, first: int, means: np.ndarray, limits: np.ndarray
) -> np.ndarray | None:
    """(frame, state) along a chain whose states should keep within `limits` in seconds."""
    if len(frames) < len(means):
        return None
    times = ((np.arange(len(frames), dtype=np.float32) + first + 0.5) * _HOP)[:, None]
    earliest, latest = limits.astype(np.float32)
    outside = np.maximum(np.maximum(earliest - times, times - latest), 0)
    scores = _SCALE * (frames @ means.T - 0.5 * (means**2).sum(axis=1))
    scores -= outside * (_HOP / _SPREAD**2)
    scores[outside > _REACH] = -np.inf
    (total,), shares, _ = trellis.forward_backward(
        _chain(len(means)), scores, np.array([len(scores)])
    )
    return shares if total > -np.inf else None


@cache
def _chain(states: int) -> StateGraph:
    graph = chain_graph(np.full(states, 0.5))
    return graph._replace(weights=np.zeros_like(graph.weights))


def _owners(frames: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's phone, and how far through it the frame is."""
    times = (np.arange(frames) + 0.5) * _HOP
    owners = np.clip(np.searchsorted(edges, times) - 1, 0, len(edges) - 2)
    return owners, np.clip(
        (times - edges[owners]) / np.maximum(np.diff(edges), 1e-6)[owners], 0, 0.999
    )


def _even_states(stretch: Stretch) -> np.ndarray:
    owners, along = _owners(len(stretch.frames), stretch.edges)
    return owners * _STATES + (along * _STATES).astype(int)


def _normalised(view: View, stretches: Sequence[Stretch]) -> list[Stretch]:
    lengths = np.array([len(each.frames) for each in stretches])
    frames = np.concatenate([each.frames for each in stretches])
    frames = view.transform(frames, lengths, np.zeros_like(lengths))
    return [
        each._replace(frames=own)
        for each, own in zip(stretches, ragged.split(frames, lengths), strict=True)
    ]
