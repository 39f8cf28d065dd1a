"""The space in which a model compares frames: as given, or projected and adapted to the speaker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonotrace.models.adaptation import Adapter, varied
from phonotrace.models.inputs import one_each
from phonotrace.models.projection import Projection, tokens_a_label
from phonotrace.numerics import ragged

# With fewer, the first guesses are so poor that adapting to them does harm.
_TOKENS_TO_ADAPT = 3.5

# From viewed frames to a word for each token and a label for each frame.
Guess = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Lens:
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
        speakers: Any = None,
    ) -> tuple["Lens", np.ndarray]:
        """The lens, and the frames seen through it. Given `speakers`, it learns to adapt."""
        projection = Projection.fit(frames, lengths, labels) if project else None
        vectors = cls(projection).view(frames, lengths)
        if speakers is None or tokens_a_label(labels) < _TOKENS_TO_ADAPT or np.isnan(vectors).any():
            return cls(projection), vectors
        speakers = one_each(speakers, len(lengths), "speakers")
        first = Adapter.fit(vectors, labels, count).tuned(vectors, labels, lengths, speakers)
        adapted = first.adapt(vectors, labels, lengths, speakers)
        adapter = Adapter.fit(adapted, labels, count).tuned(vectors, labels, lengths, speakers)
        return cls(projection, adapter), adapted

    def view(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.projection.transform(frames, lengths) if self.projection else frames

    def adapts(self, speakers: Any) -> bool:
        return self.adapter is not None and speakers is not None

    def adapted(
        self,
        vectors: np.ndarray,
        labels: np.ndarray | None,
        lengths: np.ndarray,
        speakers: Any,
        words: np.ndarray | None = None,
    ) -> np.ndarray:
        """Viewed frames, moved toward the training speakers' by a guess at their labels."""
        if self.adapter is None or speakers is None or labels is None or np.isnan(vectors).any():
            return vectors
        return self.adapter.adapt(
            vectors, labels, lengths, one_each(speakers, len(lengths), "speakers"), words
        )

    def adapted_to_words(
        self, vectors: np.ndarray, lengths: np.ndarray, speakers: Any, guess: Guess, vocabulary: int
    ) -> np.ndarray:
        """Viewed tokens, adapted in several passes by the model's own `guess` at them."""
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
            moved = self.adapted(vectors, labels, lengths, speakers, words if by_word else None)
            adapted = np.where(enough.repeat(lengths)[:, None], moved, vectors)
        return adapted

    def nearness(self, vectors: np.ndarray) -> np.ndarray:
        """How near each vector is to each label's mean (frame, label), for a lens that adapts."""
        assert self.adapter
        return self.adapter.nearness(np.nan_to_num(vectors) @ self.adapter.white.astype(np.float32))

    def renumbered(
        self, numbers: np.ndarray, vectors: np.ndarray, labels: np.ndarray, count: int
    ) -> "Lens":
        """The lens for `count` labels, of which its own are now `numbers`."""
        if self.adapter is None:
            return self
        means = ragged.class_means(vectors, labels, count) @ self.adapter.white
        means[numbers] = self.adapter.means
        return Lens(self.projection, replace(self.adapter, means=means))
