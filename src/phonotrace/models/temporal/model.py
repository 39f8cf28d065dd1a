"""An episodic model with sequence: echoes are the evidence, and a forward pass orders them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from phonotrace.errors import InputError
from phonotrace.models.adaptation import adaptable
from phonotrace.models.episodic.explanation import Stretch, strongest
from phonotrace.models.episodic.memory import Gaussian, TraceMemory
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import one_each
from phonotrace.models.lens import Lens
from phonotrace.models.positions import MARGIN, Layout, find_positions
from phonotrace.models.temporal.evidence import Recall, evidence_of
from phonotrace.models.temporal.settings import TemporalSettings
from phonotrace.models.temporal.smoothing import smoothed
from phonotrace.models.units import UnitModel
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

# A word this far behind on the sampled memory is not echoed in full.
_BEAM = 30.0
_FRAMES_A_BATCH = 4096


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

    usual_temperature: ClassVar = 0.2
    dimensions: ClassVar = {
        "frames_": ("trace", "feature"),
        "traces_": ("trace", "discriminant"),
        "trace_positions_": ("trace",),
        "lengths_": ("episode",),
        "words_": ("episode",),
    }

    if TYPE_CHECKING:
        layout_: Layout = field(init=False)
        lens_: Lens = field(init=False)
        frames_: np.ndarray = field(init=False)
        traces_: np.ndarray = field(init=False)
        trace_positions_: np.ndarray = field(init=False)
        lengths_: np.ndarray = field(init=False)
        words_: np.ndarray = field(init=False)

    def fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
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
        self._learn_words(frames, words, lengths, speakers)
        return self._learn_confidence(Examples.of(frames, self.classes_[words], lengths, speakers))

    def partial_fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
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
        labels, vectors = one_each(y, len(lengths), "y"), self._viewed(frames, lengths)
        classes, old = np.union1d(self.classes_, labels), np.isin(labels, self.classes_)
        positions, sizes = np.empty(len(frames), int), np.empty(len(classes), int)
        sizes[np.searchsorted(classes, self.classes_)] = self.layout_.sizes
        if not old.all():
            new_classes, new_words = np.unique(labels[~old], return_inverse=True)
            new_rows = ragged.rows_of(lengths, ~old)
            own, found = find_positions(
                frames[new_rows], lengths[~old], new_words, self.positions, self.layout_.margins
            )
            sizes[np.searchsorted(classes, new_classes)] = own.sizes
        layout = Layout(sizes, self.layout_.margins)
        renumbered = layout.numbers_of(np.searchsorted(classes, self.classes_))
        if not old.all():
            positions[new_rows] = layout.numbers_of(np.searchsorted(classes, new_classes))[found]
        if old.any():
            rows, words = ragged.rows_of(lengths, old), np.searchsorted(self.classes_, labels[old])
            found = self.layout_.paths(
                words, evidence_of(self._recall.sampled(vectors[rows])), lengths[old]
            )
            own_speakers = None if speakers is None else np.asarray(speakers)[old]
            vectors[rows] = self.lens_.adapted(vectors[rows], found, lengths[old], own_speakers)
            positions[rows] = renumbered[found]
        positions = np.r_[renumbered[self.trace_positions_], positions]
        added = smoothed(
            np.concatenate([self.traces_, vectors]), positions, self.neighbours, len(self.traces_)
        )
        self.words_ = np.searchsorted(classes, np.concatenate([self.classes_[self.words_], labels]))
        self.frames_, self.lengths_ = (
            np.concatenate([self.frames_, frames]),
            np.r_[self.lengths_, lengths],
        )
        self.classes_, self.layout_, self.traces_, self.trace_positions_ = (
            classes,
            layout,
            added,
            positions,
        )
        self.lens_ = self.lens_.renumbered(renumbered, added, positions, layout.count)
        vars(self).pop("_recall", None)
        if self.verifier_:
            examples = Examples.of(self.frames_, classes[self.words_], self.lengths_)
            self.verifier_ = self.verifier_.updated(examples)
        return self

    def class_scores(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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
        vectors = self._heard(frames, lengths, speakers)
        batches = ragged.batches(lengths, _FRAMES_A_BATCH)
        return np.concatenate(
            self._map(lambda b: self._word_scores(vectors[b[1]], lengths[b[0]]), batches)
        )

    def adapts(self, speakers: Any) -> bool:
        """See `UnitModel.adapts`."""
        return self.lens_.adapts(speakers)

    def echo_over_time(self, X: Any, *, others: Sequence[Any] = ()) -> np.ndarray:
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
        shares = np.exp(evidence_of(self._recall.exact(self._heard_among(X, others))))
        return np.add.reduceat(shares, self.layout_.firsts, axis=1)

    def explain(
        self, X: Any, *, label: Any = None, episodes: int = 3, others: Sequence[Any] = ()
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
        vectors, lengths = self._heard_among(X, others), np.array([len(X)])
        if label is not None and label not in self.classes_:
            raise InputError(f"the model has no word {label!r}")
        word = (
            self._word_scores(vectors, lengths).argmax()
            if label is None
            else self.classes_.tolist().index(label)
        )
        path = self.layout_.path(int(word), evidence_of(self._recall.exact(vectors)), lengths)
        stretches = []
        for first, last in zip(*ragged.runs(path), strict=True):
            rows = np.flatnonzero(self.trace_positions_ == path[first])
            if path[first] != MARGIN and len(rows):
                memory = TraceMemory(self.traces_[rows], 0 * rows, 1)
                logs = memory.log_activations(vectors[first:last], Gaussian(self.sharpness))
                shares = sum(softmax(each).sum(axis=0) for _, each in logs) / (last - first)
                stretches.append(
                    Stretch(
                        int(first),
                        int(last),
                        strongest(rows, np.asarray(shares), self.lengths_, episodes),
                    )
                )
        return stretches

    def _learn_words(
        self, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray, speakers: Any
    ) -> None:
        self.words_ = words
        self.layout_, positions = find_positions(
            frames, lengths, words, self.positions, self.margins
        )
        self._learn_units(
            frames, positions, lengths, self.layout_.count, adaptable(words, speakers)
        )

    def _learn_units(
        self, frames: np.ndarray, units: np.ndarray, lengths: np.ndarray, count: int, speakers: Any
    ) -> None:
        self.lens_, vectors = Lens.fit(
            frames if self.project else np.nan_to_num(frames),
            lengths,
            units,
            count,
            project=self.project,
            speakers=speakers if self.adapt else None,
        )
        self.frames_ = frames.copy()
        self.traces_ = smoothed(vectors, units, self.neighbours)
        self.trace_positions_ = units
        self.lengths_ = lengths
        self.count_ = count

    @cached_property
    def _recall(self) -> Recall:
        words = hasattr(self, "layout_")
        count = self.layout_.count if words else self.count_
        return Recall(self.traces_, self.trace_positions_, count, self.sharpness, margin=words)

    def _viewed(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.lens_.view(frames, lengths))

    def _unit_scores(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Any, guess: np.ndarray | None
    ) -> np.ndarray:
        vectors = self.lens_.adapted(self._viewed(frames, lengths), guess, lengths, speakers)
        first_pass = guess is None and self.prune and self.adapts(speakers)
        return evidence_of((self._recall.sampled if first_pass else self._recall.exact)(vectors))

    def _heard(self, frames: np.ndarray, lengths: np.ndarray, speakers: Any) -> np.ndarray:
        """The probes: viewed, and adapted to their speakers by their own echoes."""
        self._require("layout_", "fit")

        def guess(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            batches = ragged.batches(lengths, _FRAMES_A_BATCH)
            guesses = self._map(lambda b: self._guess(vectors[b[1]], lengths[b[0]]), batches)
            words, positions = zip(*guesses, strict=True)
            return np.concatenate(words), np.concatenate(positions)

        viewed = self._viewed(frames, lengths)
        return self.lens_.adapted_to_words(viewed, lengths, speakers, guess, len(self.classes_))

    def _guess(self, vectors: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each token's word and each frame's position, from a sample of the memory."""
        evidence = evidence_of(self._recall.sampled(vectors))
        words = self.layout_.word_scores(evidence, lengths).argmax(axis=1)
        return words, self.layout_.paths(words, evidence, lengths)

    def _heard_among(self, X: Any, others: Sequence[Any]) -> np.ndarray:
        frames, lengths = self._probes([X, *others], None)
        return self._heard(frames, lengths, 0 * lengths if len(others) else None)[: len(X)]

    def _word_scores(self, vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        if not self.prune:
            return self.layout_.word_scores(evidence_of(self._recall.exact(vectors)), lengths)
        echoes = self._recall.sampled(vectors)
        scores = self.layout_.word_scores(evidence_of(echoes), lengths)
        rivals = scores >= scores.max(axis=1, keepdims=True) - _BEAM
        unsure = rivals.sum(axis=1) > 1
        if unsure.any():
            rows, rivals = ragged.rows_of(lengths, unsure), rivals[unsure]
            vectors, echoes, lengths = vectors[rows], echoes[rows], lengths[unsure]
            echoes[:, :1] = self._recall.exact(vectors, slice(0, 1))
            for word in np.flatnonzero(rivals.any(axis=0)).tolist():
                rows, own = ragged.rows_of(lengths, rivals[:, word]), self.layout_.positions(word)
                echoes[rows, own] = self._recall.exact(vectors[rows], own)
            scores[unsure] = self.layout_.word_scores(evidence_of(echoes), lengths)
        return scores
