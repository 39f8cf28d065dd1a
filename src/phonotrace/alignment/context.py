"""Units for phones in context, as far as the training data carries them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE
from phonotrace.alignment.network import STATES

Triphone = tuple[str, str, str]  # left, phone, right
UNKNOWN_UNIT = -1


@dataclass(frozen=True)
class ContextUnits:
    """A phone's first state depends on the phone before, its last on the next, its middle on both.

    Rare contexts share a unit. Keys are a phone, a state and any context, joined by spaces.
    """

    numbers: dict[str, int]

    @classmethod
    def fit(cls, tokens: Iterable[Triphone], least: float) -> "ContextUnits":
        counts = Counter(each for each in tokens if each[1] != CATCH_ALL)
        keys: Counter[tuple[str, str]] = Counter()
        for triphone, count in counts.items():
            keys.update(dict.fromkeys(_keys(*triphone), count))
        used: dict[str, Counter[str]] = {}
        for (plain, specific), count in keys.items():
            used.setdefault(plain, Counter())[specific if count >= least else plain] += count
        names = sorted(name for own in used.values() for name in own)
        numbers = {name: number for number, name in enumerate(names)}
        # Where every context has a unit, the commonest stands in for those never seen.
        stand_ins = {plain: numbers[own.most_common(1)[0][0]] for plain, own in used.items()}
        return cls(stand_ins | numbers)

    @property
    def count(self) -> int:
        return max(self.numbers.values()) + 1

    @property
    def phones(self) -> list[str]:
        """Each unit's phone."""
        owners = {number: key.split(" ")[0] for key, number in self.numbers.items()}
        return [owners[unit] for unit in range(self.count)]

    def of(self, left: str, phone: str, right: str) -> list[int]:
        known = self.numbers
        return [
            known.get(specific, known.get(plain, UNKNOWN_UNIT))
            for plain, specific in _keys(left, phone, right)
        ]

    def of_frames(
        self, tokens: Sequence[Triphone], durations: np.ndarray, states: np.ndarray
    ) -> np.ndarray:
        table = np.array([self.of(*each) for each in tokens]).reshape(-1, STATES)
        return table[np.arange(len(tokens)).repeat(durations), states]


def in_context(phones: Sequence[str], edge: str = PAUSE) -> list[Triphone]:
    return list(zip([edge, *phones], phones, [*phones[1:], edge], strict=False))


def stay_chances(units: np.ndarray, count: int) -> np.ndarray:
    """The chance that each unit repeats, from a unit a frame."""
    frames = np.bincount(units, minlength=count)
    repeats = np.bincount(units[1:][units[1:] == units[:-1]], minlength=count)
    return np.clip((repeats + 3) / (frames + 5), 0.2, 0.95)


def _keys(left: str, phone: str, right: str) -> list[tuple[str, str]]:
    """For each state, its key without context and with."""
    contexts = ("", "", "") if phone == PAUSE else (f" {left}", f" {left} {right}", f" {right}")
    return [(f"{phone} {state}", f"{phone} {state}{each}") for state, each in enumerate(contexts)]
