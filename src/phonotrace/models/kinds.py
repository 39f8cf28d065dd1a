"""The kinds of model that a config can name, each with all that the pipeline needs to know of it.

Classes are imported only when asked for, so planning can read this.
"""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal


@dataclass(frozen=True)
class Kind:
    """A kind of model, and its traits.

    Attributes
    ----------
    estimator, settings : str
        Its two classes, as ``module:Class`` below `phonotrace.models`. The module of the settings
        imports nothing numerical.
    tasks : tuple of str
        The tasks that it can do.
    features : dict
        Defaults for `features`, below the experiment's own.
    key_tasks : dict
        For each setting that only some tasks use, those tasks.
    articulator_keys : tuple of str
        The settings that have no effect without articulators.
    word_stages : {"train, score", "memory, echo", "train and score"}
        The jobs that it needs for `task: words`. The last is one job, which stores no model.
    shared_sweep : str
        The setting whose values one job sweeps in `task: words`, sharing the work among them.
    training_speed : float
        Roughly how many frames one core trains on per second. Only scheduling uses it.
    stores_frames : bool
        Whether it compares each probe with its training frames. Scoring then costs more as those
        grow, and thresholds must be set on held-out frames.
    incremental : bool
        Whether it learns phone classes by parts, in bounded memory, and so can carry on from the
        generation before.
    takes_pronunciations : bool
        Whether `fit` takes the words' pronunciations.
    reads_channels : bool
        Whether it reads the audio's channels by their places. It is then told their layout, and
        takes no stacked context.
    hears_raw_audio : bool
        Whether, without normalisation, it keeps each recording's padding and gain.
    workings : {"", "echo", "adapted echo", "tree"}
        What the report can show of a decision. An adapted echo depends on the speaker's other
        tokens and on the word.
    """

    estimator: str
    settings: str
    tasks: tuple[str, ...]
    features: dict[str, Any] = field(default_factory=dict)
    key_tasks: dict[str, tuple[str, ...]] = field(default_factory=dict)
    articulator_keys: tuple[str, ...] = ()
    word_stages: Literal["train, score", "memory, echo", "train and score"] = "train, score"
    shared_sweep: str = ""
    training_speed: float = 2e4
    stores_frames: bool = False
    incremental: bool = False
    takes_pronunciations: bool = False
    reads_channels: bool = False
    hears_raw_audio: bool = False
    workings: Literal["", "echo", "adapted echo", "tree"] = ""

    @property
    def module(self) -> str:
        """The name of the estimator's module."""
        return f"phonotrace.models.{self.estimator.partition(':')[0]}"

    def estimator_class(self) -> Any:
        """Import the estimator's class."""
        return resolve_name(f"phonotrace.models.{self.estimator}")

    def settings_class(self) -> Any:
        """Import the class of its settings."""
        return resolve_name(f"phonotrace.models.{self.settings}")


_WORDS = ("words",)
_SEQUENCES = ("words", "continuous")
_FRAMES = ("words", "phone_classes")
_ALL = (*_FRAMES, "continuous")
_SCALED = {"normalize": "global"}
KINDS = {
    "minerva2": Kind(
        "episodic.minerva2:Minerva2",
        "episodic.settings:EchoSettings",
        _FRAMES,
        key_tasks={"weights": _WORDS, "echo_of": _WORDS, "frame_table": _WORDS},
        word_stages="memory, echo",
        shared_sweep="power",
        stores_frames=True,
        hears_raw_audio=True,
        workings="echo",
    ),
    "temporal": Kind(
        "temporal.model:TemporalEcho",
        "temporal.settings:TemporalSettings",
        _ALL,
        key_tasks=dict.fromkeys(("positions", "margins", "reject"), _WORDS)
        | dict.fromkeys(("adapt", "prune"), _SEQUENCES),
        stores_frames=True,
        workings="adapted echo",
    ),
    "hmm": Kind(
        "hmm.word:WordHMM",
        "hmm.settings:HMMSettings",
        _ALL,
        key_tasks={"states": _WORDS, "margins": _WORDS, "adapt": _SEQUENCES},
        shared_sweep="mixtures",
        training_speed=1e5,
    ),
    "htm": Kind(
        "htm.model:HTM",
        "htm.settings:HTMSettings",
        _ALL,
        {"kind": "log_mel"},
        key_tasks={"separate": ("phone_classes",)},
        articulator_keys=("absent",),
        incremental=True,
        takes_pronunciations=True,
        reads_channels=True,
        workings="tree",
    ),
    "svm": Kind("baselines.classic:SVM", "baselines.settings:SVMSettings", _WORDS, _SCALED),
    "knn": Kind(
        "baselines.classic:KNN",
        "baselines.settings:KNNSettings",
        _FRAMES,
        _SCALED,
        stores_frames=True,
    ),
    "gmm": Kind("baselines.classic:GMM", "baselines.settings:GMMSettings", _FRAMES, _SCALED),
}
# Every `kind: package.module:Class`.
OUTSIDE = Kind(
    "outside.model:OutsideModel",
    "outside.settings:OutsideSettings",
    _WORDS,
    word_stages="train and score",
)
_NO_MODEL = Kind("", "", ())


def kind_named(name: str) -> Kind:
    """The traits of a config's `kind`. A run that has no model has none of them."""
    return OUTSIDE if ":" in name else KINDS.get(name, _NO_MODEL)
