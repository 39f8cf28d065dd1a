"""An utterance as stretches of speech, without its long pauses and its untranscribed sound.

The second pass sees only these, so padding and other voices cannot reach its statistics.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotrace.alignment.lexicon import PAUSE, acoustic_name

# A stretch keeps this many seconds of the pause at each end.
_MARGIN = 0.2


class Stretch(NamedTuple):
    """Phones that follow one another, with their edges in seconds from the first frame."""

    frames: np.ndarray
    phones: list[str]
    edges: np.ndarray
    first_phone: int  # its index in the utterance
    offset: float  # seconds from the utterance's first frame to its own
    fixed: bool = False  # corrected by the user


def stretches_of(
    frames: np.ndarray,
    hop: float,
    phones: Sequence[str | None],
    edges: np.ndarray,
    *,
    fixed: bool = False,
) -> list[Stretch]:
    """Divide an utterance at its long pauses, and at untranscribed sound, whose phone is None."""
    is_break = [
        phone is None or (phone == PAUSE and seconds > _MARGIN)
        for phone, seconds in zip(phones, np.diff(edges), strict=True)
    ]
    breaks = [-1, *np.flatnonzero(is_break).tolist(), len(phones)]
    stretches = []
    for before, after in pairwise(breaks):
        if set(phones[before + 1 : after]) <= {PAUSE}:
            continue
        first = before if before >= 0 and phones[before] else before + 1
        stop = after + 1 if after < len(phones) and phones[after] else after
        own = edges[first : stop + 1].copy()
        if first == before:
            own[0] = own[1] - _MARGIN
        if stop > after:
            own[-1] = own[-2] + _MARGIN
        start, end = np.round(own[[0, -1]] / hop).astype(int)
        if len(kept := frames[start:end]):
            labels = [acoustic_name(phone) for phone in phones[first:stop] if phone]
            own = np.maximum(own - start * hop, 0)
            stretches.append(Stretch(kept, labels, own, first, start * hop, fixed))
    return stretches


def with_edges(
    edges: np.ndarray, stretches: Sequence[Stretch], placed: Sequence[np.ndarray]
) -> np.ndarray:
    """An utterance's edges, with those inside each stretch taken from `placed`."""
    moved = edges.copy()
    for stretch, own in zip(stretches, placed, strict=True):
        inner = slice(stretch.first_phone + 1, stretch.first_phone + len(stretch.phones))
        moved[inner] = own[1:-1] + stretch.offset
    # The two ends of one pause move independently, and must not cross.
    for index in np.flatnonzero(np.diff(moved) <= 0):
        moved[index : index + 2] = edges[index : index + 2]
    return moved
