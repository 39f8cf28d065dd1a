"""The lexicon layer: words as chains of phone states, and their beliefs sent back down."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from phonotrace.models.positions import Layout
from phonotrace.phones import OTHER, SILENCE, class_of

_STATES = 3  # per phone: its start, middle and end
_OWN_PHONES = 3  # a word with no pronunciation is given this many phones of its own; empirical

Pronunciations = Mapping[Any, Sequence[str] | str]  # phones by word, as a list or with spaces


@dataclass(frozen=True)
class Beliefs:
    """The beliefs at every layer during one word, by name.

    Attributes
    ----------
    phones, classes : dict of ndarray of shape (frame,)
        The belief in each phone, and in each phone class.
    groups : dict of ndarray of shape (frame, group)
        Each node's beliefs in its temporal groups.
    """

    phones: dict[str, np.ndarray]  # each (frame)
    classes: dict[str, np.ndarray]
    groups: dict[str, np.ndarray]  # each node's (frame, group)


@dataclass(frozen=True)
class Feedback:
    """The `Beliefs` from the sound alone, and after the lexicon's have flowed back down."""

    bottom_up: Beliefs
    top_down: Beliefs


@dataclass(frozen=True)
class LexiconLayer:
    """Words as chains of phone states. The arrays run over the positions, of which 0 is the margin.

    Attributes
    ----------
    layout : Layout
    phones, classes : ndarray of shape (unit,)
        The name of each position's phone, and of that phone's class.
    states : ndarray of shape (unit,)
        Positions with the same state of the same phone share a number.
    """

    layout: Layout
    phones: np.ndarray
    states: np.ndarray  # positions with the same state of the same phone share a number
    classes: np.ndarray

    dimensions: ClassVar = {"phones": ("unit",), "states": ("unit",), "classes": ("unit",)}

    @classmethod
    def of(cls, words: Sequence[Hashable], pronunciations: Pronunciations) -> "LexiconLayer":
        """Lay out the `words`, in order, by their pronunciations."""
        spelt = []
        for word in words:
            given = pronunciations.get(word) or [f"{word}#{n + 1}" for n in range(_OWN_PHONES)]
            spelt.append(given.split() if isinstance(given, str) else given)
        phones = np.array(["sil", *np.repeat([phone for word in spelt for phone in word], _STATES)])
        numbers = np.unique(phones[1:], return_inverse=True)[1]
        states = numbers * _STATES + np.arange(len(numbers)) % _STATES
        classes = [SILENCE, *(class_of(phone) or OTHER for phone in phones[1:])]
        layout = Layout(np.array([_STATES * len(word) for word in spelt]), margins=True)
        return cls(layout, phones, np.r_[0, 1 + states], np.array(classes))

    @cached_property
    def parents(self) -> np.ndarray:
        """The number of each position's phone class."""
        return np.unique(self.classes, return_inverse=True)[1]

    def ratios(self, posteriors: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """Each position's belief over its prior.

        One with no recording takes its phone state's best in other words, or else its class's.
        """
        recorded = priors > 0
        ratios = posteriors / np.where(recorded, priors, 1).astype(np.float32)
        for position in np.flatnonzero(~recorded):
            if (same_state := recorded & (self.states == self.states[position])).any():
                ratios[:, position] = ratios[:, same_state].max(axis=1)
            else:
                same_class = self.parents == self.parents[position]
                ratios[:, position] = posteriors[:, same_class].sum(axis=1) / (
                    priors[same_class].sum() or 1
                )
        return ratios

    def beliefs(self, posteriors: np.ndarray, groups: dict[str, np.ndarray]) -> Beliefs:
        """Pool the positions' posteriors (frame, unit) by phone and by class."""
        return Beliefs(_pooled(posteriors, self.phones), _pooled(posteriors, self.classes), groups)


def _pooled(posteriors: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    sums = np.add.reduceat(posteriors[:, order], starts, axis=1)
    return dict(zip(names.tolist(), sums.T, strict=True))
