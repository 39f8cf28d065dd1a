"""Whole-word left-to-right GMM-HMMs: the baseline of Moore & Maier."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from phonotrace.errors import InputError
from phonotrace.models import tuning
from phonotrace.models.adaptation import adaptable
from phonotrace.models.examples import Examples
from phonotrace.models.hmm import chain, trellis
from phonotrace.models.hmm.graph import StateGraph, between_margins, side_by_side
from phonotrace.models.hmm.mixtures import Mixtures, joined
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.models.lens import Lens
from phonotrace.models.positions import MARGIN, Layout, find_positions
from phonotrace.models.units import UnitModel
from phonotrace.models.verification import Verifier
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import logsumexp

_AUTO_STATES, _AUTO_MIXTURES = [3, 6, 8], [1, 2, 4, 8, 16, 32]
_INNER_FOLDS = 3
_AUTO_UNIT_MIXTURES, _MARGIN_GAUSSIANS = 16, 16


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
    # Overlapping frames and their deltas are far from independent evidence.
    evidence_scale: ClassVar = 0.12
    usual_temperature: ClassVar = 0.05

    if TYPE_CHECKING:
        layout_: Layout = field(init=False)
        lens_: Lens = field(init=False)
        mixtures_: Mixtures = field(init=False)
        margin_: Mixtures | None = field(init=False)
        stays_: np.ndarray = field(init=False)
        size_: int = field(init=False)

    def fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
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
        self, X: Any, y: Any, lengths: Any, mixtures: list[Any], *, speakers: Any = None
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
        shapes = [self._shape(frames, labels, lengths, speakers, size) for size in mixtures]
        fitted: dict[tuple[int, int], Self] = {}
        examples = Examples.of(frames, self.classes_[labels], lengths, speakers)
        frames, lengths = self._learn_front(frames, labels, lengths, speakers)
        if self.calibrate:
            self.verifier_ = Verifier.fit(examples)
        for states in {states for states, _ in shapes}:
            sizes = sorted({size for each, size in shapes if each == states})
            grown = self._grown(frames, labels, lengths, states, sizes)
            self._calibrate_sweep(examples, grown, states, sizes)
            fitted |= {(states, size): model for size, model in zip(sizes, grown, strict=True)}
        return [
            copy(fitted[shape]).set_params(mixtures=size)
            for shape, size in zip(shapes, mixtures, strict=True)
        ]

    def class_scores(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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
            return words, self.layout_.paths(words, self.lens_.nearness(vectors), lengths)

        viewed = self.lens_.view(frames, lengths)
        return self._word_scores(
            self.lens_.adapted_to_words(viewed, lengths, speakers, guess, len(self.classes_)),
            lengths,
        )

    def adapts(self, speakers: Any) -> bool:
        """See `UnitModel.adapts`."""
        return self.lens_.adapts(speakers)

    def _word_scores(self, vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        def score(batch: tuple[slice, slice]) -> np.ndarray:
            rows, stretched = ragged.stretch(lengths[batch[0]], self.stays_.shape[1])
            own = vectors[batch[1]][rows]
            scores = self.mixtures_.log_likelihoods(own)
            if self.margin_:
                scores = np.hstack([scores, self.margin_.log_likelihoods(own)])
            ends: np.ndarray = trellis.forward(self._graph, scores, stretched)
            return logsumexp(ends.reshape(len(ends), len(self.classes_), -1))

        return np.concatenate(self._map(score, ragged.batches(lengths, 4096)))

    def _learn_front(
        self, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray, speakers: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the temporal model's front end. Gives the frames within words, and lengths."""
        self.lens_, self.margin_ = Lens(), None
        if not (self.project or self.margins or self.adapt):
            return frames, lengths
        self.layout_, positions = find_positions(frames, lengths, words, "auto", self.margins)
        speakers = adaptable(words, speakers)
        vectors = self._learn_lens(frames, positions, lengths, self.layout_.count, speakers)
        spoken = positions != MARGIN
        if not spoken.all():
            self.margin_ = chain.for_known_states(
                vectors[~spoken], positions[~spoken], 1, _MARGIN_GAUSSIANS, self
            )
        return vectors[spoken], ragged.sums(spoken, lengths).astype(int)

    def _learn_lens(
        self, frames: np.ndarray, labels: np.ndarray, lengths: np.ndarray, count: int, speakers: Any
    ) -> np.ndarray:
        self.lens_, vectors = Lens.fit(
            frames,
            lengths,
            labels,
            count,
            project=self.project,
            speakers=speakers if self.adapt else None,
        )
        return vectors

    def _learn_units(
        self, frames: np.ndarray, units: np.ndarray, lengths: np.ndarray, count: int, speakers: Any
    ) -> None:
        vectors = self._learn_lens(frames, units, lengths, count, speakers)
        self.size_ = _AUTO_UNIT_MIXTURES if self.mixtures == "auto" else int(self.mixtures)
        self.mixtures_ = chain.for_known_states(vectors, units, count, self.size_, self)

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Any, guess: np.ndarray | None
    ) -> np.ndarray:
        vectors = self.lens_.adapted(self.lens_.view(frames, lengths), guess, lengths, speakers)
        return self.mixtures_.log_likelihoods(vectors)

    def _calibrate_sweep(
        self, examples: Examples, models: list[Self], states: int, sizes: list[int]
    ) -> None:
        def trial(known: Examples, held: Examples) -> tuple[np.ndarray, list[np.ndarray]]:
            smaller = replace(self, states=states, calibrate=None).fit_sweep(
                known.frames, known.labels, known.lengths, sizes, speakers=known.speakers
            )
            probes = held.frames
            scores = [m.class_scores(probes, held.lengths, speakers=held.speakers) for m in smaller]
            return smaller[0].classes_, scores

        if self.calibrate:
            calibrations = self._calibrations(examples, trial, len(sizes))
            for model, calibration in zip(models, calibrations, strict=True):
                model.calibration_ = calibration

    def summary(self) -> dict[str, Any]:
        """Report the sizes that fitting chose or had to limit.

        Returns
        -------
        dict
            `chosen_states` and `chosen_mixtures` if either was "auto", and `capped_gaussians`, the
            mean number per state, if some states had too few frames.
        """
        notes: dict[str, Any] = {}
        if not hasattr(self, "stays_"):
            return notes
        if "auto" in (self.states, self.mixtures):
            notes = {"chosen_states": self.stays_.shape[1], "chosen_mixtures": self.size_}
        if (mean := np.count_nonzero(self.mixtures_.weights, axis=1).mean()) < self.size_:
            notes["capped_gaussians"] = round(float(mean), 1)
        return notes

    def to_hmmlearn(self, label: Any) -> Any:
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

        if label not in self.classes_:
            raise InputError(f"the model has no word {label!r}")
        word, states = self.classes_.tolist().index(label), self.stays_.shape[1]
        own = self.mixtures_.select(slice(word * states, (word + 1) * states))
        model = GMMHMM(states, own.weights.shape[1], covariance_type="diag", init_params="")
        model.n_features = len(own.origin)
        model.startprob_, model.transmat_ = (
            np.eye(states)[0],
            chain.transition_matrix(self.stays_[word]),
        )
        model.weights_, model.means_, model.covars_ = own.padded(model.n_mix)
        return model

    @cached_property
    def _graph(self) -> StateGraph:
        columns = np.arange(self.stays_.size).reshape(self.stays_.shape)
        if self.margin_:
            return side_by_side(
                [
                    between_margins(own, self.stays_.size, np.r_[stays[:-1], 0.5])
                    for own, stays in zip(columns, self.stays_, strict=True)
                ]
            )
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
        flat = Mixtures.flat(frames, states)

        def train(word: int) -> list[chain.Chain]:
            own = labels == word
            return list(
                chain.grow(frames[ragged.rows_of(lengths, own)], lengths[own], flat, sizes, self)
            )

        models = []
        for size, chains in zip(
            sizes, zip(*self._map(train, range(len(self.classes_))), strict=True), strict=True
        ):
            models.append(copy(self)._adopt(chains, size))
        return models

    def _adopt(self, chains: tuple[chain.Chain, ...], size: int) -> Self:
        self.size_ = size
        self.mixtures_ = joined([each.mixtures for each in chains])
        self.stays_ = np.array([each.stays for each in chains])
        self.history_ = [list(each.history) for each in chains]
        return self

    def _shape(
        self, frames: np.ndarray, labels: np.ndarray, lengths: np.ndarray, speakers: Any, size: Any
    ) -> tuple[int, int]:
        """States and Gaussians, with any `auto` settled by cross-validation."""
        all_states = _AUTO_STATES if self.states == "auto" else [int(self.states)]
        sizes = _AUTO_MIXTURES if size == "auto" else [int(size)]
        errors = np.zeros((len(all_states), len(sizes)))
        groups = tuning.inner_groups(labels, speakers, _INNER_FOLDS)
        for group in np.unique(groups) if errors.size > 1 and groups.any() else []:
            held = groups == group
            train, test = (frames[ragged.rows_of(lengths, side)] for side in (~held, held))
            known, new = (
                None if speakers is None else np.asarray(speakers)[side] for side in (~held, held)
            )
            for row, states in zip(errors, all_states, strict=True):
                models = replace(self, states=states, calibrate=None).fit_sweep(
                    train, labels[~held], lengths[~held], sizes, speakers=known
                )
                row += [
                    np.sum(model.predict(test, lengths[held], speakers=new) != labels[held])
                    for model in models
                ]
        best_states, best_size = np.unravel_index(errors.argmin(), errors.shape)
        return all_states[best_states], sizes[best_size]
