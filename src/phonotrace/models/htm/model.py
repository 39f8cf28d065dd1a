"""HTM detectors of phone classes, joined into one model, with phones and a lexicon above them."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError
from phonotrace.models import tuning
from phonotrace.models.examples import Examples
from phonotrace.models.htm.counting import CountingTop
from phonotrace.models.htm.lexicon import Feedback, LexiconLayer, Pronunciations
from phonotrace.models.htm.readout import ReadOut
from phonotrace.models.htm.settings import HTMSettings
from phonotrace.models.htm.tree import Beliefs, Tree
from phonotrace.models.inputs import Frames, Lengths, Speakers, one_each
from phonotrace.models.positions import find_positions
from phonotrace.models.units import ClassChain, UnitModel
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import logsumexp

_TREE_FRAMES = 30_000  # five minutes at a 10 ms hop, which bounds the cost of training the tree
_FRAMES_PER_BATCH = 8192
_SUMMARY_FRAMES = 12_288  # the sample for the principal components, which bounds their cost
_SUMMARY_INPUTS = 48  # principal components, and half as many again with articulators; empirical
_ENERGY_WEIGHT = 0.5  # of the energy beside the beliefs; empirical
_LEAST_RATIO = 1e-3  # of belief to prior, so that no one frame can rule out a word; empirical
_SURROUNDINGS = np.arange(-4, 5)  # a class's own tree also learns from these frames; empirical


@dataclass(kw_only=True, eq=False)
class HTM(HTMSettings, UnitModel):
    """A Hierarchical Temporal Memory: a tree of unsupervised nodes under a supervised top.

    `X` holds the audio's channels from low to high, then their deltas, then any articulators.
    docs/htm.md describes the nodes and the layers above them.

    Parameters
    ----------
    levels : sequence of Level or dict
        The tree, from the leaves to the root. By default the levels have 6, 2 and 1 nodes.
    distance : {"euclidean", "mahalanobis"}, default "euclidean"
        The spatial poolers' distance.
    threshold : float or "auto", default "auto"
        The least distance D between quantisation points, in root-mean-square distances from the
        mean input. "auto" nearly fills each node.
    grouping : {"agglomerative", "greedy"}, default "agglomerative"
        How temporal groups are found.
    lags : int, default 3
        Frames over which points count as adjacent.
    transitions : bool, default False
        Each node weighs its beliefs by its groups' transitions.
    top : {"readout", "counting"}, default "readout"
        A discriminative read-out, or Numenta's supervised top node.
    top_sees : tuple of int, optional
        The levels, from 1, whose beliefs the top sees. By default it sees all.
    separate : bool, default False
        In `fit_frames`, give each class a tree of its own, as in the paper.
    absent : {"expected", "uniform"}, default "expected"
        The message of the articulator sub-tree where it has no input.
    control : bool, default False
        Build the articulator sub-tree on audio, as a control of the same capacity.
    seed : int, default 0
        Seeds the order of inputs, and the read-out.
    audio_columns : int, optional
        How many columns are audio. By default they end at the first that holds a NaN.
    deltas : int, optional
        Orders of deltas. By default it is 2 if the audio has a multiple of three columns, else 0.
    cepstral : bool, default False
        Column 0 is the energy. Otherwise the mean of the channels is.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    tree_ : Tree
        The nodes, with their quantisation points and temporal groups.
    centre_, summary_ : ndarray of shape (belief,) and (belief, component)
        The mean and the scaled principal axes that reduce the beliefs to the top's inputs.
    top_ : ReadOut or CountingTop
        The supervised top.
    unit_counts_ : ndarray of shape (unit,)
        Training frames per unit.
    lexicon_ : LexiconLayer
        The words as chains of phone states, after `fit`.
    group_sums_ : dict of ndarray of shape (unit, group)
        Each node's summed beliefs for each unit, which `feedback` uses.
    detectors_ : list of HTM
        With `separate`, one model per class, in place of `tree_` and `top_`.

    Examples
    --------
    >>> rising = np.arange(9.0)[:, None]
    >>> falling = rising[::-1]
    >>> model = HTM(levels=[{"points": 9, "groups": 4}], calibrate=None)
    >>> model = model.fit([rising, falling], ["rise", "fall"])
    >>> model.predict([rising, falling]).tolist()
    ['rise', 'fall']
    >>> model.beliefs([rising])["audio.1.1"].shape
    (9, 4)
    """

    audio_columns: int | None = None
    deltas: int | None = None
    cepstral: bool = False

    evidence_scale: ClassVar = 0.5  # empirical
    usual_temperature: ClassVar = 0.25  # empirical
    calibration_frames: ClassVar = 25_000  # half the usual, to bound the cost
    dimensions: ClassVar = {"unit_counts_": ("unit",), "summary_": ("belief", "component")}

    def fit(
        self,
        X: Frames,
        y: ArrayLike,
        lengths: Lengths = None,
        *,
        speakers: Speakers = None,
        pronunciations: Pronunciations | None = None,
    ) -> Self:
        """Learn words, as chains of phone states above the tree.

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
        pronunciations : mapping, optional
            Phones by word, such as `{"bee": "B IY"}`. A word that is here needs no recording, and
            one that is not gets three phones of its own.

        Returns
        -------
        self
        """
        frames, words, lengths = self._start_fit(X, y, lengths)
        recorded = self.classes_
        pronunciations = pronunciations or {}
        self.classes_ = np.union1d(recorded, list(pronunciations)) if pronunciations else recorded
        self.lexicon_ = LexiconLayer.of(self.classes_.tolist(), pronunciations)
        layout = self.lexicon_.layout
        recorded_numbers = np.searchsorted(self.classes_, recorded)
        sizes = layout.sizes[recorded_numbers]
        numbers = layout.numbers_of(recorded_numbers)
        tied = self.lexicon_.states[numbers]
        _, positions = find_positions(self._decorrelated(frames), lengths, words, sizes, True, tied)
        self.unit_classes_ = self.lexicon_.parents
        self._learn_units(frames, numbers[positions], lengths, layout.count, speakers)
        examples = Examples.of(frames, recorded[words], lengths, speakers)
        return self._learn_confidence(examples, {"pronunciations": pronunciations})

    def fit_frames(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Learn a detector of each class, from a class for each frame.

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
        if not self.separate:
            return super().fit_frames(X, y, lengths)
        frames, classes, lengths = self._start_fit(X, y, lengths, per_frame=True)
        self.detectors_ = []
        for label in range(len(self.classes_)):
            detector = replace(self, separate=False)
            detector._start_fit(frames, classes == label, lengths, per_frame=True)
            near = (classes == label)[ragged.neighbours(lengths, _SURROUNDINGS)].any(axis=1)
            detector._learn_tree(frames[near], ragged.runs_within(near, lengths))
            targets = np.searchsorted(detector.classes_, classes == label)
            detector._learn_classes(frames, targets, lengths)
            self.detectors_.append(detector)
        return self

    def partial_fit_frames(self, X: Frames, y: ArrayLike, lengths: Lengths = None) -> Self:
        """Train the top further. The points, groups and associations below it are kept.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (frame,)
            The label of each frame, which must be among those of the first training data.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        self
        """
        if not hasattr(self, "classes_"):
            return self.fit_frames(X, y, lengths)
        frames, lengths = self._probes(X, lengths)
        labels = one_each(y, len(frames), "y", True)
        if len(new := np.setdiff1d(labels, self.classes_)):
            raise InputError(
                f"the class '{new[0]}' was not in the first training data; add some of it there"
            )
        if self.separate:
            for label, detector in zip(self.classes_, self.detectors_, strict=True):
                detector.partial_fit_frames(frames, labels == label, lengths)
            return self
        units = ClassChain.units_of(np.searchsorted(self.classes_, labels), lengths)
        counts = ragged.follow_counts(units, lengths, len(self.unit_counts_))
        self.chain_ = ClassChain(self.chain_.transitions + counts)
        self._learn_top(frames, units, lengths)
        return self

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
            Log posteriors. Those of `separate` detectors are normalised over the classes.
        """
        if not self.separate:
            return super().frame_scores(X, lengths)
        self._probes(X, lengths)
        columns = [detector.frame_scores(X, lengths)[:, -1] for detector in self.detectors_]
        logs = np.column_stack(columns)
        return logs - logsumexp(logs)[:, None]

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Sum the evidence over all paths through each word of the lexicon.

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
            Log beliefs, not normalised.
        """
        frames, lengths = self._probes(X, lengths)
        self._require("lexicon_", "fit")

        def score(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            return self.lexicon_.layout.word_scores(self.unit_scores(frames, lengths), lengths)

        return np.concatenate(self._map_batches(score, frames, lengths, _FRAMES_PER_BATCH))

    def beliefs(self, X: Frames, lengths: Lengths = None) -> Beliefs:
        """Give every node's beliefs in its temporal groups.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        dict of ndarray of shape (frame, group)
            Rows sum to 1. The keys are `audio.LEVEL.NODE` and `sensors.LEVEL.NODE`, counted from 1.
            With `separate`, the class and a dot come first.
        """
        frames, lengths = self._probes(X, lengths)
        if self.separate and hasattr(self, "detectors_"):
            return {
                f"{label}.{name}": beliefs
                for label, detector in zip(self.classes_, self.detectors_, strict=True)
                for name, beliefs in detector.beliefs(frames, lengths).items()
            }
        return self.tree_.beliefs(frames, lengths)

    def feedback(self, X: Frames) -> Feedback:
        """Send the lexicon's beliefs about one word back down the tree. This needs `fit`.

        Parameters
        ----------
        X : array-like of shape (frame, feature)
            The frames of one sequence.

        Returns
        -------
        Feedback
            The beliefs in phones, classes and groups, before and after.
        """
        frames, lengths = self._probes(X, [len(X)])
        self._require("lexicon_", "fit")
        groups = self.tree_.beliefs(frames, lengths)
        upward = self.top_.posteriors(self._top_inputs(groups, frames), lengths)
        downward = self.lexicon_.layout.posteriors(self.unit_scores(frames, lengths))
        revised = {}
        for name, sums in self.group_sums_.items():
            expected = downward @ ((sums + 1) / (sums + 1).sum(axis=1, keepdims=True))
            weighted = groups[name] * expected / (sums + 1).sum(axis=0)
            revised[name] = weighted / weighted.sum(axis=1, keepdims=True)
        bottom_up = self.lexicon_.beliefs(upward, groups)
        return Feedback(bottom_up, self.lexicon_.beliefs(downward, revised))

    def _learn_units(
        self,
        frames: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        count: int,
        speakers: Speakers,
    ) -> None:
        if not hasattr(self, "tree_"):
            self._learn_tree(frames, lengths)
        self.unit_counts_ = np.zeros(count, int)
        self.group_sums_: dict[str, np.ndarray] = {}
        self._learn_top(frames, units, lengths)

    def _learn_tree(self, frames: np.ndarray, lengths: np.ndarray) -> None:
        levels = self.parse(self.get_params()).levels
        if max(self.top_sees or [1]) > len(levels):
            raise InputError(f"top_sees: the tree has only {len(levels)} levels")
        bands = self._bands(frames)
        sampled = tuning.sample(lengths, _TREE_FRAMES, self.seed)
        frames = frames[ragged.rows_of(lengths, sampled)]
        lengths = lengths[sampled]
        known = np.ma.masked_invalid(frames)
        mean = known.mean(axis=0).filled(0)
        scale = known.std(axis=0).filled(0)
        self.tree_ = Tree(
            levels,
            bands,
            np.arange(1 if self.cepstral else bands.shape[1]),
            bands[0, ::2] if self.control else np.arange(bands.size, frames.shape[1]),
            self.transitions,
            mean.astype(np.float32),
            np.where(scale > 0, scale, 1).astype(np.float32),
        )
        self.tree_.learn(frames, lengths, self)
        self._learn_summary(frames[:_SUMMARY_FRAMES], lengths)

    def _learn_summary(self, frames: np.ndarray, lengths: np.ndarray) -> None:
        """Find the top's inputs: the principal components of all that it sees, half whitened.

        `frames` may stop short of what `lengths` describes.
        """
        lengths = np.diff(np.unique(np.minimum(np.r_[0, np.cumsum(lengths)], len(frames))))
        features = [
            self._top_features(self.tree_.beliefs(condition, lengths), condition)
            for condition in self._conditions(frames)
        ]
        stacked = np.concatenate(features)
        self.centre_ = stacked.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(stacked.T, bias=True))
        kept = _SUMMARY_INPUTS * (3 if len(self.tree_.sensors) else 2) // 2
        variances = np.maximum(variances[::-1][:kept], 1e-9)
        axes = axes[:, ::-1][:, :kept] * variances**-0.25
        self.summary_ = (axes / np.sqrt(np.sqrt(variances).mean())).astype(np.float32)

    def _learn_top(self, frames: np.ndarray, units: np.ndarray, lengths: np.ndarray) -> None:
        inputs = []
        count = len(self.unit_counts_)
        conditions = self._conditions(frames)
        for condition in conditions:
            for some, rows in ragged.batches(lengths, _FRAMES_PER_BATCH):
                beliefs = self.tree_.beliefs(condition[rows], lengths[some])
                inputs.append(self._top_inputs(beliefs, condition[rows]))
                if hasattr(self, "lexicon_"):
                    for name, groups in beliefs.items():
                        zeros = np.zeros((count, groups.shape[1]), np.float32)
                        np.add.at(self.group_sums_.setdefault(name, zeros), units[rows], groups)
        stacked = np.concatenate(inputs)
        lengths = np.tile(lengths, len(conditions))
        targets = np.tile(units, len(conditions))
        first = not self.unit_counts_.any()
        if first:
            kind = CountingTop if self.top == "counting" else ReadOut
            self.top_ = kind.start(stacked, lengths, self.unit_classes_, self.seed)
        self.top_ = self.top_.trained(stacked, lengths, targets, self.seed, first=first)
        self.unit_counts_ = self.unit_counts_ + np.bincount(units, minlength=count)

    def _conditions(self, frames: np.ndarray) -> list[np.ndarray]:
        """The frames, and again without their articulators, so that the top learns both cases."""
        audio_columns = self.tree_.bands.size
        if not np.isfinite(frames[:, audio_columns:]).any():
            return [frames]
        audio_only = frames.copy()
        audio_only[:, audio_columns:] = np.nan
        return [frames, audio_only]

    def _top_features(self, beliefs: Beliefs, frames: np.ndarray) -> np.ndarray:
        wanted = [
            beliefs[name]
            for name in self.tree_.nodes
            if not self.top_sees or int(name.split(".")[1]) in self.top_sees
        ]
        return np.hstack([np.sqrt(np.hstack(wanted)), _ENERGY_WEIGHT * self.tree_.energy(frames)])

    def _top_inputs(self, beliefs: Beliefs, frames: np.ndarray) -> np.ndarray:
        return (self._top_features(beliefs, frames) - self.centre_) @ self.summary_

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Speakers, guess: np.ndarray | None
    ) -> np.ndarray:
        scores = np.empty((len(frames), len(self.unit_counts_)), np.float32)
        priors = self.unit_counts_ / self.unit_counts_.sum()
        for some, rows in ragged.batches(lengths, _FRAMES_PER_BATCH):
            beliefs = self.tree_.beliefs(frames[rows], lengths[some])
            shares = self.top_.posteriors(self._top_inputs(beliefs, frames[rows]), lengths[some])
            if hasattr(self, "lexicon_"):
                ratios = self.lexicon_.ratios(shares, priors)
            else:
                ratios = np.where(priors > 0, shares / (priors + 1e-4), 0)
            scores[rows] = np.log(ratios + _LEAST_RATIO)
        return scores

    def _bands(self, frames: np.ndarray) -> np.ndarray:
        gaps = np.flatnonzero(np.isnan(frames).any(axis=0))
        width = self.audio_columns or (int(gaps[0]) if len(gaps) and gaps[0] else frames.shape[1])
        orders = (1 if width % 3 else 3) if self.deltas is None else self.deltas + 1
        if width > frames.shape[1] or width % orders:
            raise InputError(f"{width} `audio_columns` do not fit X and `deltas`")
        return np.arange(width).reshape(orders, -1)

    def _decorrelated(self, frames: np.ndarray) -> np.ndarray:
        """Decorrelated audio with loudness first, in which single Gaussians can find phones."""
        bands = self._bands(frames)
        channels = bands.shape[1]
        orders = np.arange(min(channels, 13))  # as many as the usual MFCCs
        angles = np.pi / channels * np.outer(np.arange(channels) + 0.5, orders)
        basis = np.eye(channels) if self.cepstral else np.cos(angles)
        return (np.nan_to_num(frames[:, bands]) @ basis.astype(np.float32)).reshape(len(frames), -1)
