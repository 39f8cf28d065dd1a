"""Boundaries placed below the 10 ms grid, by short windows and context-free phones.

A model of phones in context finds which phones were spoken, but lets each state take in some of
its neighbour. Here every phone is four plain states, drawn toward the token's own spectrum, and a
boundary is its mean position over all paths that stay near the first alignment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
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

_STATES, _CEPSTRA, _HOP = 4, 8, 0.005
_ITERATIONS, _SCALE = 3, 0.14
_ENERGY_WEIGHT, _DELTA_WEIGHT = 1.75, 0.6
_TOWARD_TOKEN, _TOWARD_CORE = 0.35, 0.25
# Seconds: the spread of the prior around a first boundary, and how far one may move at most.
_SPREAD, _REACH = 0.02, 0.12
_WINDOW, _OVERLAP = 60, 3
# After a pause these begin in silence, so their audible part is what can be placed.
_SILENT_ONSETS, _CLOSURE = (
    frozenset(["B", "D", "G", "P", "T", "K", "CH", "JH", "DH", "TH", "F"]),
    0.04,
)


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
        moments = [
            token_moments(each.frames, np.array([len(each.frames)]))
            for own in speakers
            for each in own
        ]
        owners = np.arange(len(speakers)).repeat([len(own) for own in speakers])
        view = View(normalize="speaker").fit(np.concatenate(moments), owners)
        utterances = [each for own in speakers for each in _normalised(view, own)]
        phones = sorted({phone for each in utterances for phone in each.phones})
        frames, count = np.concatenate([each.frames for each in utterances]), len(phones) * _STATES
        numbers = [np.searchsorted(phones, each.phones) for each in utterances]
        placed = [(each.edges, _even_states(each)) for each in utterances]
        emphasis = np.outer(
            [1, _DELTA_WEIGHT], np.r_[_ENERGY_WEIGHT, np.ones(_CEPSTRA - 1)]
        ).ravel()
        for iteration in range(_ITERATIONS):
            labels = np.concatenate(
                [
                    own[states // _STATES] * _STATES + states % _STATES
                    for own, (_, states) in zip(numbers, placed, strict=True)
                ]
            )
            means = ragged.class_means(frames, labels, count)
            spread = np.sqrt(np.mean((frames - means[labels]) ** 2, axis=0) + 1e-3)
            model = cls(
                front_end, view, phones, means.reshape(len(phones), _STATES, -1), emphasis / spread
            )
            if iteration < _ITERATIONS - 1:
                placed = [
                    before if each.fixed else model._place(each, before[0])
                    for each, before in zip(utterances, placed, strict=True)
                ]
        return model

    def refine(self, utterances: Sequence[Stretch]) -> list[np.ndarray]:
        """Better edges for one speaker's utterances."""
        return [
            self._place(each, self._place(each, each.edges)[0])[0]
            for each in _normalised(self.view, utterances)
        ]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.phones)}

    def _place(self, utterance: Stretch, latest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Edges, and each frame's state, numbered through the utterance."""
        first_edges, count = utterance.edges, len(utterance.phones)
        means, limits = (
            self._token_means(utterance, latest),
            np.stack([first_edges[:-1], first_edges[1:]]).repeat(_STATES, axis=1),
        )
        for index, phone in enumerate(utterance.phones[1:], 1):
            if utterance.phones[index - 1] == PAUSE and as_english(phone) in _SILENT_ONSETS:
                means[index, : _STATES // 2] = means[index, _STATES // 2]
                limits[1, index * _STATES - 1] += _CLOSURE
        means = (means.reshape(count * _STATES, -1) * self.weights).astype(np.float32)
        edges, states = first_edges.copy(), _even_states(utterance)
        for start in range(0, count, _WINDOW):
            low, high = max(start - _OVERLAP, 0), min(start + _WINDOW + _OVERLAP, count)
            rows, own = (
                slice(*np.round(first_edges[[low, high]] / _HOP).astype(int)),
                slice(low * _STATES, high * _STATES),
            )
            shares = _posteriors(
                utterance.frames[rows] * self.weights.astype(np.float32),
                rows.start,
                means[own],
                limits[:, own],
            )
            if shares is not None:
                found = (
                    rows.start + np.cumsum(shares.sum(axis=0, dtype=float))[_STATES - 1 :: _STATES]
                ) * _HOP
                edges[start + 1 : high] = found[start - low : -1]
                kept = round(first_edges[start] / _HOP)
                states[kept : rows.start + len(shares)] = own.start + shares[
                    kept - rows.start :
                ].argmax(axis=1)
        return (edges if (np.diff(edges) > _HOP).all() else first_edges), states

    def _token_means(self, utterance: Stretch, edges: np.ndarray) -> np.ndarray:
        """(phone, state, feature). A phone that training never met has only its own frames."""
        numbers = np.array([self._numbers.get(phone, -1) for phone in utterance.phones])
        means, frames = self.means[numbers], utterance.frames[:, :_CEPSTRA]
        owners, along = _owners(len(frames), edges)
        centres = 0.5 + 0.6 * ((np.arange(_STATES) + 0.5) / _STATES - 0.5)
        nearness = np.exp(-0.5 * ((along[:, None] - centres) / 0.15) ** 2).astype(np.float32) + 1e-9
        present, starts = np.unique(owners, return_index=True)
        local = (
            np.add.reduceat(nearness[:, :, None] * frames[:, None], starts)
            / np.add.reduceat(nearness, starts)[:, :, None]
        )
        static = means[:, :, :_CEPSTRA]
        static += _TOWARD_CORE * (static[:, 1:-1].mean(axis=1, keepdims=True) - static)
        static[present] += np.where(numbers[present] < 0, 1, _TOWARD_TOKEN)[:, None, None] * (
            local - static[present]
        )
        means[numbers < 0, :, _CEPSTRA:] = 0
        return means


def _posteriors(
    frames: np.ndarray, first: int, means: np.ndarray, limits: np.ndarray
) -> np.ndarray | None:
    """(frame, state) along a chain whose states should keep within their `limits` in seconds."""
    if len(frames) < len(means):
        return None
    times, limits = (
        ((np.arange(len(frames), dtype=np.float32) + first + 0.5) * _HOP)[:, None],
        limits.astype(np.float32),
    )
    outside = np.maximum(np.maximum(limits[0] - times, times - limits[1]), 0)
    scores = _SCALE * (frames @ means.T - 0.5 * (means**2).sum(axis=1)) - outside * (
        _HOP / _SPREAD**2
    )
    scores[outside > _REACH] = -np.inf
    (total,), shares, _ = trellis.forward_backward(
        _chain(len(means)), scores, np.array([len(scores)])
    )
    return shares if total > -np.inf else None


@cache
def _chain(states: int) -> StateGraph:
    graph = chain_graph(np.full(states, 0.5))
    return graph._replace(weights=0 * graph.weights)


def _owners(frames: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's phone, and how far through it the frame is."""
    times = (np.arange(frames) + 0.5) * _HOP
    owners = np.clip(np.searchsorted(edges, times) - 1, 0, len(edges) - 2)
    return owners, np.clip(
        (times - edges[owners]) / np.maximum(np.diff(edges), 1e-6)[owners], 0, 0.999
    )


def _even_states(utterance: Stretch) -> np.ndarray:
    owners, along = _owners(len(utterance.frames), utterance.edges)
    return owners * _STATES + (along * _STATES).astype(int)


def _normalised(view: View, utterances: Sequence[Stretch]) -> list[Stretch]:
    lengths = np.array([len(each.frames) for each in utterances])
    frames = view.transform(
        np.concatenate([each.frames for each in utterances]), lengths, 0 * lengths
    )
    return [
        each._replace(frames=own)
        for each, own in zip(utterances, ragged.split(frames, lengths), strict=True)
    ]
