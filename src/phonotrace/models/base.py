"""What every estimator shares: scikit-learn's conventions, on hmmlearn's `(X, lengths)`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError, suggest
from phonotrace.models.calibration import Calibration
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import Frames, Lengths, Speakers, as_sequences, one_each
from phonotrace.models.verification import Verifier
from phonotrace.numerics import ragged
from phonotrace.settings import Settings

if TYPE_CHECKING:
    from sklearn.utils import Tags

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNTESTED_LAPSE = 0.5  # with no token to hold out, nothing shows how often a model is right


@dataclass(frozen=True)
class Decisions:
    """A model's verdicts on some sequences.

    Attributes
    ----------
    classes : ndarray of shape (class,)
    scores : ndarray of shape (sequence, class)
        The model's own scores. The greatest wins.
    probabilities : ndarray of shape (sequence, class)
        Calibrated shares that sum to 1. They are even for a sound that is none of the classes.
    confidence : ndarray of shape (sequence,)
        The chance that the winner is right. It is near 0 for a sound that is none of the classes.
    rejected : ndarray of shape (sequence,)
        Whether the confidence is below the model's `reject`.
    """

    classes: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray
    confidence: np.ndarray
    rejected: np.ndarray

    @property
    def winners(self) -> np.ndarray:
        """The label with the greatest score for each sequence, even if it is rejected."""
        return self.classes[self.scores.argmax(axis=1)]


@dataclass(kw_only=True, eq=False)
class Estimator(Settings):
    """The base of the classifiers of sequences.

    Frames `X` come stacked, with `lengths`, or as a list of 2-D arrays. A subclass provides `fit`
    and `class_scores`, and inherits the rest.

    Parameters
    ----------
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        `fit` also trains a smaller model without some of the tokens, to learn how often it is
        right. This says whether those are whole speakers or some of each speaker's tokens. With
        None that work is skipped, and the probabilities are not to be trusted.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    n_features_in_ : int
        Features per frame.
    calibration_ : Calibration
        Turns scores into probabilities.
    verifier_ : Verifier or None
        Lowers the confidence in a sound that is none of the classes.
    dimensions : dict
        Names for the axes of fitted arrays, in saved models. A subclass sets this and the next two.
    usual_temperature : float
        The factor on log scores where none could be fitted.
    calibration_frames : int
        The smaller model trains on about this many frames, which bounds the cost of calibration.

    Notes
    -----
    scikit-learn's base classes are not inherited, because importing them would add most of a second
    to every job.
    """

    n_jobs: int = 1
    calibrate: Literal["new_speakers", "known_speakers"] | None = "new_speakers"
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {}
    usual_temperature: ClassVar[float] = 1.0
    calibration_frames: ClassVar[int] = 50_000

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Learn from a label for each sequence, and forget any earlier fit.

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

        Returns
        -------
        self
        """
        raise NotImplementedError

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Score each sequence against each class.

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
            The model's own scores, in the order of `classes_`. The greatest wins.
        """
        raise NotImplementedError

    def decision_function(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Give `class_scores` in scikit-learn's form.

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
        ndarray of shape (sequence, class), or (sequence,) for two classes
            For two classes, the difference of the log scores: positive where the second wins.
        """
        scores = self.class_scores(X, lengths, speakers=speakers)
        return np.diff(self._log_scores(scores)).ravel() if scores.shape[1] == 2 else scores

    def decide(self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None) -> Decisions:
        """Score the sequences, and say how far each answer can be trusted.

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
        Decisions
            The winners, with their scores, probabilities and confidence.
        """
        frames, lengths = self._probes(X, lengths)
        scores = self.class_scores(frames, lengths, speakers=speakers)
        return self.judge(self.classes_, scores, frames, lengths, self.calibration_, self.verifier_)

    def judge(
        self,
        classes: np.ndarray,
        scores: np.ndarray,
        frames: np.ndarray,
        lengths: np.ndarray,
        calibration: Calibration,
        verifier: Verifier | None,
    ) -> Decisions:
        """Do as `decide` does, with scores that were computed elsewhere. No fit is needed.

        Parameters
        ----------
        classes : ndarray of shape (class,)
            The labels of the columns of `scores`.
        scores : ndarray of shape (sequence, class)
            As from `class_scores`.
        frames : ndarray of shape (frame, feature)
            The stacked frames that were scored.
        lengths : ndarray of shape (sequence,)
            Frames per sequence.
        calibration : Calibration
        verifier : Verifier or None
            With None, every sequence is taken to be one of the classes.

        Returns
        -------
        Decisions
        """
        familiarity = np.ones(len(scores))
        if verifier:
            winners = classes[scores.argmax(axis=1)]
            familiarity = verifier.familiarity(self._decorrelated(frames), lengths, winners)
        shares = familiarity[:, None] * calibration.probabilities(self._log_scores(scores))
        confidence = shares.max(axis=1)
        probabilities = shares + (1 - familiarity[:, None]) / len(classes)
        rejected = confidence < getattr(self, "reject", 0)
        return Decisions(classes, scores, probabilities, confidence, rejected)

    def calibrations(self, examples: Examples, variants: Sequence[Any]) -> list[Calibration]:
        """Learn how often the model is right, from smaller models and held-out examples.

        Parameters
        ----------
        examples : Examples
            The training tokens. The model itself need not be fitted.
        variants : sequence
            Versions of the model that can share their training: powers for `Minerva2`, and
            Gaussians per state for `WordHMM`. For other models it is `[None]`.

        Returns
        -------
        list of Calibration
            One per variant.
        """
        by_speaker = self.calibrate == "new_speakers"
        log_scores: list[list[np.ndarray]] = [[] for _ in variants]
        correct: list[list[np.ndarray]] = [[] for _ in variants]
        seed = getattr(self, "seed", 0)
        splits = examples.splits(by_speaker=by_speaker, frames=self.calibration_frames, seed=seed)
        for train, test in splits:
            if len(np.unique(examples.labels[train])) < 2:
                continue
            share = len(train) / len(examples.labels)
            classes, results = self._held_out_scores(
                examples.select(train), examples.select(test), variants
            )
            for variant, scores in enumerate(results):
                log_scores[variant].append(self._log_scores(scores))
                correct[variant].append(classes[scores.argmax(axis=1)] == examples.labels[test])
        if not correct[0]:
            return [Calibration(self.usual_temperature, _UNTESTED_LAPSE)] * len(variants)
        return [
            Calibration.fit(scores, np.concatenate(right), share)
            for scores, right in zip(log_scores, correct, strict=True)
        ]

    def summary(self) -> dict[str, float]:
        """Report what fitting chose or had to limit.

        Returns
        -------
        dict
            Further columns for the results table, by name. It is empty if there is nothing to say.
        """
        return {}

    def predict(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Give the best class of each sequence.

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
        ndarray of shape (sequence,)
            Labels, with None where the confidence is below the model's `reject`, if it has one.
        """
        if not getattr(self, "reject", 0):
            best = self.class_scores(X, lengths, speakers=speakers).argmax(axis=1)
            return self.classes_[best]
        decided = self.decide(X, lengths, speakers=speakers)
        if not decided.rejected.any():
            return decided.winners
        return np.where(decided.rejected, np.array(None), decided.winners)

    def predict_proba(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Give the calibrated probability of each class.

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
            Rows sum to 1. They are even for a sound that is none of the classes.
        """
        return self.decide(X, lengths, speakers=speakers).probabilities

    def score(self, X: Frames, y: ArrayLike, lengths: Lengths = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (sequence,)
            The label of each sequence.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        float
            The share of sequences, from 0 to 1, that get their label. A rejection is an error.
        """
        return float(np.mean(self.predict(X, lengths) == np.asarray(y)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the constructor's arguments, as scikit-learn's `clone` needs.

        Parameters
        ----------
        deep : bool, default True
            Not used, since no parameter is itself an estimator.

        Returns
        -------
        dict
            Each parameter's value, by name.
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. Their values are checked at the next `fit`.

        Parameters
        ----------
        **params
            New values, by name. An unknown name raises `InputError`.

        Returns
        -------
        self
        """
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(f"unknown parameter '{name}'; {suggest(name, self.get_params())}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _start_fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths, *, per_frame: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Check everything and forget any earlier fit. Gives frames, class numbers and lengths."""
        params = self.get_params()
        self.parse(params, type(self).__name__)
        frames, lengths = as_sequences(X, lengths)
        labels = one_each(y, len(frames) if per_frame else len(lengths), "y", per_frame)
        for name in vars(self).keys() - params.keys():
            # Fitted attributes end in "_", and cached properties are declared on the class.
            if name.endswith("_") or hasattr(type(self), name):
                delattr(self, name)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.n_features_in_ = frames.shape[1]
        self.calibration_ = Calibration(self.usual_temperature, 0.0)
        self.verifier_: Verifier | None = None
        return frames, numbers, lengths

    def _log_scores(self, scores: np.ndarray) -> np.ndarray:
        """`class_scores` on a scale where differences are log odds, up to a factor."""
        return scores

    def _decorrelated(self, frames: np.ndarray) -> np.ndarray:
        """The frames as the verifier should see them: with little correlation between features."""
        return frames

    def _learn_confidence(self, examples: Examples, variant: object = None) -> Self:
        """Finish `fit` with the calibration and the verifier. See `calibrations` for `variant`."""
        if self.calibrate:
            (self.calibration_,) = self.calibrations(examples, [variant])
            read = examples.read
            examples = replace(examples, read=lambda tokens: self._decorrelated(read(tokens)))
            self.verifier_ = Verifier.fit(examples)
        return self

    def _held_out_scores(
        self, train: Examples, test: Examples, variants: Sequence[Any]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Fit a copy to `train`. Gives its classes, and each variant's scores for `test`.

        Here there is one variant: None, or further keywords for `fit`.
        """
        model = replace(self, calibrate=None)
        options = variants[0] or {}
        model.fit(train.frames, train.labels, train.lengths, speakers=train.speakers, **options)
        scores = model.class_scores(test.frames, test.lengths, speakers=test.speakers)
        return model.classes_, [scores]

    def _class_number(self, label: Hashable) -> int:
        if label not in self.classes_:
            raise InputError(f"the model has no word {label!r}")
        return self.classes_.tolist().index(label)

    def _probes(self, X: Frames, lengths: Lengths) -> tuple[np.ndarray, np.ndarray]:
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

    def _map_batches(
        self,
        function: Callable[[np.ndarray, np.ndarray], Result],
        frames: np.ndarray,
        lengths: np.ndarray,
        size: int,
    ) -> list[Result]:
        """Call `function(frames, lengths)` on batches of about `size` frames."""
        batches = [(frames[rows], lengths[some]) for some, rows in ragged.batches(lengths, size)]
        return self._map(lambda batch: function(*batch), batches)
