"""Which stored episodes an echo came from."""

from typing import NamedTuple

import numpy as np

from phonotrace.numerics import ragged


class Source(NamedTuple):
    episode: int  # its index among the sequences that the model was given
    frame: int  # its most active frame
    share: float  # of the echo


class Stretch(NamedTuple):
    first: int  # frames of the probe
    last: int  # one past the end
    sources: list[Source]


def strongest(
    traces: np.ndarray, shares: np.ndarray, lengths: np.ndarray, count: int
) -> list[Source]:
    """The episodes with the greatest summed `shares` of these `traces`."""
    starts = ragged.starts_of(lengths)
    episodes = np.searchsorted(starts, traces, "right") - 1
    totals = np.bincount(episodes, shares)
    return [
        Source(
            int(each),
            int(traces[np.argmax(shares * (episodes == each))] - starts[each]),
            float(totals[each]),
        )
        for each in np.argsort(-totals, kind="stable")[:count]
        if totals[each] > 0
    ]
