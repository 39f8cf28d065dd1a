"""The kinds of model that a config can name. Classes are imported only when asked for."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Kind:
    """A kind of model that a config can name.

    Attributes
    ----------
    estimator, settings : str
        The dotted paths of its two classes, below `phonotrace.models`.
    tasks : tuple of str
        The tasks that it can do.
    features : dict
        Defaults for `features`, below the experiment's own.
    """

    estimator: str
    settings: str
    tasks: tuple[str, ...]
    features: dict[str, Any] = field(default_factory=dict)

    @property
    def module(self) -> str:
        """The name of the estimator's module."""
        return f"phonotrace.models.{self.estimator.rpartition('.')[0]}"

    def estimator_class(self) -> Any:
        """Import the estimator's class."""
        return _named(self.estimator)

    def settings_class(self) -> Any:
        """Import the class of its settings, which needs nothing numerical."""
        return _named(self.settings)


def _named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"phonotrace.models.{module}"), name)


_FRAMES = ("words", "phone_classes")
_ALL = (*_FRAMES, "continuous")
_SCALED = {"normalize": "global"}
KINDS = {
    "minerva2": Kind("episodic.minerva2.Minerva2", "episodic.settings.Minerva2Settings", _FRAMES),
    "temporal": Kind("temporal.model.TemporalEcho", "temporal.settings.TemporalSettings", _ALL),
    "hmm": Kind("hmm.word.WordHMM", "hmm.settings.HMMSettings", _ALL),
    "htm": Kind("htm.model.HTM", "htm.settings.HTMSettings", _ALL, {"kind": "log_mel"}),
    "svm": Kind("baselines.classic.SVM", "baselines.settings.SVMSettings", ("words",), _SCALED),
    "knn": Kind("baselines.classic.KNN", "baselines.settings.KNNSettings", _FRAMES, _SCALED),
    "gmm": Kind("baselines.classic.GMM", "baselines.settings.GMMSettings", _FRAMES, _SCALED),
}
