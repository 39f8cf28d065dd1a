"""Sequences stacked into one array of frames, with a length each."""

from collections.abc import Iterator

import numpy as np


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def positions(lengths: np.ndarray) -> np.ndarray:
    """Each frame's index within its own sequence."""
    return np.arange(lengths.sum()) - np.repeat(starts_of(lengths), lengths)


def progress(lengths: np.ndarray) -> np.ndarray:
    """How far through its sequence each frame's centre is, between 0 and 1."""
    return (positions(lengths) + 0.5) / np.repeat(lengths, lengths)


def rows_of(lengths: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The rows of the chosen sequences (indices or a mask), in their order."""
    return np.repeat(starts_of(lengths)[chosen], lengths[chosen]) + positions(lengths[chosen])


def within(lengths: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The rows of `counts` frames of each sequence, from its own index `firsts`."""
    return np.repeat(starts_of(lengths) + firsts, counts) + positions(counts)


def first_maxima(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The index, within each sequence, of its greatest value."""
    starts = starts_of(lengths)
    greatest = np.maximum.reduceat(values, starts).repeat(lengths)
    return np.minimum.reduceat(np.where(values < greatest, len(values), positions(lengths)), starts)


def pooled(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The sum of the values of each owner. Owners are numbered from 0 without gaps."""
    return sums(values[np.argsort(owners, kind="stable")], np.bincount(owners))


def sums(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.add.reduceat(frames, starts_of(lengths), dtype=float)


def split(frames: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return np.split(frames, np.cumsum(lengths)[:-1])


def neighbours(lengths: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The rows at `offsets` from each frame (frame, offset), held at its sequence's ends."""
    first = np.repeat(starts_of(lengths), lengths)[:, None]
    last = first + np.repeat(lengths, lengths)[:, None] - 1
    return np.clip(np.arange(len(first))[:, None] + offsets, first, last)


def stack(frames: np.ndarray, lengths: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each frame replaced by its neighbours at `offsets`, side by side."""
    return frames[neighbours(lengths, offsets)].reshape(len(frames), -1)


def stretch(lengths: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and lengths that repeat the frames of short sequences evenly, to reach `least`."""
    longer = np.maximum(lengths, least)
    within = (progress(longer) * np.repeat(lengths, longer)).astype(int)
    return np.repeat(starts_of(lengths), longer) + within, longer


def batches(lengths: np.ndarray, frames: int) -> Iterator[tuple[slice, slice]]:
    """Runs of whole sequences of about `frames` frames, as (sequences, rows)."""
    edges = np.r_[0, np.cumsum(lengths)]
    cuts = np.r_[np.flatnonzero(np.diff(edges[:-1] // frames, prepend=-1)), len(lengths)]
    for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        yield slice(first, last), slice(int(edges[first]), int(edges[last]))


def runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first index, and one past the last, of each run of equal labels."""
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return np.r_[0, changes], np.r_[changes, len(labels)]


def widened(values: np.ndarray, own: np.ndarray, every: np.ndarray, absent: float) -> np.ndarray:
    """Columns for `every` class, from those for a fold's `own`."""
    wide = np.full((len(values), len(every)), absent, np.float32)
    wide[:, np.searchsorted(every, own)] = values
    return wide


def members(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The indices that have each label below `count`."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(1, count)))


def groups(values: np.ndarray) -> list[np.ndarray]:
    """The indices that have each distinct value, in the values' order."""
    names, numbers = np.unique(values, return_inverse=True)
    return members(numbers, len(names))


def class_sums(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows that have each label below `count`."""
    return np.array([vectors[own].sum(axis=0, dtype=float) for own in members(labels, count)])


def runs_within(kept: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The lengths of the unbroken runs of kept frames, none of which crosses between sequences."""
    starts, ends = runs(np.where(kept, np.arange(len(lengths)).repeat(lengths), -1))
    return (ends - starts)[kept[starts]]


def class_means(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The mean of the rows that have each label below `count`; 0 where there are none."""
    sizes = np.maximum(np.bincount(labels, minlength=count), 1)
    return class_sums(vectors, labels, count) / sizes[:, None]


def follow_counts(labels: np.ndarray, lengths: np.ndarray, count: int, lag: int = 1) -> np.ndarray:
    """How often each label is followed by each, `lag` frames later in the same sequence."""
    later = np.flatnonzero(positions(lengths) >= lag)
    pairs = labels[later - lag] * count + labels[later]
    return np.bincount(pairs, minlength=count**2).reshape(count, count)
