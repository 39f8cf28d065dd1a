"""Held-out parts of the training data, for choosing settings without touching the test data."""

import numpy as np

from phonotrace.models.inputs import Speakers, one_each


def inner_groups(labels: np.ndarray, speakers: Speakers, count: int) -> np.ndarray:
    """A group below `count` for each sequence, such that every class outlives losing any one.

    Speakers stay whole where that allows; otherwise each class is dealt out in turn.
    """
    if speakers is not None:
        speakers = one_each(speakers, len(labels), "speakers")
        groups = np.unique(speakers, return_inverse=True)[1] % count
        spread = np.bincount(np.unique(labels * count + groups) // count)
        if spread[np.unique(labels)].min() > 1:
            return groups
    groups = np.empty(len(labels), int)
    groups[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % count
    return groups


def sample(lengths: np.ndarray, frames: int, seed: int) -> np.ndarray:
    """Random sequences, in order, that together hold about `frames` frames."""
    order = np.random.default_rng(seed).permutation(len(lengths))
    return np.sort(order[: np.searchsorted(np.cumsum(lengths[order]), frames) + 1])
