"""What every estimator shares: scikit-learn's conventions, on hmmlearn's `(X, lengths)`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from phonotrace.errors import InputError, suggest
from phonotrace.models.calibration import Calibration
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import as_sequences, one_each
from phonotrace.models.verification import Verifier
from phonotrace.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")
# The labels that a model learned from the first examples, and its scores for the second: one array
# (token, class) for each of the model's variants that is being calibrated.
Trial = Callable[[Examples, Examples], tuple[np.ndarray, list[np.ndarray]]]
# With no token to hold out, nothing shows how often a model is right.
_UNTESTED_LAPSE = 0.5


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

    if TYPE_CHECKING:
        classes_: np.ndarray = field(init=False)
        calibration_: Calibration = field(init=False)
        verifier_: Verifier | None = field(init=False)

    def fit(self, X: Any, y: Any, lengths: Any = None, *, speakers: Any = None) -> Self:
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

    def class_scores(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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

    def decision_function(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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

    def decide(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> Decisions:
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
            familiarity = verifier.familiarity(
                self._plain(frames), lengths, classes[scores.argmax(axis=1)]
            )
        shares = familiarity[:, None] * calibration.probabilities(self._log_scores(scores))
        confidence = shares.max(axis=1)
        probabilities = shares + (1 - familiarity[:, None]) / len(classes)
        rejected = confidence < getattr(self, "reject", 0)
        return Decisions(classes, scores, probabilities, confidence, rejected)

    def summary(self) -> dict[str, Any]:
        """Report what fitting chose or had to limit.

        Returns
        -------
        dict
            Further columns for the results table, by name. It is empty if there is nothing to say.
        """
        return {}

    def predict(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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

    def predict_proba(self, X: Any, lengths: Any = None, *, speakers: Any = None) -> np.ndarray:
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

    def score(self, X: Any, y: Any, lengths: Any = None) -> float:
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
        return {each.name: getattr(self, each.name) for each in fields(self)}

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
        self.calibration_ = Calibration(self.usual_temperature, 0.0)
        self.verifier_ = None
        return frames, numbers, lengths

    def _log_scores(self, scores: np.ndarray) -> np.ndarray:
        """`class_scores` on a scale where differences are log odds, up to a factor."""
        return scores

    def _plain(self, frames: np.ndarray) -> np.ndarray:
        """The frames as the verifier should see them: with little correlation between features."""
        return frames

    def _learn_confidence(self, examples: Examples, **options: Any) -> Self:
        """Finish `fit`, which was given these further `options`."""

        def trial(known: Examples, held: Examples) -> tuple[np.ndarray, list[np.ndarray]]:
            model = replace(self, calibrate=None).fit(
                known.frames, known.labels, known.lengths, speakers=known.speakers, **options
            )
            scores = model.class_scores(held.frames, held.lengths, speakers=held.speakers)
            return model.classes_, [scores]

        if self.calibrate:
            (self.calibration_,) = self._calibrations(examples, trial, 1)
            plain = replace(examples, read=lambda tokens: self._plain(examples.read(tokens)))
            self.verifier_ = Verifier.fit(plain)
        return self

    def _calibrations(self, examples: Examples, trial: Trial, variants: int) -> list[Calibration]:
        by_speaker = self.calibrate == "new_speakers"
        log_scores: list[list[np.ndarray]] = [[] for _ in range(variants)]
        right: list[list[np.ndarray]] = [[] for _ in range(variants)]
        seed = getattr(self, "seed", 0)
        splits = examples.splits(by_speaker=by_speaker, frames=self.calibration_frames, seed=seed)
        for known, held in splits:
            if len(np.unique(examples.labels[known])) < 2:
                continue
            share = len(known) / len(examples.labels)
            classes, results = trial(examples.select(known), examples.select(held))
            for variant, scores in enumerate(results):
                log_scores[variant].append(self._log_scores(scores))
                right[variant].append(classes[scores.argmax(axis=1)] == examples.labels[held])
        if not right[0]:
            return [Calibration(self.usual_temperature, _UNTESTED_LAPSE)] * variants
        return [
            Calibration.fit(scores, np.concatenate(correct), share)
            for scores, correct in zip(log_scores, right, strict=True)
        ]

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
