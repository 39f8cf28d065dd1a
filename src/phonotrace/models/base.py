"""What every estimator shares: scikit-learn's conventions, on hmmlearn's `(X, lengths)`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from phonotrace.errors import InputError, suggest
from phonotrace.numerics.logs import softmax
from phonotrace.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(kw_only=True, eq=False)
class Estimator(Settings):
    """Frames `X` (frame, feature) come stacked, with `lengths`, or as a list of 2-D arrays.

    Without `lengths` each row of a stacked `X` is its own sequence. scikit-learn's base classes
    are not inherited, because importing them would add most of a second to every job.
    """

    n_jobs: int = 1
    # Names for the axes of fitted arrays, in saved models.
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {}

    if TYPE_CHECKING:
        classes_: np.ndarray = field(init=False)

    def fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
        """Learn from a label for each sequence. `speakers`, one a sequence, guide any tuning."""
        raise NotImplementedError

    def decision_function(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
        """Scores (sequence, class), in the order of `classes_`; the greatest wins."""
        raise NotImplementedError

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Scores from `decision_function` as shares that sum to 1."""
        return softmax(scores)

    def summary(self) -> dict[str, Any]:
        """What fitting chose or had to limit, for the results table."""
        return {}

    def predict(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
        """The best class of each sequence; None where a `reject` threshold is not met."""
        scores = self.decision_function(X, lengths, speakers=speakers)
        best, rejected = self.classes_[scores.argmax(axis=1)], self.rejected(scores)
        return np.where(rejected, np.array(None), best) if rejected.any() else best

    def rejected(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores).max(axis=1) < getattr(self, "reject", 0)

    def predict_proba(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
        return self.probabilities(self.decision_function(X, lengths, speakers=speakers))

    def score(self, X: Any, y: Any, lengths: Any = None) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(X, lengths) == np.asarray(y)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(f"unknown parameter '{name}'; {suggest(name, self.get_params())}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _start_fit(
        self, X: Any, y: Any, lengths: Any, *, per_frame: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Check everything and forget any earlier fit. Gives frames, class numbers and lengths."""
        params = self.get_params()
        self.parse(params, type(self).__name__)
        frames, lengths = as_sequences(X, lengths)
        labels = one_each(y, len(frames) if per_frame else len(lengths), "y", per_frame)
        for name in [
            name
            for name in vars(self)
            if name not in params and (name.endswith("_") or hasattr(type(self), name))
        ]:
            del vars(self)[name]
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.n_features_in_ = frames.shape[1]
        return frames, numbers, lengths

    def _probes(self, X: Any, lengths: Any) -> tuple[np.ndarray, np.ndarray]:
        if not hasattr(self, "classes_"):
            raise InputError(f"this {type(self).__name__} is not fitted: call `fit` first")
        frames, lengths = as_sequences(X, lengths)
        if frames.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frames.shape[1]} features, but the model has {self.n_features_in_}"
            )
        return frames, lengths

    def _map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        if self.n_jobs == 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(self.n_jobs if self.n_jobs > 0 else None) as pool:
            return list(pool.map(function, items))


def as_sequences(X: Any, lengths: Any) -> tuple[np.ndarray, np.ndarray]:
    """Stacked float32 frames and their lengths, from either form of `X`."""
    if not len(X):
        raise InputError("X is empty")
    if lengths is None and np.ndim(next(iter(X))) == 2:
        X, lengths = np.concatenate(list(X)), [len(each) for each in X]
    frames = np.ascontiguousarray(X, dtype=np.float32)
    if frames.ndim != 2 or not frames.shape[1]:
        raise InputError(f"X must be (frame, feature), but has shape {frames.shape}")
    if np.isinf(frames).any():
        raise InputError("X holds infinite values; mark missing ones with NaN")
    lengths = np.ones(len(frames), int) if lengths is None else np.asarray(lengths)
    if (
        lengths.ndim != 1
        or lengths.sum() != len(frames)
        or (lengths < 1).any()
        or (lengths % 1).any()
    ):
        raise InputError(f"lengths must be positive integers that sum to X's {len(frames)} rows")
    return frames, lengths.astype(int)


def one_each(values: Any, count: int, name: str, per_frame: bool = False) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (count,):
        unit = "frame" if per_frame else "sequence"
        raise InputError(
            f"{name} must hold one value a {unit} ({count}), but has shape {array.shape}"
        )
    return array
