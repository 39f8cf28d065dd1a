"""The lexicon layer: words as chains of phone states, and their beliefs sent back down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from phonotrace.models.positions import Layout
from phonotrace.phones import OTHER, SILENCE, class_of

_STATES = 3
# A word with no pronunciation is taken to have this many phones of its own.
_OWN_PHONES = 3


@dataclass(frozen=True)
class Beliefs:
    phones: dict[str, np.ndarray]  # each (frame)
    classes: dict[str, np.ndarray]
    groups: dict[str, np.ndarray]  # each node's (frame, group)


@dataclass(frozen=True)
class Feedback:
    bottom_up: Beliefs
    top_down: Beliefs


@dataclass(frozen=True)
class LexiconLayer:
    """All arrays run over the layout's positions, of which 0 is the margin."""

    layout: Layout
    phones: np.ndarray
    states: np.ndarray  # positions with the same state of the same phone share a number
    classes: np.ndarray

    dimensions: ClassVar = {"phones": ("unit",), "states": ("unit",), "classes": ("unit",)}

    @classmethod
    def of(
        cls, words: Sequence[Any], pronunciations: Mapping[Any, Sequence[str] | str]
    ) -> "LexiconLayer":
        spelt = [
            pronunciations.get(word) or [f"{word}#{n + 1}" for n in range(_OWN_PHONES)]
            for word in words
        ]
        spelt = [each.split() if isinstance(each, str) else each for each in spelt]
        phones = np.array(["sil", *np.repeat([phone for each in spelt for phone in each], _STATES)])
        numbers = (
            np.unique(phones[1:], return_inverse=True)[1] * _STATES
            + np.arange(len(phones) - 1) % _STATES
        )
        classes = [SILENCE, *(class_of(phone) or OTHER for phone in phones[1:])]
        return cls(
            Layout(np.array([_STATES * len(each) for each in spelt]), True),
            phones,
            np.r_[0, 1 + numbers],
            np.array(classes),
        )

    @cached_property
    def parents(self) -> np.ndarray:
        return np.unique(self.classes, return_inverse=True)[1]

    def ratios(self, posteriors: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """Each position's belief over its prior.

        One with no recording takes its phone state's best in other words, or else its class's.
        """
        heard = priors > 0
        ratios = posteriors / np.where(heard, priors, 1).astype(np.float32)
        for position in np.flatnonzero(~heard):
            if (fellows := heard & (self.states == self.states[position])).any():
                ratios[:, position] = ratios[:, fellows].max(axis=1)
            else:
                kin = self.parents == self.parents[position]
                ratios[:, position] = posteriors[:, kin].sum(axis=1) / (priors[kin].sum() or 1)
        return ratios

    def beliefs(self, posteriors: np.ndarray, groups: dict[str, np.ndarray]) -> Beliefs:
        tables = []
        for labels in (self.phones, self.classes):
            names, numbers = np.unique(labels, return_inverse=True)
            tables.append(dict(zip(names.tolist(), _pooled(posteriors, numbers).T, strict=True)))
        return Beliefs(tables[0], tables[1], groups)


def _pooled(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    order = np.argsort(labels, kind="stable")
    return np.add.reduceat(
        posteriors[:, order], np.searchsorted(labels[order], np.arange(labels.max() + 1)), axis=1
    )
