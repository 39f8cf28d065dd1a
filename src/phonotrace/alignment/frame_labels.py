"""Timed phones as a label a frame. A frame takes the phone at its centre."""

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError
from phonotrace.phones import CLASSES, OTHER, class_of


def span_at(spans: list[Span], times: np.ndarray) -> np.ndarray:
    """The index of the span at each time; −1 where there is none."""
    places = np.searchsorted([each.start for each in spans], times + 1e-9) - 1
    ends = np.array([*(each.end for each in spans), -np.inf])
    return np.where(times + 1e-9 <= ends[places], places, -1)


def frame_classes(
    utterance: Utterance, times: np.ndarray, classes: dict[str, tuple[str, ...]] | None
) -> np.ndarray:
    """Each frame's class: empty in an unknown word, and `other` outside the user's `classes`."""
    names = []
    for phone in [*(each.label for each in utterance.phones), PAUSE]:
        name = class_of(phone, classes or CLASSES)
        if not (name or classes or phone == CATCH_ALL):
            raise InputError(
                f"{utterance.id}: the phone '{phone}' is in none of the six classes; list your "
                "own under `classes`"
            )
        names.append("" if phone == CATCH_ALL else name or OTHER)
    return np.array(names)[span_at(utterance.phones, times)]
