"""Hintzman's own MINERVA 2 (1986, 1988), on features that are −1, 0 or +1."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError


@dataclass(kw_only=True, eq=False)
class Hintzman:
    """Hintzman's memory of events, whose features are −1, +1, or 0 for unknown.

    Parameters
    ----------
    learning_rate : float, default 1.0
        The chance L that each feature of an event is stored.
    power : int, default 3
        The exponent on similarity. Hintzman's is 3. It must be odd, to keep the signs.
    seed : int, default 0
        Seeds learning and forgetting.

    Attributes
    ----------
    traces_ : ndarray of shape (trace, feature)
        One trace per learned event.
    draws_ : int
        The number of calls to `learn` and `forget`, each of which gets new random numbers.

    Examples
    --------
    >>> memory = Hintzman().learn([[1, 1, -1, 1], [1, -1, 1, 1]])
    >>> memory.deblur([[1, 1, 0, 0]]).round(1).tolist()
    [[1.0, 1.0, -1.0, 1.0]]
    """

    learning_rate: float = 1.0
    power: int = 3
    seed: int = 0

    dimensions: ClassVar = {"traces_": ("trace", "feature")}

    def __post_init__(self) -> None:
        if not 0 <= self.learning_rate <= 1 or self.power < 1 or self.power % 2 != 1:
            raise InputError("`learning_rate` must be from 0 to 1, and `power` odd, to keep signs")
        self.traces_ = np.empty((0, 0), np.int8)
        self.draws_ = 0

    def learn(self, events: ArrayLike) -> Self:
        """Add a trace of each event.

        Parameters
        ----------
        events : array-like of shape (event, feature)
            Values of −1, 0 or 1.

        Returns
        -------
        self
        """
        events = self._checked(events)
        if not np.isin(events, (-1, 0, 1)).all():
            raise InputError("an event's features must be -1, 0 or 1")
        stored = self._thinned(events.astype(np.int8), self.learning_rate)
        self.traces_ = np.vstack([self.traces_.reshape(-1, events.shape[1]), stored])
        return self

    def forget(self, rate: float) -> Self:
        """Set stored features to 0 at random.

        Parameters
        ----------
        rate : float
            The chance that each feature is lost.

        Returns
        -------
        self
        """
        if not 0 <= rate <= 1:
            raise InputError("`rate` must be from 0 to 1")
        self.traces_ = self._thinned(self.traces_, 1 - rate)
        return self

    def similarities(self, probes: ArrayLike) -> np.ndarray:
        """Compare each probe with each trace.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)

        Returns
        -------
        ndarray of shape (probe, trace)
            The dot product, divided by the number of features that are non-zero in either.
        """
        probes = self._checked(probes)
        traces = self.traces_.reshape(-1, probes.shape[1])
        relevant = probes.shape[1] - (probes == 0).astype(float) @ (traces == 0).T
        return probes @ traces.T / np.maximum(relevant, 1)

    def intensity(self, probes: ArrayLike) -> np.ndarray:
        """Sum the activations, which are the similarities raised to `power`.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)

        Returns
        -------
        ndarray of shape (probe,)
            The echo's intensity, which stands for familiarity.
        """
        return (self.similarities(probes) ** self.power).sum(axis=1)

    def content(self, probes: ArrayLike) -> np.ndarray:
        """Sum the traces, each weighted by its activation.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)

        Returns
        -------
        ndarray of shape (probe, feature)
            The echo's content, not normalised.
        """
        return self.similarities(probes) ** self.power @ self.traces_

    def deblur(self, probes: ArrayLike, times: int = 3) -> np.ndarray:
        """Feed the echo back as the probe.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)
        times : int, default 3
            How many echoes to take.

        Returns
        -------
        ndarray of shape (probe, feature)
            The last echo. Each is scaled to a greatest magnitude of 1.
        """
        echo = self._checked(probes)
        for _ in range(times):
            echo = self.content(echo)
            echo /= np.maximum(np.abs(echo).max(axis=1, keepdims=True), 1e-300)
        return echo

    def _checked(self, vectors: ArrayLike) -> np.ndarray:
        array = np.atleast_2d(np.asarray(vectors, float))
        if array.ndim != 2 or (len(self.traces_) and array.shape[1] != self.traces_.shape[1]):
            raise InputError(
                f"expected rows of {self.traces_.shape[1]} features, not {array.shape}"
            )
        return array

    def _thinned(self, features: np.ndarray, chance_kept: float) -> np.ndarray:
        self.draws_ += 1
        rng = np.random.default_rng([self.seed, self.draws_])
        return features * (rng.random(features.shape) < chance_kept)
