"""Models of numbered sub-word units, on which frame classes and continuous speech are built."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError
from phonotrace.models.base import Estimator
from phonotrace.models.hmm import trellis
from phonotrace.models.hmm.graph import StateGraph, from_matrix
from phonotrace.models.inputs import Frames, Lengths, Speakers
from phonotrace.numerics import ragged

PARTS = 3  # a run of one class has a start, a middle and an end, like a phone's three states
_FRAMES_PER_BATCH = 8192
_LEAST_SHARE = 1e-6  # keeps log posteriors finite


@dataclass(frozen=True)
class ClassChain:
    """The order of frame classes. Unit `c * PARTS + k` is the k-th part of a run of class c."""

    transitions: np.ndarray  # counts

    dimensions: ClassVar = {"transitions": ("unit", "next_unit")}

    @staticmethod
    def units_of(classes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Give each frame's unit, by cutting each run of one class into `PARTS` equal parts."""
        starts, ends = ragged.runs(classes * len(lengths) + np.arange(len(lengths)).repeat(lengths))
        return classes * PARTS + (ragged.progress(ends - starts) * PARTS).astype(int)

    def log_posteriors(self, evidence: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """(frame, class), from log evidence (frame, unit), by the forward-backward pass."""
        _, shares, _ = trellis.forward_backward(
            self._graph, np.ascontiguousarray(evidence, np.float32), lengths
        )
        shares = shares.reshape(len(shares), -1, PARTS).sum(axis=2) + _LEAST_SHARE
        return np.log(shares / shares.sum(axis=1, keepdims=True))

    @cached_property
    def _graph(self) -> StateGraph:
        count = len(self.transitions)
        weights = self.transitions + np.eye(count)
        weights[PARTS - 1 :: PARTS, ::PARTS] += 0.1  # any class may follow any, if rarely
        anywhere = weights.sum(axis=1) / weights.sum()
        return from_matrix(anywhere, weights / weights.sum(axis=1, keepdims=True), np.ones(count))


@dataclass(kw_only=True, eq=False)
class UnitModel(Estimator):
    """An estimator that can also learn and score units, which its caller puts in order.

    A unit is a numbered part of a word or phone, such as an HMM state. Phone classes and continuous
    speech are both built on units. The parameters are those of `Estimator`.

    Attributes
    ----------
    unit_classes_ : ndarray of shape (unit,)
        The number of each unit's broad class.
    chain_ : ClassChain
        The order of the classes, after `fit_frames`.
    evidence_scale : float
        The factor on the units' log likelihoods, which a subclass sets. Overlapping frames are not
        independent evidence.
    """

    evidence_scale: ClassVar[float] = 1.0

    def fit_units(
        self,
        X: Frames,
        units: ArrayLike,
        lengths: Lengths = None,
        *,
        speakers: Speakers = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Learn from a unit for each frame.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        units : array-like of shape (frame,)
            The unit of each frame, numbered from 0.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence. A model that adapts does so only if this is given.
        classes : array-like of shape (unit,), optional
            The broad class of each unit, including any that no frame has.

        Returns
        -------
        self
        """
        frames, _, lengths = self._start_fit(X, units, lengths, per_frame=True)
        if classes is None:
            self.unit_classes_ = np.zeros(int(self.classes_.max()) + 1, int)
        else:
            self.unit_classes_ = np.unique(classes, return_inverse=True)[1]
        self.classes_ = np.arange(len(self.unit_classes_))
        self._learn_units(frames, np.asarray(units), lengths, len(self.classes_), speakers)
        return self

    def unit_scores(
        self,
        X: Frames,
        lengths: Lengths = None,
        *,
        speakers: Speakers = None,
        guess: np.ndarray | None = None,
    ) -> np.ndarray:
        """Score each frame against each unit.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence.
        guess : ndarray of shape (frame,), optional
            Each frame's unit according to an earlier pass, by which to adapt to `speakers`.

        Returns
        -------
        ndarray of shape (frame, unit)
            Log likelihoods, multiplied by `evidence_scale`.
        """
        return self.evidence_scale * self._unit_scores(*self._probes(X, lengths), speakers, guess)

    def fit_frames(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Learn from a class for each frame, and learn which classes follow which.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (frame,)
            The label of each frame.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        self
        """
        self._learn_classes(*self._start_fit(X, y, lengths, per_frame=True))
        return self

    def _learn_classes(self, frames: np.ndarray, classes: np.ndarray, lengths: np.ndarray) -> None:
        units = ClassChain.units_of(classes, lengths)
        count = len(self.classes_) * PARTS
        self.chain_ = ClassChain(ragged.follow_counts(units, lengths, count))
        self.unit_classes_ = np.arange(count) // PARTS
        self._learn_units(frames, units, lengths, count, None)

    def frame_scores(self, X: Frames, lengths: Lengths = None) -> np.ndarray:
        """Score each frame, given its whole sequence. This needs `fit_frames`.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        ndarray of shape (frame, class)
            Log posteriors.
        """
        frames, lengths = self._probes(X, lengths)
        self._require("chain_", "fit_frames")

        def score(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            return self.chain_.log_posteriors(self.unit_scores(frames, lengths), lengths)

        return np.concatenate(self._map_batches(score, frames, lengths, _FRAMES_PER_BATCH))

    def adapts(self, speakers: Speakers) -> bool:
        """Say whether a second pass of `unit_scores`, with a `guess`, would adapt.

        Parameters
        ----------
        speakers : array-like of shape (sequence,), or None
            The speakers that the pass would be given.

        Returns
        -------
        bool
        """
        return False

    def _require(self, attribute: str, method: str) -> None:
        if not hasattr(self, attribute):
            raise InputError(f"this needs a {type(self).__name__} that was fitted with `{method}`")

    def _learn_units(
        self,
        frames: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        count: int,
        speakers: Speakers,
    ) -> None:
        raise NotImplementedError

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Speakers, guess: np.ndarray | None
    ) -> np.ndarray:
        raise NotImplementedError
