"""The space in which a model compares frames: as given, or projected and adapted to the speaker."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from phonotrace.models.adaptation import Adapter, varied
from phonotrace.models.inputs import Speakers, one_each
from phonotrace.models.projection import Projection, tokens_per_label
from phonotrace.numerics import ragged

# With fewer, the first guesses are so poor that adapting to them does harm.
_TOKENS_TO_ADAPT = 3.5  # per label; empirical

# From projected frames to a word for each token and a label for each frame.
Guess = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class FeatureTransform:
    """Maps frames into a model's space: a discriminant projection, then speaker adaptation.

    Attributes
    ----------
    projection : Projection or None
        With None, frames are compared as they are given.
    adapter : Adapter or None
        With None, nothing is adapted.
    """

    projection: Projection | None = None
    adapter: Adapter | None = None

    @classmethod
    def fit(
        cls,
        frames: np.ndarray,
        lengths: np.ndarray,
        labels: np.ndarray,
        count: int,
        *,
        project: bool,
        speakers: Speakers = None,
    ) -> tuple["FeatureTransform", np.ndarray]:
        """Learn the transform from a label for each frame.

        Parameters
        ----------
        frames : ndarray of shape (frame, feature)
        lengths : ndarray of shape (sequence,)
        labels : ndarray of shape (frame,)
            Numbers below `count`.
        count : int
        project : bool
            Whether to learn a projection.
        speakers : array-like of shape (sequence,), optional
            If given, and there are enough tokens, the transform learns to adapt.

        Returns
        -------
        transform : FeatureTransform
        vectors : ndarray of shape (frame, discriminant)
            The transformed frames.
        """
        projection = Projection.fit(frames, lengths, labels) if project else None
        vectors = cls(projection).project(frames, lengths)
        too_few = tokens_per_label(labels) < _TOKENS_TO_ADAPT
        if speakers is None or too_few or np.isnan(vectors).any():
            return cls(projection), vectors
        speakers = one_each(speakers, len(lengths), "speakers")
        first = Adapter.fit(vectors, labels, count).tuned(vectors, labels, lengths, speakers)
        adapted = first.adapt(vectors, labels, lengths, speakers)
        adapter = Adapter.fit(adapted, labels, count).tuned(vectors, labels, lengths, speakers)
        return cls(projection, adapter), adapted

    def project(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Project stacked frames (frame, feature) to vectors (frame, discriminant)."""
        return self.projection.transform(frames, lengths) if self.projection else frames

    def adapts(self, speakers: Speakers) -> bool:
        """Whether there are both an adapter and `speakers` to adapt to."""
        return self.adapter is not None and speakers is not None

    def adapt(
        self,
        vectors: np.ndarray,
        labels: np.ndarray | None,
        lengths: np.ndarray,
        speakers: Speakers,
        words: np.ndarray | None = None,
    ) -> np.ndarray:
        """Move projected frames toward the training speakers', by a guess at their labels."""
        if self.adapter is None or speakers is None or labels is None or np.isnan(vectors).any():
            return vectors
        speakers = one_each(speakers, len(lengths), "speakers")
        return self.adapter.adapt(vectors, labels, lengths, speakers, words)

    def adapt_unsupervised(
        self,
        vectors: np.ndarray,
        lengths: np.ndarray,
        speakers: Speakers,
        guess: Guess,
        vocabulary: int,
    ) -> np.ndarray:
        """Adapt projected tokens in several passes, by the model's own `guess` at them."""
        if self.adapter is None or speakers is None:
            return vectors
        speakers = one_each(speakers, len(lengths), "speakers")
        adapted = vectors
        for number, by_word in enumerate(self.adapter.passes):
            words, labels = guess(adapted)
            if number == 0:
                enough = varied(words, speakers, vocabulary, self.adapter.least_words)
            if not enough.any():
                break
            moved = self.adapt(vectors, labels, lengths, speakers, words if by_word else None)
            adapted = np.where(enough.repeat(lengths)[:, None], moved, vectors)
        return adapted

    def log_likelihoods(self, vectors: np.ndarray) -> np.ndarray:
        """Score projected frames against each label's mean (frame, label). Needs an adapter."""
        assert self.adapter
        whitened = np.nan_to_num(vectors) @ self.adapter.white.astype(np.float32)
        return self.adapter.log_likelihoods(whitened)

    def renumbered(
        self, numbers: np.ndarray, vectors: np.ndarray, labels: np.ndarray, count: int
    ) -> "FeatureTransform":
        """The transform for `count` labels, of which its own are now `numbers`."""
        if self.adapter is None:
            return self
        means = ragged.class_means(vectors, labels, count) @ self.adapter.white
        means[numbers] = self.adapter.means
        return FeatureTransform(self.projection, replace(self.adapter, means=means))
