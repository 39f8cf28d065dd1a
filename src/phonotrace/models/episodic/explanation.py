"""Which stored episodes an echo came from."""

from typing import NamedTuple

import numpy as np

from phonotrace.numerics import ragged


class Source(NamedTuple):
    """One stored episode's part in an echo.

    Attributes
    ----------
    episode : int
        Its index among the sequences that the model was given.
    frame : int
        Its most active frame.
    share : float
        Its share of the echo, from 0 to 1.
    """

    episode: int
    frame: int
    share: float


class Stretch(NamedTuple):
    """Some frames of a probe sequence, and where their echo came from.

    Attributes
    ----------
    first, last : int
        The first frame, and one past the last.
    sources : list of Source
        The strongest comes first.
    """

    first: int
    last: int
    sources: list[Source]


def strongest(
    traces: np.ndarray, shares: np.ndarray, lengths: np.ndarray, count: int
) -> list[Source]:
    """The episodes with the greatest summed `shares` of these `traces`."""
    starts = ragged.starts_of(lengths)
    episodes = np.searchsorted(starts, traces, "right") - 1
    totals = np.bincount(episodes, shares)
    sources = []
    for episode in np.argsort(-totals, kind="stable")[:count]:
        if totals[episode] > 0:
            frame = traces[np.argmax(shares * (episodes == episode))] - starts[episode]
            sources.append(Source(int(episode), int(frame), float(totals[episode])))
    return sources
