"""One left-to-right GMM-HMM, trained by Baum-Welch and grown by mixture splitting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonotrace.models.hmm import trellis
from phonotrace.models.hmm.graph import StateGraph, from_matrix
from phonotrace.models.hmm.mixtures import Expanded, Mixtures, joined
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.numerics import ragged

_FRAMES_A_BATCH = 2048
# Tokens exactly as long as the model would otherwise rule out every longer one.
_LEAST_TRANSITION = 1e-3
_MOST_A_STATE = 50_000
# A fixed alignment gives a state few, similar frames, so its Gaussians are kept fewer and wider.
_SHARED_CAUTION = 8

Batch = tuple[Expanded, np.ndarray]


def transition_matrix(stays: np.ndarray) -> np.ndarray:
    return np.diag(stays) + np.diag(1 - stays[:-1], 1)


def chain_graph(stays: np.ndarray, *, end_in_last: bool = True) -> StateGraph:
    states = np.arange(len(stays))
    final = (states == states[-1]) | (not end_in_last)
    return from_matrix((states == 0) * 1.0, transition_matrix(stays), final * 1.0)


def in_batches(frames: np.ndarray, lengths: np.ndarray, origin: np.ndarray) -> list[Batch]:
    return [
        (Expanded.of(frames[rows], origin), lengths[tokens])
        for tokens, rows in ragged.batches(lengths, _FRAMES_A_BATCH)
    ]


@dataclass(frozen=True)
class Chain:
    mixtures: Mixtures
    stays: np.ndarray  # each state's self-transition probability; 1 for the last, as in hmmlearn
    occupancy: np.ndarray  # frames in each state
    history: tuple[float, ...] = ()  # the training log likelihood before each EM step

    def stepped(
        self, batches: list[Batch], floor: np.ndarray, *, end_in_last: bool = True
    ) -> "Chain":
        """One EM iteration."""
        graph = chain_graph(self.stays, end_in_last=end_in_last)
        likelihood, statistics, uses = 0.0, np.zeros(()), np.zeros(len(graph.targets))
        for frames, lengths in batches:
            scores, responsibilities = self.mixtures.evaluate(frames)
            totals, occupancy, used = trellis.forward_backward(graph, scores, lengths)
            statistics = statistics + self.mixtures.accumulate(frames, responsibilities, occupancy)
            likelihood, uses = likelihood + totals.sum(), uses + used
        staying, leaving = uses[:-1:2], uses[1::2]
        stays = np.clip(
            staying / (staying + leaving + 1e-30), _LEAST_TRANSITION, 1 - _LEAST_TRANSITION
        )
        return Chain(
            self.mixtures.reestimated(statistics, floor),
            np.append(stays, 1.0),
            self.mixtures.counts(statistics).sum(axis=1),
            (*self.history, likelihood),
        )


def grow(
    frames: np.ndarray, lengths: np.ndarray, flat: Mixtures, sizes: list[int], settings: HMMSettings
) -> Iterator[Chain]:
    """Yield a trained chain, with as many states as `flat`, for each of the ascending `sizes`.

    Mixtures double, and other sizes branch off the power of two below them, so a chain is the
    same whichever other sizes are asked for.
    """
    states, floor = len(flat.weights), settings.variance_floor * flat.variances[0, 0]
    rows, lengths = ragged.stretch(lengths, states)
    batches = in_batches(frames[rows], lengths, flat.origin)

    def trained(chain: Chain, iterations: int) -> Chain:
        for _ in range(iterations):
            chain = chain.stepped(batches, floor)
        return chain

    def grown(chain: Chain, size: int) -> Chain:
        limits = np.clip(chain.occupancy // settings.frames_per_gaussian, 1, size).astype(int)
        if (limits <= np.count_nonzero(chain.mixtures.weights, axis=1)).all():
            return chain
        mixtures = chain.mixtures.split(limits, np.random.default_rng([settings.seed, size]))
        return trained(Chain(mixtures, chain.stays, chain.occupancy), settings.iterations)

    evenly = (ragged.progress(lengths) * states).astype(int)
    stay = np.clip(1 - states / lengths.mean(), 0.1, 0.99)
    first = flat.reestimated(flat.statistics(frames[rows], evenly), floor)
    stays = np.append(np.full(states - 1, stay), 1.0)
    chain, reached = trained(Chain(first, stays, np.bincount(evenly)), 2 * settings.iterations), 1
    for size in sizes:
        while 2 * reached <= size:
            reached *= 2
            chain = grown(chain, reached)
        yield chain if size == reached else grown(chain, size)


def for_known_states(
    frames: np.ndarray, states: np.ndarray, count: int, size: int, settings: HMMSettings
) -> Mixtures:
    """A mixture of up to `size` Gaussians for each state, from its known frames."""
    flat = Mixtures.flat(frames, 1)
    floor, parts = settings.variance_floor * flat.variances[0, 0], []
    for rows in ragged.members(states, count):
        mixture = flat
        if len(rows):
            own = Expanded.of(frames[rows[:: len(rows) // _MOST_A_STATE + 1]], flat.origin)
            most = int(
                np.clip(own.count // (_SHARED_CAUTION * settings.frames_per_gaussian), 1, size)
            )
            for target in np.unique(np.minimum(2 ** np.arange(most.bit_length() + 1), most)):
                mixture = mixture.split(
                    np.array([target]), np.random.default_rng([settings.seed, int(target)])
                )
                for _ in range(settings.iterations if target > 1 else 1):
                    statistics = mixture.accumulate(
                        own, mixture.evaluate(own)[1], np.ones((own.count, 1))
                    )
                    mixture = mixture.reestimated(
                        statistics, floor * (1 + _SHARED_CAUTION * 100 / own.count)
                    )
        parts.append(mixture)
    return joined(parts)
