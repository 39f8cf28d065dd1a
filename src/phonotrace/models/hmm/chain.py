"""One left-to-right GMM-HMM, trained by Baum-Welch and grown by mixture splitting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonotrace.models.hmm import trellis
from phonotrace.models.hmm.graph import StateGraph, from_matrix
from phonotrace.models.hmm.mixtures import Expanded, Mixtures, joined
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.numerics import ragged

_FRAMES_PER_BATCH = 2048
# Tokens exactly as long as the model would otherwise rule out every longer one.
_LEAST_TRANSITION = 1e-3
_MOST_FRAMES_PER_STATE = 50_000  # bounds the cost of a common state, such as silence
# A fixed alignment gives a state few, similar frames, so its Gaussians are kept fewer and wider.
_FIXED_ALIGNMENT_FACTOR = 8  # empirical

Batch = tuple[Expanded, np.ndarray]


def transition_matrix(stays: np.ndarray) -> np.ndarray:
    """The matrix (state, next state) of a chain with these self-transition probabilities."""
    return np.diag(stays) + np.diag(1 - stays[:-1], 1)


def chain_graph(stays: np.ndarray, *, end_in_last: bool = True) -> StateGraph:
    """A left-to-right graph that begins in the first state."""
    states = np.arange(len(stays))
    final = (states == states[-1]) | (not end_in_last)
    return from_matrix((states == 0).astype(float), transition_matrix(stays), final.astype(float))


def in_batches(frames: np.ndarray, lengths: np.ndarray, origin: np.ndarray) -> list[Batch]:
    """Expand stacked sequences once, in batches, for all the EM iterations."""
    return [
        (Expanded.of(frames[rows], origin), lengths[tokens])
        for tokens, rows in ragged.batches(lengths, _FRAMES_PER_BATCH)
    ]


@dataclass(frozen=True)
class Chain:
    """One word's HMM, at some stage of its training."""

    mixtures: Mixtures
    stays: np.ndarray  # each state's self-transition probability; 1 for the last, as in hmmlearn
    occupancy: np.ndarray  # frames in each state
    history: tuple[float, ...] = ()  # the training log likelihood before each EM step

    def stepped(
        self, batches: list[Batch], floor: np.ndarray, *, end_in_last: bool = True
    ) -> "Chain":
        """One EM iteration."""
        graph = chain_graph(self.stays, end_in_last=end_in_last)
        likelihood = 0.0
        statistics = np.zeros(())
        uses = np.zeros(len(graph.targets))
        for frames, lengths in batches:
            scores, responsibilities = self.mixtures.evaluate(frames)
            totals, occupancy, used = trellis.forward_backward(graph, scores, lengths)
            statistics = statistics + self.mixtures.accumulate(frames, responsibilities, occupancy)
            likelihood = likelihood + totals.sum()
            uses = uses + used
        staying = uses[:-1:2]
        leaving = uses[1::2]
        stays = staying / (staying + leaving + 1e-30)
        stays = np.clip(stays, _LEAST_TRANSITION, 1 - _LEAST_TRANSITION)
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
    states = len(flat.weights)
    floor = settings.variance_floor * flat.variances[0, 0]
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
    chain = trained(Chain(first, stays, np.bincount(evenly)), 2 * settings.iterations)
    reached = 1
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
    floor = settings.variance_floor * flat.variances[0, 0]
    parts = []
    for rows in ragged.members(states, count):
        mixture = flat
        if len(rows):
            stride = len(rows) // _MOST_FRAMES_PER_STATE + 1
            sample = Expanded.of(frames[rows[::stride]], flat.origin)
            needed = _FIXED_ALIGNMENT_FACTOR * settings.frames_per_gaussian
            most = int(np.clip(sample.count // needed, 1, size))
            raised_floor = floor * (1 + _FIXED_ALIGNMENT_FACTOR * 100 / sample.count)
            for target in np.unique(np.minimum(2 ** np.arange(most.bit_length() + 1), most)):
                rng = np.random.default_rng([settings.seed, int(target)])
                mixture = mixture.split(np.array([target]), rng)
                for _ in range(settings.iterations if target > 1 else 1):
                    mixture = mixture.reestimated(
                        mixture.single_state_statistics(sample), raised_floor
                    )
        parts.append(mixture)
    return joined(parts)
