"""MINERVA2 as Moore & Maier adapt it to speech: equations 2.1 to 2.6."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError
from phonotrace.models import tuning
from phonotrace.models.base import Estimator
from phonotrace.models.episodic.explanation import Stretch, strongest
from phonotrace.models.episodic.memory import Power, TraceMemory
from phonotrace.models.episodic.metric import Metric
from phonotrace.models.episodic.settings import Minerva2Settings
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import Frames, Lengths, Speakers, one_each
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import log, logsumexp, softmax

# From Hintzman's 3, in roughly equal ratios, through the paper's 29 and 61.
AUTO_POWERS = (3, 5, 8, 12, 18, 29, 42, 61, 90, 130, 200)
_TUNING_FRAMES = 20_000  # bounds the cost of choosing a power
_TUNING_GROUPS = 1000  # so many that each speaker is, as a rule, held out alone
_PROBES_PER_TASK = 2048
_FRAMES_PER_STRETCH = 8  # the resolution of `explain`, which changes no score
_LEAST_SHARE = 1e-12  # keeps log scores finite


@dataclass(frozen=True)
class Echo:
    """The memory's response to some probes.

    Attributes
    ----------
    classes : ndarray of shape (probe, class)
        Each class's share of the activation: the class block of equation 2.5.
    log_intensity : ndarray of shape (probe,)
        The log of `intensity`, which is finite even where that underflows.
    labels : ndarray of shape (class,)
        What the columns of `classes` stand for.
    content : ndarray of shape (probe, feature), or None
        The activation-weighted mean of the traces, if it was asked for.
    """

    classes: np.ndarray
    log_intensity: np.ndarray
    labels: np.ndarray
    content: np.ndarray | None = None

    @property
    def intensity(self) -> np.ndarray:
        """Each probe's summed activation: equation 2.4."""
        return np.exp(self.log_intensity)


@dataclass(kw_only=True, eq=False)
class Minerva2(Minerva2Settings, Estimator):
    """MINERVA2 for speech: every frame is a trace, and a sequence is a bag of frames.

    A probe's missing features (NaN) are left out of its distances. A trace's are filled in from the
    echo of the complete traces. docs/minerva2.md maps the paper's equations to the code.

    Parameters
    ----------
    power : float or "auto", default 29.0
        The exponent p of equation 2.3; 29 is the paper's. "auto" chooses among `AUTO_POWERS` on
        held-out training data.
    similarity : {"euclidean", "weighted", "mahalanobis", "cosine"}, default "euclidean"
        The distance in equation 2.1.
    feature_weights : tuple of float, optional
        For "weighted", a factor on each squared difference. By default it is 1 / the variance.
    balance : bool, default False
        Give every class the same total trace weight.
    echoes : int, default 0
        How many times the echo's content replaces the probe.
    forgetting : float, default 0.0
        The chance that each trace is lost.
    seed : int, default 0
        Seeds forgetting, and the samples for "auto" and for calibration.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    power_ : float
        The power that was given or chosen.
    traces_ : ndarray of shape (trace, feature)
        The training frames.
    trace_classes_ : ndarray of shape (trace,)
        Each trace's index into `classes_`.
    trace_weights_ : ndarray of shape (trace,)
        The factor on each trace's activation. It is 0 for a forgotten trace.
    lengths_ : ndarray of shape (episode,)
        Frames per stored sequence.
    metric_ : Metric
        The mapping that gives `similarity`.

    Examples
    --------
    >>> model = Minerva2(power=3).fit([[0.0], [1.0], [4.0]], ["a", "a", "b"])
    >>> model.predict([[0.5], [3.5]]).tolist()
    ['a', 'b']
    >>> model.echo([[2.0]]).intensity.round(6).tolist()
    [0.125]
    """

    dimensions: ClassVar = {
        "traces_": ("trace", "feature"),
        "trace_classes_": ("trace",),
        "trace_weights_": ("trace",),
        "lengths_": ("episode",),
    }

    def fit(
        self,
        X: Frames,
        y: ArrayLike,
        lengths: Lengths = None,
        *,
        speakers: Speakers = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Store every frame as a trace, with the label of its sequence.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence, so that tuning and calibration hold out whole speakers.
        weights : array-like of shape (sequence,), optional
            A factor, not negative, on the activations of each sequence's traces.

        Returns
        -------
        self
        """
        frames, labels, lengths = self._start_fit(X, y, lengths)
        self._store(frames, np.repeat(labels, lengths), lengths, _trace_weights(weights, lengths))
        if self.power == "auto":
            groups = tuning.inner_groups(labels, speakers, _TUNING_GROUPS)
            self.power_ = self._best_power(groups, lengths)
        if self.calibrate:
            examples = Examples.of(frames, self.classes_[labels], lengths, speakers, weights)
            self._learn_confidence(examples, self.power_)
        return self

    def fit_frames(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Store every frame as a trace, with a label of its own.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (frame,)
            The label of each frame.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence, so that `power="auto"` holds out whole speakers.

        Returns
        -------
        self
        """
        frames, labels, lengths = self._start_fit(X, y, lengths, per_frame=True)
        self._store(frames, labels, lengths, np.ones(len(frames)))
        if self.power == "auto":
            groups = tuning.inner_groups(np.zeros_like(lengths), speakers, _TUNING_GROUPS)
            self.power_ = self._best_power(np.repeat(groups, lengths), np.ones_like(labels))
        return self

    def _store(
        self, frames: np.ndarray, classes: np.ndarray, lengths: np.ndarray, weights: np.ndarray
    ) -> None:
        self.power_ = 29.0 if self.power == "auto" else float(self.power)
        self.traces_ = frames.copy()
        self.trace_classes_ = classes
        self.lengths_ = lengths
        missing = np.isnan(frames)
        if gaps := missing.any():
            means = np.nansum(frames, axis=0) / np.maximum((~missing).sum(axis=0), 1)
            self.traces_ = np.where(missing, means, frames).astype(np.float32)
        self.metric_ = Metric.fit(self.similarity, self.traces_, classes, self.feature_weights)
        if gaps and (complete := ~missing.any(axis=1)).any():
            self.traces_ = self._reweigh(complete.astype(float)).fill_in(frames)
        self._reweigh(weights)
        if self.forgetting:
            self.forget(self.forgetting)

    def partial_fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, weights: ArrayLike | None = None
    ) -> Self:
        """Add traces, of old or new classes. The metric and an `auto` power stay as they are.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        weights : array-like of shape (sequence,), optional
            As in `fit`.

        Returns
        -------
        self
        """
        if not hasattr(self, "classes_"):
            return self.fit(X, y, lengths, weights=weights)
        frames, lengths = self._probes(X, lengths)
        labels = one_each(y, len(lengths), "y")
        added = _trace_weights(weights, lengths)
        frames = self.fill_in(frames)
        classes = np.union1d(self.classes_, labels)
        self.trace_classes_ = np.r_[
            np.searchsorted(classes, self.classes_)[self.trace_classes_],
            np.repeat(np.searchsorted(classes, labels), lengths),
        ]
        self.classes_ = classes
        self.traces_ = np.concatenate([self.traces_, frames])
        self.lengths_ = np.r_[self.lengths_, lengths]
        if self.verifier_:
            labels = classes[self.trace_classes_[ragged.starts_of(self.lengths_)]]
            examples = Examples.of(self.traces_, labels, self.lengths_)
            self.verifier_ = self.verifier_.updated(examples)
        return self._reweigh(np.r_[self.trace_weights_, added])

    def forget(self, chance: float = 0.0, *, decay: float = 1.0) -> Self:
        """Lose some traces at random, and weaken the others.

        Parameters
        ----------
        chance : float, default 0.0
            The chance that each trace is lost, from 0 to below 1.
        decay : float, default 1.0
            A positive factor on the weights of the rest.

        Returns
        -------
        self
        """
        if not (0 <= chance < 1 and decay > 0):
            raise InputError("`chance` must be at least 0 and below 1, and `decay` above 0")
        rng = np.random.default_rng([self.seed, int(np.count_nonzero(self.trace_weights_))])
        kept = rng.random(len(self.traces_)) >= chance
        return self._reweigh(self.trace_weights_ * decay * kept)

    def echo(self, probes: Frames, *, content: bool = False, of: ArrayLike | None = None) -> Echo:
        """Probe the memory.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)
            One frame per row. NaN marks a missing feature.
        content : bool, default False
            Also retrieve the echo's features, which takes longer.
        of : array-like of shape (episode,), optional
            A value for each stored sequence, such as its talker, to echo in place of the class.

        Returns
        -------
        Echo
        """
        frames, _ = self._probes(probes, None)
        (echo,) = self.echo_sweep(frames, [self._power], of=of)
        if not content:
            return echo
        return replace(echo, content=self._content(self._refined(frames, self._power), self._power))

    def echo_sweep(
        self, probes: Frames, powers: Sequence[float], *, of: ArrayLike | None = None
    ) -> list[Echo]:
        """Probe the memory at several powers.

        Distances are computed once for all the powers, unless there are `echoes`.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)
            One frame per row. NaN marks a missing feature.
        powers : sequence of float
            Exponents to use in place of `power`.
        of : array-like of shape (episode,), optional
            As in `echo`.

        Returns
        -------
        list of Echo
            One per power, without `content`.
        """
        frames, _ = self._probes(probes, None)
        labels = self.classes_
        numbers = None
        if of is not None:
            labels, numbers = np.unique(one_each(of, len(self.lengths_), "of"), return_inverse=True)
        if self.echoes:
            logs = [self.log_sums(self._refined(frames, p), [p], numbers)[0] for p in powers]
        else:
            logs = list(self.log_sums(frames, powers, numbers))
        return [Echo(softmax(sums), logsumexp(sums), labels) for sums in logs]

    def fill_in(self, probes: Frames) -> np.ndarray:
        """Take each missing feature from the echo's content.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)
            One frame per row. NaN marks a missing feature.

        Returns
        -------
        ndarray of shape (probe, feature)
            A copy of the probes without NaN.
        """
        frames = self._probes(probes, None)[0].copy()
        missing = np.isnan(frames)
        rows = missing.any(axis=1)
        frames[missing] = self._content(frames[rows], self._power)[missing[rows]]
        return frames

    def activations(self, probes: Frames) -> Iterator[tuple[slice, np.ndarray]]:
        """Give each trace's share of each probe's echo, a few probes at a time.

        Parameters
        ----------
        probes : array-like of shape (probe, feature)
            One frame per row. NaN marks a missing feature.

        Yields
        ------
        span : slice
            Some rows of `probes`.
        shares : ndarray of shape (probe in span, trace)
            Activations, scaled so that each row sums to 1.
        """
        frames = self._refined(self.fill_in(probes), self._power)
        present = np.ones(frames.shape[1], bool)
        mapped = self.metric_.project(frames, present)
        for span, logs in self._memory(present).log_activations(mapped, Power(self._power)):
            yield span, _shares(logs)

    def echo_over_time(self, X: Frames) -> np.ndarray:
        """Follow each class's share of the echo through one sequence.

        Parameters
        ----------
        X : array-like of shape (frame, feature)
            The frames of one sequence.

        Returns
        -------
        ndarray of shape (frame, class)
            Rows sum to 1.
        """
        return self.echo(X).classes

    def explain(self, X: Frames, *, episodes: int = 3) -> list[Stretch]:
        """Find the stored episodes that the echo of one sequence came from.

        Parameters
        ----------
        X : array-like of shape (frame, feature)
            The frames of one sequence.
        episodes : int, default 3
            The most episodes to list per stretch.

        Returns
        -------
        list of Stretch
            One for every eight frames.
        """
        stretches = []
        for first in range(0, len(X), _FRAMES_PER_STRETCH):
            probes = X[first : first + _FRAMES_PER_STRETCH]
            shares = sum(batch.sum(axis=0) for _, batch in self.activations(probes)) / len(probes)
            traces = np.arange(len(self.traces_))
            sources = strongest(traces, np.asarray(shares), self.lengths_, episodes)
            stretches.append(Stretch(first, first + len(probes), sources))
        return stretches

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Sum the echoes of each sequence's frames: equation 2.6.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        ndarray of shape (sequence, class)
            Summed shares of the echo. A row sums to its sequence's number of frames.
        """
        frames, lengths = self._probes(X, lengths)
        return ragged.sums(self.echo(frames).classes, lengths)

    def frame_scores(self, X: Frames, lengths: Lengths = None) -> np.ndarray:
        """Score each frame by itself.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        ndarray of shape (frame, class)
            The log of each class's share of the echo.
        """
        return log(self.echo(self._probes(X, lengths)[0]).classes)

    def _log_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.log(scores / scores.sum(axis=1, keepdims=True) + _LEAST_SHARE)

    def _held_out_scores(
        self, train: Examples, test: Examples, powers: Sequence[float]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        model = replace(self, power=powers[0], calibrate=None)
        model.fit(train.frames, train.labels, train.lengths, weights=train.weights)
        echoes = model.echo_sweep(test.frames, powers)
        return model.classes_, [ragged.sums(echo.classes, test.lengths) for echo in echoes]

    def summary(self) -> dict[str, float]:
        """Report `chosen_power`, if it was "auto". See `Estimator.summary`."""
        return {"chosen_power": self.power_} if self.power == "auto" else {}

    @property
    def _power(self) -> float:
        return self.power_ if self.power == "auto" else float(self.power)

    def _reweigh(self, weights: np.ndarray) -> Self:
        self.trace_weights_ = weights
        self._memories.clear()
        return self

    @cached_property
    def _memories(self) -> dict[tuple[bool, str], TraceMemory]:
        return {}

    def _memory(
        self,
        present: np.ndarray,
        classes: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> TraceMemory:
        usual = present.all() and classes is None and groups is None
        key = (self.balance, self.similarity)
        if usual and key in self._memories:
            return self._memories[key]
        weights = self.trace_weights_
        if self.balance:
            weights = balanced(weights, self.trace_classes_)
        count = len(self.classes_) if classes is None else classes.max() + 1
        classes = self.trace_classes_ if classes is None else classes
        traces = self.metric_.project(self.traces_, present)
        memory = TraceMemory(traces, classes, count, weights=weights, groups=groups)
        return self._memories.setdefault(key, memory) if usual else memory

    def _by_missing(
        self, frames: np.ndarray, classes: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, TraceMemory]]:
        """For each pattern of missing features: its rows, their mapped vectors, and the memory."""
        present = ~np.isnan(frames)
        patterns = present[:1]
        which = np.zeros(len(frames), int)
        if not present.all():
            patterns, which = np.unique(present, axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            rows = np.flatnonzero(which == number)
            yield rows, self.metric_.project(frames[rows], pattern), self._memory(pattern, classes)

    def farthest(self, frames: np.ndarray) -> np.ndarray:
        """Find each probe's greatest distance to a trace: the divisor of equation 2.2.

        Parameters
        ----------
        frames : ndarray of shape (probe, feature)

        Returns
        -------
        ndarray of shape (probe,)
            Distances, as `similarity` measures them.
        """
        reach = np.empty(len(frames), np.float32)
        for rows, probes, memory in self._by_missing(frames):
            reach[rows] = memory.farthest(probes)
        return reach

    def log_sums(
        self,
        frames: np.ndarray,
        powers: Sequence[float],
        numbers: np.ndarray | None,
        reach: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sum the activations of each class's traces.

        Parameters
        ----------
        frames : ndarray of shape (probe, feature)
        powers : sequence of float
        numbers : ndarray of shape (episode,), or None
            A number from 0 for each stored sequence, to sum by in place of its class.
        reach : ndarray of shape (probe,), optional
            Replaces `farthest`, where this model holds only a part of a memory.

        Returns
        -------
        ndarray of shape (power, probe, class)
            The logs of the sums.
        """
        count = len(self.classes_) if numbers is None else numbers.max() + 1
        logs = np.empty((len(powers), len(frames), count))

        activations = [Power(power) for power in powers]
        classes = None if numbers is None else numbers.repeat(self.lengths_)

        def fill(task: tuple[np.ndarray, np.ndarray, TraceMemory]) -> None:
            rows, probes, memory = task
            limits = None if reach is None else reach[rows]
            logs[:, rows] = memory.log_class_sums(probes, activations, reach=limits)

        for rows, probes, memory in self._by_missing(frames, classes):
            starts = range(0, len(rows), _PROBES_PER_TASK)
            spans = [slice(start, start + _PROBES_PER_TASK) for start in starts]
            self._map(fill, [(rows[span], probes[span], memory) for span in spans])
        return logs

    def _content(self, frames: np.ndarray, power: float) -> np.ndarray:
        content = np.empty_like(frames)
        for rows, probes, memory in self._by_missing(frames):
            for span, logs in memory.log_activations(probes, Power(power)):
                content[rows[span]] = _shares(logs) @ self.traces_
        return content

    def _refined(self, frames: np.ndarray, power: float) -> np.ndarray:
        """The probes, replaced `echoes` times by the content of their echoes."""
        for _ in range(self.echoes):
            frames = self._content(frames, power)
        return frames

    def _best_power(self, groups: np.ndarray, lengths: np.ndarray) -> float:
        """The power with the fewest errors when stored sequences probe the other groups' traces."""
        groups = np.repeat(groups, lengths)
        present = np.ones(self.n_features_in_, bool)
        chosen = tuning.sample(lengths, _TUNING_FRAMES, self.seed)
        rows = ragged.rows_of(lengths, chosen)
        logs = self._memory(present, groups=groups).log_class_sums(
            self.metric_.project(self.traces_[rows], present),
            [Power(power) for power in AUTO_POWERS],
            exclude=groups[rows],
        )
        truth = self.trace_classes_[ragged.starts_of(lengths)[chosen]]
        bags = [ragged.sums(softmax(sums), lengths[chosen]) for sums in logs]
        errors = np.array([np.sum(bag.argmax(axis=1) != truth) for bag in bags])
        best = np.flatnonzero(errors == errors.min())
        return float(AUTO_POWERS[best[len(best) // 2]])


def _shares(logs: np.ndarray) -> np.ndarray:
    logs = np.ascontiguousarray(logs)
    # The floor keeps out denormal numbers, which are slow.
    active = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -60)) * (logs > -np.inf)
    return active / active.sum(axis=1, keepdims=True)


def balanced(weights: np.ndarray, classes: np.ndarray, traces: np.ndarray | int = 1) -> np.ndarray:
    """Weights, each for so many `traces`, scaled to give every class the same total."""
    totals = np.bincount(classes, weights * traces)
    return weights * totals[totals > 0].mean() / np.where(totals, totals, 1)[classes]


def _trace_weights(weights: ArrayLike | None, lengths: np.ndarray) -> np.ndarray:
    if weights is None:
        return np.ones(lengths.sum())
    values = one_each(weights, len(lengths), "weights").astype(float)
    if not (np.isfinite(values).all() and values.min() >= 0):
        raise InputError("trace weights must be finite and not negative")
    return np.repeat(values, lengths)
