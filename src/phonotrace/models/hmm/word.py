"""Whole-word left-to-right GMM-HMMs: the baseline of Moore & Maier."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from phonotrace.errors import InputError
from phonotrace.models import tuning
from phonotrace.models.base import Estimator
from phonotrace.models.hmm import chain, trellis
from phonotrace.models.hmm.graph import StateGraph, side_by_side
from phonotrace.models.hmm.mixtures import Mixtures, joined
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import softmax

_AUTO_STATES, _AUTO_MIXTURES = [3, 6, 8], [1, 2, 4, 8, 16, 32]
_INNER_FOLDS = 3
# Overlapping frames and their deltas are far from independent evidence.
_ACOUSTIC_SCALE = 0.05


@dataclass(kw_only=True, eq=False)
class WordHMM(HMMSettings, Estimator):
    """One HMM a word. Paths end in the last state; shorter tokens are stretched to fit.

    >>> X, lengths = np.arange(12.0)[:, None], [6, 6]
    >>> WordHMM(states=2, mixtures=1).fit(X, ["low", "high"], lengths).predict(X, lengths).tolist()
    ['low', 'high']
    """

    dimensions: ClassVar = {"stays_": ("class", "word_state")}

    def fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
        (fitted,) = self.fit_sweep(X, y, lengths, [self.mixtures], speakers=speakers)
        self.__dict__ = fitted.__dict__
        return self

    def fit_sweep(
        self, X: Any, y: Any, lengths: Any, mixtures: list[Any], *, speakers: Any = None
    ) -> list[Self]:
        """A fitted copy for each value of `mixtures`, from one run of splitting."""
        frames, labels, lengths = self._start_fit(X, y, lengths)
        shapes = [self._shape(frames, labels, lengths, speakers, size) for size in mixtures]
        fitted = {}
        for states in {states for states, _ in shapes}:
            sizes = sorted({size for each, size in shapes if each == states})
            grown = self._grown(frames, labels, lengths, states, sizes)
            fitted |= {(states, size): model for size, model in zip(sizes, grown, strict=True)}
        return [
            copy(fitted[shape]).set_params(mixtures=size)
            for shape, size in zip(shapes, mixtures, strict=True)
        ]

    def decision_function(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
        """Log likelihoods (sequence, class)."""
        frames, lengths = self._probes(X, lengths)
        states = self.stays_.shape[1]

        def score(batch: tuple[slice, slice]) -> np.ndarray:
            rows, stretched = ragged.stretch(lengths[batch[0]], states)
            scores = self.mixtures_.log_likelihoods(frames[batch[1]][rows])
            ends: np.ndarray = trellis.forward(self._graph, scores, stretched)
            return ends[:, states - 1 :: states]

        return np.concatenate(self._map(score, ragged.batches(lengths, 4096)))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(_ACOUSTIC_SCALE * scores)

    def summary(self) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        if "auto" in (self.states, self.mixtures):
            notes = {"chosen_states": self.stays_.shape[1], "chosen_mixtures": self.size_}
        if (mean := np.count_nonzero(self.mixtures_.weights, axis=1).mean()) < self.size_:
            notes["capped_gaussians"] = round(float(mean), 1)
        return notes

    def to_hmmlearn(self, label: Any) -> Any:
        """One word as an `hmmlearn.hmm.GMMHMM`, whose paths may end in any state."""
        from hmmlearn.hmm import GMMHMM

        if label not in self.classes_:
            raise InputError(f"the model has no word {label!r}")
        word, states = self.classes_.tolist().index(label), self.stays_.shape[1]
        own = self.mixtures_.select(slice(word * states, (word + 1) * states))
        model = GMMHMM(states, own.weights.shape[1], covariance_type="diag", init_params="")
        model.n_features = self.n_features_in_
        model.startprob_, model.transmat_ = (
            np.eye(states)[0],
            chain.transition_matrix(self.stays_[word]),
        )
        model.weights_, model.means_, model.covars_ = own.padded(model.n_mix)
        return model

    @cached_property
    def _graph(self) -> StateGraph:
        graph = side_by_side([chain.chain_graph(stays) for stays in self.stays_])
        return graph._replace(columns=np.arange(self.stays_.size))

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
        self.mixtures_: Mixtures = joined([each.mixtures for each in chains])
        self.stays_: np.ndarray = np.array([each.stays for each in chains])
        self.history_ = [list(each.history) for each in chains]
        return self

    def _shape(
        self, frames: np.ndarray, labels: np.ndarray, lengths: np.ndarray, speakers: Any, size: Any
    ) -> tuple[int, int]:
        """States and Gaussians, with any `auto` settled by cross-validation on the training data."""
        all_states = _AUTO_STATES if self.states == "auto" else [int(self.states)]
        sizes = _AUTO_MIXTURES if size == "auto" else [int(size)]
        errors = np.zeros((len(all_states), len(sizes)))
        groups = tuning.inner_groups(labels, speakers, _INNER_FOLDS)
        for group in np.unique(groups) if errors.size > 1 and groups.any() else []:
            held = groups == group
            train, test = (frames[ragged.rows_of(lengths, side)] for side in (~held, held))
            for row, states in zip(errors, all_states, strict=True):
                models = replace(self, states=states).fit_sweep(
                    train, labels[~held], lengths[~held], sizes
                )
                row += [
                    np.sum(model.predict(test, lengths[held]) != labels[held]) for model in models
                ]
        best_states, best_size = np.unravel_index(errors.argmin(), errors.shape)
        return all_states[best_states], sizes[best_size]
