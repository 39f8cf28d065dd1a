"""A user's own classifier, given the whole interface of an `Estimator`."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from phonotrace.errors import InputError, suggest
from phonotrace.models.base import Estimator
from phonotrace.models.examples import Examples
from phonotrace.models.inputs import Frames, Lengths, Speakers
from phonotrace.models.outside.settings import OutsideSettings, find_modules_in


class OutsideError(InputError):
    """An exception that the user's own code raised."""


@dataclass(kw_only=True, eq=False)
class OutsideModel(OutsideSettings, Estimator):
    """Checks a user's classifier, and calibrates its scores.

    Parameters
    ----------
    target : str
        ``package.module:Class``. The class has ``fit(X, y, lengths)``, ``classes_`` and
        ``decision_function(X, lengths)``.
    keywords : dict
        The arguments of its constructor.
    seed : int, default 0
        Seeds calibration. It is also the default for a keyword `seed` or `random_state`.

    Attributes
    ----------
    state_ : dict
        The fitted classifier's attributes, which are what a store keeps of it.
    """

    def new_classifier(self) -> Any:
        """Import the user's class, and construct it.

        Returns
        -------
        object
            The classifier, not yet fitted.

        Raises
        ------
        InputError
            If the class, or one of its methods or keywords, does not exist.
        """
        find_modules_in(Path.cwd())
        module_name, _, name = self.target.partition(":")
        with self._running("importing it"):
            module = resolve_name(f"{module_name}:")
        classes = dict(inspect.getmembers(module, inspect.isclass))
        if name not in classes:
            mend = suggest(name, classes) if classes else "it defines none"
            raise InputError(f"{module.__file__} has no class '{name}'; {mend}")
        for method, arrays in (("fit", ["X", "y"]), ("decision_function", ["X"])):
            try:
                inspect.signature(getattr(classes[name], method)).bind("self", *arrays, lengths=0)
            except (AttributeError, TypeError):
                raise InputError(
                    f"{self.target} needs a method {method}({', '.join(arrays)}, lengths)"
                ) from None
        signature = inspect.signature(classes[name])
        seeds = {key: self.seed for key in ("seed", "random_state") if key in signature.parameters}
        for key, value in self.keywords.items():
            try:
                signature.bind_partial(**{key: value})
            except TypeError:
                mend = suggest(key, signature.parameters) if signature.parameters else "remove it"
                raise InputError(f"{self.target} has no keyword '{key}'; {mend}") from None
        with self._running("its constructor"):
            return classes[name](**seeds | deepcopy(self.keywords))

    def fit(
        self, X: Frames, y: ArrayLike, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> Self:
        """Fit the user's classifier. The arguments are those of `Estimator.fit`."""
        frames, numbers, lengths = self._start_fit(X, y, lengths)
        labels = self.classes_[numbers]
        classifier = self._classifier = self.new_classifier()
        with self._running("fit"):
            # It gets copies, since it may change them in place.
            classifier.fit(frames.copy(), labels.copy(), lengths=lengths.copy())
        if not np.array_equal(sorted(getattr(classifier, "classes_", ())), self.classes_):
            raise InputError(f"{self.target}: fit must set classes_ to the distinct labels in y")
        # A class with `__slots__` has no dictionary. It can be run, though not saved.
        self.state_ = getattr(classifier, "__dict__", classifier)
        return self._learn_confidence(Examples.of(frames, labels, lengths, speakers))

    def class_scores(
        self, X: Frames, lengths: Lengths = None, *, speakers: Speakers = None
    ) -> np.ndarray:
        """Give the user's `decision_function` in the form of `Estimator.class_scores`."""
        frames, lengths = self._probes(X, lengths)
        classifier = self._classifier
        with self._running("decision_function"):
            given = classifier.decision_function(frames.copy(), lengths=lengths.copy())
            scores = np.asarray(given, float)
        shape = (len(lengths), len(self.classes_))
        if shape[1] == 2 and scores.shape in ((shape[0],), (shape[0], 1)):
            # scikit-learn gives one value for two classes, which is positive if the second wins.
            scores = np.column_stack([np.zeros(shape[0]), scores])
        if scores.shape != shape:
            raise InputError(
                f"{self.target}: decision_function gave the shape {scores.shape}, but must give "
                f"{shape}: a row for each sequence in lengths, and a column for each class"
            )
        if not np.isfinite(scores).all():
            raise OutsideError(f"{self.target}: decision_function gave NaN or infinite scores")
        return scores[:, np.argsort(classifier.classes_)]

    @cached_property
    def _classifier(self) -> Any:
        """`fit` sets this. A model from a store rebuilds it."""
        classifier = self.new_classifier()
        vars(classifier).update(self.state_)
        return classifier

    @contextmanager
    def _running(self, what: str) -> Iterator[None]:
        """Report a fault in the user's code by its line, and not as one of phonotrace's."""
        try:
            yield
        except (Exception, SystemExit) as error:
            stem = self.target.partition(":")[0].rpartition(".")[2]
            calls = traceback.extract_tb(error.__traceback__)
            own = [call for call in calls if Path(call.filename).stem == stem]
            where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
            raise OutsideError(
                f"{self.target}: {what} failed{where} ({type(error).__name__}: {error})"
            ) from error
