"""The classifiers that Maier & Moore compared MINERVA2 with. Missing values take their mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from phonotrace.errors import InputError
from phonotrace.models.base import Estimator
from phonotrace.models.baselines.settings import GMMSettings, KNNSettings, SVMSettings
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import Frames, Lengths, Speakers, feature_means
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import log, logsumexp

_SVM_SLICES = 5  # empirical
_SVM_MAX_TOKENS = 100_000  # libsvm's time grows at least as the square of this
_SPARE_VOTE = 0.1  # for every class: one with no vote is unlikely, but not impossible


@dataclass(kw_only=True, eq=False)
class _Imputing(Estimator):
    """An estimator that replaces each missing value with its feature's training mean."""

    def _remember_means(self, frames: np.ndarray) -> np.ndarray:
        self.means_ = feature_means(frames)
        return self._filled(frames)

    def _filled(self, frames: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(frames), self.means_, frames)


@dataclass(kw_only=True, eq=False)
class _FrameClassifier(_Imputing):
    """A classifier of single frames, whose scores are added up over each sequence."""

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Learn from every frame, with the label of its sequence.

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
        frames, labels, lengths = self._start_fit(X, y, lengths)
        self._learn(self._remember_means(frames), np.repeat(labels, lengths))
        return self._learn_confidence(Examples.of(frames, self.classes_[labels], lengths, speakers))

    def fit_frames(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Learn from a label for each frame.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        y : array-like of shape (frame,)
            The label of each frame.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        self
        """
        frames, labels, _ = self._start_fit(X, y, lengths, per_frame=True)
        return self._learn(self._remember_means(frames), labels)

    def _learn(self, frames: np.ndarray, labels: np.ndarray) -> Self:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class KNN(KNNSettings, _FrameClassifier):
    """Each frame's nearest neighbours vote, and a sequence adds up its frames' votes.

    Parameters
    ----------
    k : int, default 7
        Neighbours that vote, by Euclidean distance.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    frames_ : ndarray of shape (trace, feature)
        The training frames.
    labels_ : ndarray of shape (trace,)
        Each frame's index into `classes_`.

    Examples
    --------
    >>> X = [[0.0], [0.2], [0.4], [5.0], [5.2], [5.4]]
    >>> y = ["low", "low", "low", "high", "high", "high"]
    >>> KNN(k=3).fit(X, y).predict([[1.0], [4.0]]).tolist()
    ['low', 'high']
    """

    dimensions: ClassVar = {"frames_": ("trace", "feature"), "labels_": ("trace",)}

    def _learn(self, frames: np.ndarray, labels: np.ndarray) -> Self:
        self.frames_ = frames.astype(np.float32)
        self.labels_ = labels
        return self

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(n_neighbors=min(self.k, len(self.frames_))).fit(self.frames_)

    def _votes(self, frames: np.ndarray) -> np.ndarray:
        probes = self._filled(frames).astype(np.float32)
        nearest = self._index.kneighbors(probes, return_distance=False)
        # Nearer neighbours weigh a little more, so that a tie never goes by the labels' spelling.
        weights = 1 + 1e-3 * 0.5 ** np.arange(nearest.shape[1])
        votes = np.zeros((len(frames), len(self.classes_)))
        rows = np.arange(len(frames))[:, None]
        np.add.at(votes, (rows, self.labels_[nearest]), weights / weights.sum())
        return votes

    def frame_scores(self, X: Frames, lengths: Lengths = None) -> np.ndarray:
        """Score each frame by itself.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        ndarray of shape (frame, class)
            The log of each class's share of the votes, after each is given a tenth of a vote more.
        """
        votes = self._votes(self._probes(X, lengths)[0]) + _SPARE_VOTE / self.k
        return np.log(votes / votes.sum(axis=1, keepdims=True))

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Add up the votes of each sequence's frames.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        ndarray of shape (sequence, class)
            The log of the summed votes. Each frame's votes sum to 1.
        """
        frames, lengths = self._probes(X, lengths)
        return log(ragged.sums(self._votes(frames), lengths))

    def _log_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.logaddexp(scores, np.log(_SPARE_VOTE / self.k))


@dataclass(kw_only=True, eq=False)
class GMM(GMMSettings, _FrameClassifier):
    """A Gaussian mixture per class, with the class's share of the frames as its prior.

    Parameters
    ----------
    mixtures : int or "auto", default "auto"
        Gaussians per class. "auto" gives one for every 200 frames, and at most 16.
    covariance : {"diag", "full", "auto"}, default "auto"
        "auto" is full for up to 10 features, and otherwise diagonal.
    seed : int, default 0
        Seeds the k-means start.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    priors_ : ndarray of shape (class,)
        Each class's share of the training frames.
    covariance_ : str
        The kind of covariance, as given or chosen.
    components_ : list
        For each class, scikit-learn's `weights_`, `means_` and `precisions_cholesky_`.

    Examples
    --------
    >>> X = [[0.0], [0.2], [0.4], [5.0], [5.2], [5.4]]
    >>> y = ["low", "low", "low", "high", "high", "high"]
    >>> GMM().fit(X, y).predict([[1.0], [4.0]]).tolist()
    ['low', 'high']
    """

    def _learn(self, frames: np.ndarray, labels: np.ndarray) -> Self:
        small = "full" if frames.shape[1] <= 10 else "diag"
        self.covariance_ = small if self.covariance == "auto" else self.covariance
        self.priors_ = np.bincount(labels) / len(labels)
        self.components_ = []
        for label in range(len(self.classes_)):
            members = frames[labels == label]
            size = np.clip(len(members) // 200, 1, 16) if self.mixtures == "auto" else self.mixtures
            mixture = GaussianMixture(
                int(min(size, len(members))),
                covariance_type=self.covariance_,
                reg_covar=1e-4 * frames.var(axis=0).min() + 1e-6,
                random_state=self.seed,
            ).fit(members if len(members) > 1 else members[[0, 0]])
            self.components_.append(
                [mixture.weights_, mixture.means_, mixture.precisions_cholesky_]
            )
        return self

    def _log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        columns = []
        frames = self._filled(frames)
        for parameters in self.components_:
            mixture = GaussianMixture(covariance_type=self.covariance_)
            mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = parameters
            columns.append(mixture.score_samples(frames))
        return np.column_stack(columns)

    def frame_scores(self, X: Frames, lengths: Lengths = None) -> np.ndarray:
        """Score each frame by itself.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.

        Returns
        -------
        ndarray of shape (frame, class)
            Log posteriors.
        """
        joint = self._log_likelihoods(self._probes(X, lengths)[0]) + np.log(self.priors_)
        return joint - logsumexp(joint)[:, None]

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Score each sequence, taking its frames to be independent.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence. NaN marks a missing value.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        ndarray of shape (sequence, class)
            The sum of the frames' log likelihoods, plus the log prior.
        """
        frames, lengths = self._probes(X, lengths)
        return ragged.sums(self._log_likelihoods(frames), lengths) + np.log(self.priors_)


@dataclass(kw_only=True, eq=False)
class SVM(SVMSettings, _Imputing):
    """A radial support vector machine. A sequence of frames becomes the means of its fifths.

    Parameters
    ----------
    C : float, default 10.0
        The cost of a margin violation.
    gamma : float or "scale", default "scale"
        The radial kernel's coefficient, as in scikit-learn's `SVC`.
    n_jobs : int, default 1
        Threads. A value below 1 lets Python choose.
    calibrate : {"new_speakers", "known_speakers", None}, default "new_speakers"
        Whom the confidences are for. None skips calibration; see `Estimator`.

    Attributes
    ----------
    classes_ : ndarray of shape (class,)
        The labels, sorted. The columns of all scores are in this order.
    vectors_ : ndarray of shape (token, slice × feature)
        The training sequences, each as one vector.
    labels_ : ndarray of shape (token,)
        Each vector's index into `classes_`.
    slices_ : int
        Parts per sequence: 5, or 1 if every training sequence is a single frame.

    Examples
    --------
    >>> X = [[0.0], [0.2], [0.4], [5.0], [5.2], [5.4]]
    >>> y = ["low", "low", "low", "high", "high", "high"]
    >>> SVM().fit(X, y).predict([[1.0], [4.0]]).tolist()
    ['low', 'high']
    """

    dimensions: ClassVar = {"vectors_": ("token", "feature"), "labels_": ("token",)}

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Store each sequence as one vector. The machine is solved when it is first used.

        Parameters
        ----------
        X : array-like of shape (frame, feature), or a list of such arrays
            Stacked frames, or one array per sequence, of at most 100,000 sequences.
        y : array-like of shape (sequence,)
            The label of each sequence. At least two must differ.
        lengths : array-like of shape (sequence,), optional
            Frames per sequence of a stacked `X`. By default each row is a sequence.
        speakers : array-like of shape (sequence,), optional
            The speaker of each sequence, so that tuning and calibration hold out whole speakers.

        Returns
        -------
        self
        """
        frames, self.labels_, lengths = self._start_fit(X, y, lengths)
        if len(self.classes_) < 2 or len(lengths) > _SVM_MAX_TOKENS:
            raise InputError(
                f"`svm` needs at least two labels, and at most {_SVM_MAX_TOKENS:,} tokens"
            )
        self.slices_ = _SVM_SLICES if lengths.max() > 1 else 1
        self.vectors_ = self._pooled(self._remember_means(frames), lengths)
        labels = self.classes_[self.labels_]
        return self._learn_confidence(Examples.of(frames, labels, lengths, speakers))

    @cached_property
    def _machine(self) -> SVC:
        # libsvm's state has no stable saved form, so it is solved again from the stored tokens.
        return SVC(C=self.C, gamma=self.gamma).fit(self.vectors_, self.labels_)

    def _pooled(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        rows, lengths = ragged.stretch(lengths, self.slices_)
        edges = lengths[:, None] * np.arange(self.slices_ + 1) // self.slices_
        sizes = np.diff(edges).ravel()
        return (ragged.sums(frames[rows], sizes) / sizes[:, None]).reshape(len(lengths), -1)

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
            Not used. It is accepted so that all estimators are called alike.

        Returns
        -------
        ndarray of shape (sequence, class)
            scikit-learn's one-against-the-rest decision values, plus 1 for the class it predicts.
        """
        frames, lengths = self._probes(X, lengths)
        vectors = self._pooled(self._filled(frames), lengths)
        scores = self._machine.decision_function(vectors)
        scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        # libsvm and these scores settle tied votes differently; its choice stands.
        return scores + np.eye(len(self.classes_))[self._machine.predict(vectors)]
