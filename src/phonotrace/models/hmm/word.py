"""Whole-word left-to-right GMM-HMMs: the baseline of Moore & Maier."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.models import tuning
from phonotrace.models.adaptation import adaptable
from phonotrace.models.examples import Examples
from phonotrace.models.hmm import chain, trellis
from phonotrace.models.hmm.graph import StateGraph, between_margins, side_by_side
from phonotrace.models.hmm.mixtures import Mixtures, joined
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.models.inputs import Frames, Lengths, Speakers
from phonotrace.models.positions import MARGIN, find_positions
from phonotrace.models.transform import FeatureTransform
from phonotrace.models.units import UnitModel
from phonotrace.models.verification import Verifier
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import logsumexp
from phonotrace.settings import Auto

if TYPE_CHECKING:
    from hmmlearn.hmm import GMMHMM

_AUTO_STATES = [3, 6, 8]  # the paper's 3, and longer chains, which did better on AN4's letters
_AUTO_MIXTURES = [1, 2, 4, 8, 16, 32]  # the sizes that one run of splitting passes through
_INNER_FOLDS = 3  # empirical; every fold trains every size
_AUTO_UNIT_MIXTURES = 16  # empirical
_MARGIN_GAUSSIANS = 16  # empirical
_FRAMES_PER_BATCH = 4096


@dataclass(kw_only=True, eq=False)
class WordHMM(HMMSettings, UnitModel):
    """One left-to-right HMM per word, with a mixture of diagonal Gaussians in each state.

    Training is by Baum-Welch, and mixtures grow by splitting. Paths end in the last state, so a
    token with fewer frames than states is stretched to fit.

    Parameters
    ----------
    states : int or "auto", default 3
        Emitting states per word. "auto" tries 3, 6 and 8 on held-out training data.
    mixtures : int or "auto", default 4
        Gaussians per state. "auto" tries the powers of two from 1 to 32.
    iterations : int, default 5
        EM iterations after each round of splitting.
    variance_floor : float, default 0.01
        The least variance, as a share of each feature's overall variance.
    frames_per_gaussian : int, default 5
        A state gets no more Gaussians than its frames divided by this.
    project, margins, adapt : bool, default False
        Add the parts of `TemporalEcho`'s front end that have these names.
    seed : int, default 0
        Seeds the directions of splitting, and the sample for calibration.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    mixtures_ : Mixtures
        The Gaussians of every state, word after word.
    stays_ : ndarray of shape (class, word_state)
        Self-transition probabilities.
    size_ : int
        The most Gaussians per state, as given or chosen.
    history_ : list of list of float
        For each word, the training log likelihood before each EM step since the last split.
    margin_ : Mixtures or None
        The model of what comes before and after a word.
    layout_ : Layout
        The words' positions, with `project`, `margins` or `adapt`.
    transform_ : FeatureTransform
        The projection and the speaker adaptation.

    Examples
    --------
    >>> rising = np.arange(9.0)[:, None]
    >>> falling = rising[::-1]
    >>> model = WordHMM(states=2, mixtures=1).fit([rising, falling], ["rise", "fall"])
    >>> model.predict([falling.repeat(2, axis=0)]).tolist()
    ['fall']
    """

    dimensions: ClassVar = {"stays_": ("class", "word_state")}
    # Both are empirical. Overlapping frames and their deltas are far from independent evidence.
    evidence_scale: ClassVar = 0.12
    usual_temperature: ClassVar = 0.05

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Train an HMM for each word.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence, for `adapt`, for "auto" sizes and for calibration.

        Returns
        -------
        self
        """
        (fitted,) = self.fit_sweep(X, y, lengths, [self.mixtures], speakers=speakers)
        vars(self).update(vars(fitted))
        return self

    def fit_sweep(
        self,
        X: Frames,
        y: ArrayLike,
        lengths: Lengths,
        mixtures: Sequence[int | Auto],
        *,
        speakers: Speakers = None,
    ) -> list[Self]:
        """Train models of several sizes in one run of splitting.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), or None
            Frames per sequence of a stacked `X`.
        mixtures : sequence of int or "auto"
            The numbers of Gaussians per state.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence.

        Returns
        -------
        list of WordHMM
            For each size, the model that `fit` would give. Use these, and not `self`.
        """
        frames, labels, lengths = self._start_fit(X, y, lengths)
        examples = Examples.of(frames, self.classes_[labels], lengths, speakers)
        shapes = [self._choose_size(examples, size) for size in mixtures]
        fitted: dict[tuple[int, int], Self] = {}
        frames, lengths = self._learn_front_end(frames, labels, lengths, speakers)
        if self.calibrate:
            self.verifier_ = Verifier.fit(examples)
        for states in {states for states, _ in shapes}:
            sizes = sorted({size for count, size in shapes if count == states})
            models = self._grown(frames, labels, lengths, states, sizes)
            if self.calibrate:
                calibrations = replace(self, states=states).calibrations(examples, sizes)
                for model, calibration in zip(models, calibrations, strict=True):
                    model.calibration_ = calibration
            fitted |= {(states, model.size_): model for model in models}
        return [
            copy(fitted[shape]).set_params(mixtures=size)
            for shape, size in zip(shapes, mixtures, strict=True)
        ]

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Score each sequence under each word's HMM, by the forward algorithm.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence. A model that adapts does so only if this is given.

        Returns
        -------
        ndarray of shape (sequence, class)
            Log likelihoods.
        """
        frames, lengths = self._probes(X, lengths)
        self._require("stays_", "fit")

        def guess(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            words = self._word_scores(vectors, lengths).argmax(axis=1)
            evidence = self.transform_.log_likelihoods(vectors)
            return words, self.layout_.paths(words, evidence, lengths)

        vectors = self.transform_.project(frames, lengths)
        vocabulary = len(self.classes_)
        vectors = self.transform_.adapt_unsupervised(vectors, lengths, speakers, guess, vocabulary)
        return self._word_scores(vectors, lengths)

    def adapts(self, speakers: Speakers) -> bool:
        """See `UnitModel.adapts`."""
        return self.transform_.adapts(speakers)

    def _word_scores(self, vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        def score(vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            rows, stretched = ragged.stretch(lengths, self.stays_.shape[1])
            scores = self.mixtures_.log_likelihoods(vectors[rows])
            if self.margin_:
                scores = np.hstack([scores, self.margin_.log_likelihoods(vectors[rows])])
            ends: np.ndarray = trellis.forward(self._graph, scores, stretched)
            return logsumexp(ends.reshape(len(ends), len(self.classes_), -1))

        return np.concatenate(self._map_batches(score, vectors, lengths, _FRAMES_PER_BATCH))

    def _learn_front_end(
        self, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray, speakers: Speakers
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the temporal model's front end. Gives the frames within words, and lengths."""
        self.transform_ = FeatureTransform()
        self.margin_: Mixtures | None = None
        if not (self.project or self.margins or self.adapt):
            return frames, lengths
        self.layout_, positions = find_positions(frames, lengths, words, "auto", self.margins)
        speakers = adaptable(words, speakers)
        vectors = self._learn_transform(frames, positions, lengths, self.layout_.count, speakers)
        spoken = positions != MARGIN
        if not spoken.all():
            self.margin_ = chain.for_known_states(
                vectors[~spoken], positions[~spoken], 1, _MARGIN_GAUSSIANS, self
            )
        return vectors[spoken], ragged.sums(spoken, lengths).astype(int)

    def _learn_transform(
        self,
        frames: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        count: int,
        speakers: Speakers,
    ) -> np.ndarray:
        speakers = speakers if self.adapt else None
        self.transform_, vectors = FeatureTransform.fit(
            frames, lengths, units, count, project=self.project, speakers=speakers
        )
        return vectors

    def _learn_units(
        self,
        frames: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        count: int,
        speakers: Speakers,
    ) -> None:
        vectors = self._learn_transform(frames, units, lengths, count, speakers)
        self.size_ = _AUTO_UNIT_MIXTURES if self.mixtures == "auto" else int(self.mixtures)
        self.mixtures_ = chain.for_known_states(vectors, units, count, self.size_, self)

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Speakers, guess: np.ndarray | None
    ) -> np.ndarray:
        vectors = self.transform_.project(frames, lengths)
        vectors = self.transform_.adapt(vectors, guess, lengths, speakers)
        return self.mixtures_.log_likelihoods(vectors)

    def _held_out_scores(
        self, train: Examples, test: Examples, sizes: Sequence[int]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        models = replace(self, calibrate=None).fit_sweep(
            train.frames, train.labels, train.lengths, sizes, speakers=train.speakers
        )
        frames = test.frames
        scores = [m.class_scores(frames, test.lengths, speakers=test.speakers) for m in models]
        return models[0].classes_, scores

    def summary(self) -> dict[str, float]:
        """Report the sizes that fitting chose or had to limit.

        Returns
        -------
        dict
            `chosen_states` and `chosen_mixtures` if either was "auto", and `capped_gaussians`, the
            mean number per state, if some states had too few frames.
        """
        notes: dict[str, float] = {}
        if not hasattr(self, "stays_"):
            return notes
        if "auto" in (self.states, self.mixtures):
            notes = {"chosen_states": self.stays_.shape[1], "chosen_mixtures": self.size_}
        if (mean := np.count_nonzero(self.mixtures_.weights, axis=1).mean()) < self.size_:
            notes["capped_gaussians"] = round(float(mean), 1)
        return notes

    def to_hmmlearn(self, label: Hashable) -> "GMMHMM":
        """Copy one word's model to hmmlearn, which must be installed.

        Parameters
        ----------
        label
            One of `classes_`.

        Returns
        -------
        hmmlearn.hmm.GMMHMM
            The same parameters. Its paths may end in any state, so its scores can be higher.
        """
        from hmmlearn.hmm import GMMHMM

        word = self._class_number(label)
        states = self.stays_.shape[1]
        mixtures = self.mixtures_.select(slice(word * states, (word + 1) * states))
        model = GMMHMM(states, mixtures.weights.shape[1], covariance_type="diag", init_params="")
        model.n_features = len(mixtures.origin)
        model.startprob_ = np.eye(states)[0]
        model.transmat_ = chain.transition_matrix(self.stays_[word])
        model.weights_, model.means_, model.covars_ = mixtures.padded(model.n_mix)
        return model

    @cached_property
    def _graph(self) -> StateGraph:
        columns = np.arange(self.stays_.size).reshape(self.stays_.shape)
        if self.margin_:
            graphs = [
                between_margins(states, self.stays_.size, np.r_[stays[:-1], 0.5])
                for states, stays in zip(columns, self.stays_, strict=True)
            ]
            return side_by_side(graphs)
        graph = side_by_side([chain.chain_graph(stays) for stays in self.stays_])
        return graph._replace(columns=columns.ravel())

    def _grown(
        self,
        frames: np.ndarray,
        labels: np.ndarray,
        lengths: np.ndarray,
        states: int,
        sizes: list[int],
    ) -> list[Self]:
        """A copy of the model, with trained chains, for each of the ascending `sizes`."""
        flat = Mixtures.flat(frames, states)

        def train(word: int) -> list[chain.Chain]:
            tokens = labels == word
            rows = ragged.rows_of(lengths, tokens)
            return list(chain.grow(frames[rows], lengths[tokens], flat, sizes, self))

        by_word = self._map(train, range(len(self.classes_)))
        by_size = zip(sizes, zip(*by_word, strict=True), strict=True)
        return [copy(self)._adopt(chains, size) for size, chains in by_size]

    def _adopt(self, chains: tuple[chain.Chain, ...], size: int) -> Self:
        self.size_ = size
        self.mixtures_ = joined([word.mixtures for word in chains])
        self.stays_ = np.array([word.stays for word in chains])
        self.history_ = [list(word.history) for word in chains]
        return self

    def _choose_size(self, examples: Examples, size: int | Auto) -> tuple[int, int]:
        """States and Gaussians, with any `auto` settled by cross-validation."""
        all_states = _AUTO_STATES if self.states == "auto" else [int(self.states)]
        sizes = _AUTO_MIXTURES if size == "auto" else [int(size)]
        errors = np.zeros((len(all_states), len(sizes)))
        words = np.searchsorted(self.classes_, examples.labels)
        groups = tuning.inner_groups(words, examples.speakers, _INNER_FOLDS)
        if errors.size == 1 or not groups.any():
            return all_states[0], sizes[0]
        for group in np.unique(groups):
            train = examples.select(np.flatnonzero(groups != group))
            test = examples.select(np.flatnonzero(groups == group))
            for row, states in zip(errors, all_states, strict=True):
                classes, results = replace(self, states=states)._held_out_scores(train, test, sizes)
                row += [np.sum(classes[scores.argmax(axis=1)] != test.labels) for scores in results]
        best_states, best_size = np.unravel_index(errors.argmin(), errors.shape)
        return all_states[best_states], sizes[best_size]
