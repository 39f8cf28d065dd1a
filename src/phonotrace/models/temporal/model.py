"""An episodic model with sequence: echoes are the evidence, and a forward pass orders them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.models.adaptation import adaptable
from phonotrace.models.episodic.explanation import Stretch, strongest
from phonotrace.models.episodic.memory import Gaussian, TraceMemory
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import Frames, Lengths, Speakers, one_each
from phonotrace.models.positions import MARGIN, Layout, find_positions
from phonotrace.models.temporal.evidence import PositionMemory, evidence_of
from phonotrace.models.temporal.settings import TemporalSettings
from phonotrace.models.temporal.smoothing import smoothed
from phonotrace.models.transform import FeatureTransform
from phonotrace.models.units import UnitModel
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

_BEAM = 30.0  # a word this far behind in log evidence is not echoed in full; empirical
_FRAMES_PER_BATCH = 4096


@dataclass(kw_only=True, eq=False)
class TemporalEcho(TemporalSettings, UnitModel):
    """An episodic word recogniser in which each trace knows its position in its word.

    Every training frame is a trace. A probe's echo is the evidence for each position, and a forward
    pass sums over the paths through each word. Feature 0 should be loudness, as c0 is.
    docs/temporal.md has the equations.

    Parameters
    ----------
    positions : int or "auto", default "auto"
        Positions per word. "auto" gives one for every three frames, and at most 16.
    margins : bool, default True
        Allow silence or noise before and after the word.
    project : bool, default True
        Compare frames with their context, in a discriminant space.
    neighbours : int, default 10
        Each trace is averaged with this many of its nearest neighbours at the same position.
    adapt : bool or "auto", default "auto"
        Unless False, adapt to each speaker when `fit` and `predict` are given `speakers`.
    sharpness : float, default 1.0
        The s of the activation exp(−s·d²), where d is the distance from probe to trace.
    prune : bool, default True
        Skip the words that a sample of the memory rules out.
    reject : float, default 0.0
        `predict` gives None below this confidence.
    seed : int, default 0
        Seeds the choice of tokens that calibrate the confidences.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    frames_ : ndarray of shape (trace, feature)
        The training frames, as given.
    traces_ : ndarray of shape (trace, discriminant)
        The same frames, projected, adapted and averaged with their neighbours.
    trace_positions_ : ndarray of shape (trace,)
        Each trace's position, as `layout_` numbers them.
    lengths_, words_ : ndarray of shape (episode,)
        The number of frames of each stored sequence, and its index into `classes_`.
    layout_ : Layout
        The positions of every word.
    transform_ : FeatureTransform
        The projection and the speaker adaptation.

    Examples
    --------
    >>> rising = np.arange(9.0)[:, None]
    >>> falling = rising[::-1]
    >>> model = TemporalEcho().fit([rising, falling], ["rise", "fall"])
    >>> model.predict([falling.repeat(2, axis=0)]).tolist()
    ['fall']
    """

    usual_temperature: ClassVar = 0.2  # empirical
    dimensions: ClassVar = {
        "frames_": ("trace", "feature"),
        "traces_": ("trace", "discriminant"),
        "trace_positions_": ("trace",),
        "lengths_": ("episode",),
        "words_": ("episode",),
    }

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Find each frame's position in its word, and store it as a trace.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence. The model can adapt later only if this is given.

        Returns
        -------
        self
        """
        frames, words, lengths = self._start_fit(X, y, lengths)
        self.words_ = words
        self.layout_, positions = find_positions(
            frames, lengths, words, self.positions, self.margins
        )
        count = self.layout_.count
        self._learn_units(frames, positions, lengths, count, adaptable(words, speakers))
        return self._learn_confidence(Examples.of(frames, self.classes_[words], lengths, speakers))

    def _learn_units(
        self,
        frames: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        count: int,
        speakers: Speakers,
    ) -> None:
        inputs = frames if self.project else np.nan_to_num(frames)
        speakers = speakers if self.adapt else None
        self.transform_, vectors = FeatureTransform.fit(
            inputs, lengths, units, count, project=self.project, speakers=speakers
        )
        self.frames_ = frames.copy()
        self.traces_ = smoothed(vectors, units, self.neighbours)
        self.trace_positions_ = units
        self.lengths_ = lengths
        self.count_ = count

    def partial_fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Add episodes, of old or new words. The transform and the stored traces stay as they are.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence. A model that adapts does so only if this is given.

        Returns
        -------
        self
        """
        if not hasattr(self, "classes_"):
            return self.fit(X, y, lengths, speakers=speakers)
        self._require("layout_", "fit")
        frames, lengths = self._probes(X, lengths)
        labels = one_each(y, len(lengths), "y")
        vectors = self._projected(frames, lengths)
        classes = np.union1d(self.classes_, labels)
        known = np.isin(labels, self.classes_)
        old_numbers = np.searchsorted(classes, self.classes_)
        positions = np.empty(len(frames), int)
        sizes = np.empty(len(classes), int)
        sizes[old_numbers] = self.layout_.sizes
        # New words get positions of their own, which renumbers those of the old words.
        if not known.all():
            new_classes, new_words = np.unique(labels[~known], return_inverse=True)
            new_numbers = np.searchsorted(classes, new_classes)
            rows = ragged.rows_of(lengths, ~known)
            new_layout, found = find_positions(
                frames[rows], lengths[~known], new_words, self.positions, self.layout_.margins
            )
            sizes[new_numbers] = new_layout.sizes
            positions[rows] = Layout(sizes, self.layout_.margins).numbers_of(new_numbers)[found]
        layout = Layout(sizes, self.layout_.margins)
        renumbered = layout.numbers_of(old_numbers)
        # Tokens of known words are aligned by their echoes.
        if known.any():
            rows = ragged.rows_of(lengths, known)
            words = np.searchsorted(self.classes_, labels[known])
            evidence = evidence_of(self._memory.sampled(vectors[rows]))
            found = self.layout_.paths(words, evidence, lengths[known])
            speakers = None if speakers is None else np.asarray(speakers)[known]
            vectors[rows] = self.transform_.adapt(vectors[rows], found, lengths[known], speakers)
            positions[rows] = renumbered[found]
        positions = np.r_[renumbered[self.trace_positions_], positions]
        vectors = np.concatenate([self.traces_, vectors])
        self.traces_ = smoothed(vectors, positions, self.neighbours, len(self.traces_))
        self.trace_positions_ = positions
        self.words_ = np.r_[old_numbers[self.words_], np.searchsorted(classes, labels)]
        self.frames_ = np.concatenate([self.frames_, frames])
        self.lengths_ = np.r_[self.lengths_, lengths]
        self.classes_ = classes
        self.layout_ = layout
        self.transform_ = self.transform_.renumbered(
            renumbered, self.traces_, positions, layout.count
        )
        vars(self).pop("_memory", None)
        if self.verifier_:
            examples = Examples.of(self.frames_, classes[self.words_], self.lengths_)
            self.verifier_ = self.verifier_.updated(examples)
        return self

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Sum the evidence over all paths through each word.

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
            Log evidence. With `prune`, that of clear losers comes from a sample of the memory.
        """
        frames, lengths = self._probes(X, lengths)
        vectors = self._adapted(frames, lengths, speakers)
        scores = self._map_batches(self._word_scores, vectors, lengths, _FRAMES_PER_BATCH)
        return np.concatenate(scores)

    def adapts(self, speakers: Speakers) -> bool:
        """See `UnitModel.adapts`."""
        return self.transform_.adapts(speakers)

    def echo_over_time(self, X: Frames, *, others: Sequence[Frames] = ()) -> np.ndarray:
        """Follow each word's share of the echo through one sequence.

        Parameters
        ----------
        X : array-like of shape (frame, feature)
            The frames of one sequence.
        others : list of array-like of shape (frame, feature), optional
            More sequences from the same speaker, to adapt by.

        Returns
        -------
        ndarray of shape (frame, class)
            Shares. The margin has what a row lacks of 1.
        """
        shares = np.exp(evidence_of(self._memory.exact(self._adapted_among(X, others))))
        return np.add.reduceat(shares, self.layout_.firsts, axis=1)

    def explain(
        self, X: Frames, *, label: Hashable = None, episodes: int = 3, others: Sequence[Frames] = ()
    ) -> list[Stretch]:
        """Find the stored episodes that drove the recognition of one sequence.

        Parameters
        ----------
        X : array-like of shape (frame, feature)
            The frames of one sequence.
        label : optional
            The word to explain. By default it is the one that wins.
        episodes : int, default 3
            The most episodes to list per stretch.
        others : list of array-like of shape (frame, feature), optional
            More sequences from the same speaker, to adapt by.

        Returns
        -------
        list of Stretch
            One for each position on the best path through the word, leaving out the margins.
        """
        vectors = self._adapted_among(X, others)
        lengths = np.array([len(X)])
        if label is None:
            word = int(self._word_scores(vectors, lengths).argmax())
        else:
            word = self._class_number(label)
        path = self.layout_.path(word, evidence_of(self._memory.exact(vectors)), lengths)
        stretches = []
        for first, last in zip(*ragged.runs(path), strict=True):
            rows = np.flatnonzero(self.trace_positions_ == path[first])
            if path[first] != MARGIN and len(rows):
                memory = TraceMemory.unlabelled(self.traces_[rows])
                batches = memory.log_activations(vectors[first:last], Gaussian(self.sharpness))
                shares = sum(softmax(logs).sum(axis=0) for _, logs in batches) / (last - first)
                sources = strongest(rows, np.asarray(shares), self.lengths_, episodes)
                stretches.append(Stretch(int(first), int(last), sources))
        return stretches

    @cached_property
    def _memory(self) -> PositionMemory:
        words = hasattr(self, "layout_")
        count = self.layout_.count if words else self.count_
        return PositionMemory(
            self.traces_, self.trace_positions_, count, self.sharpness, margin=words
        )

    def _projected(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.transform_.project(frames, lengths))

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Speakers, guess: np.ndarray | None
    ) -> np.ndarray:
        vectors = self.transform_.adapt(self._projected(frames, lengths), guess, lengths, speakers)
        first_pass = guess is None and self.prune and self.adapts(speakers)
        return evidence_of((self._memory.sampled if first_pass else self._memory.exact)(vectors))

    def _adapted(self, frames: np.ndarray, lengths: np.ndarray, speakers: Speakers) -> np.ndarray:
        """The probes: projected, and adapted to their speakers by their own echoes."""
        self._require("layout_", "fit")

        def guess(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            guesses = self._map_batches(self._guess, vectors, lengths, _FRAMES_PER_BATCH)
            words, positions = zip(*guesses, strict=True)
            return np.concatenate(words), np.concatenate(positions)

        vectors = self._projected(frames, lengths)
        return self.transform_.adapt_unsupervised(
            vectors, lengths, speakers, guess, len(self.classes_)
        )

    def _guess(self, vectors: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each token's word and each frame's position, from a sample of the memory."""
        evidence = evidence_of(self._memory.sampled(vectors))
        words = self.layout_.word_scores(evidence, lengths).argmax(axis=1)
        return words, self.layout_.paths(words, evidence, lengths)

    def _adapted_among(self, X: Frames, others: Sequence[Frames]) -> np.ndarray:
        """One sequence's probes, adapted by it and `others` of the same speaker."""
        frames, lengths = self._probes([np.asarray(sequence) for sequence in (X, *others)], None)
        speakers = np.zeros_like(lengths) if len(others) else None
        return self._adapted(frames, lengths, speakers)[: len(X)]

    def _word_scores(self, vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        if not self.prune:
            return self.layout_.word_scores(evidence_of(self._memory.exact(vectors)), lengths)
        echoes = self._memory.sampled(vectors)
        scores = self.layout_.word_scores(evidence_of(echoes), lengths)
        rivals = scores >= scores.max(axis=1, keepdims=True) - _BEAM
        unsure = rivals.sum(axis=1) > 1
        if unsure.any():
            rows = ragged.rows_of(lengths, unsure)
            rivals = rivals[unsure]
            vectors = vectors[rows]
            echoes = echoes[rows]
            lengths = lengths[unsure]
            echoes[:, :1] = self._memory.exact(vectors, slice(0, 1))
            for word in np.flatnonzero(rivals.any(axis=0)).tolist():
                rows = ragged.rows_of(lengths, rivals[:, word])
                positions = self.layout_.positions(word)
                echoes[rows, positions] = self._memory.exact(vectors[rows], positions)
            scores[unsure] = self.layout_.word_scores(evidence_of(echoes), lengths)
        return scores
