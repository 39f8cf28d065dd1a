"""Settings that would have no effect. They are refused, so that no result seems to use them."""

from collections.abc import Iterable, Iterator

from phonotrace.corpora.settings import SENSOR_KEYS
from phonotrace.errors import InputError
from phonotrace.features.settings import FrontEndSettings, ViewSettings
from phonotrace.plan.schema import Run
from phonotrace.settings import changed, field_types

# Each yields the keys that a run does not use, with the reason.
Reasons = Iterator[tuple[str, str]]

# The keys of an experiment that only some tasks use.
_EXPERIMENT_TASKS = {
    "classes": ("phone_classes",),
    "decoder": ("continuous",),
    "paper": ("words",),
    "noise": ("words", "phone_classes", "continuous"),
    "split": ("words", "phone_classes", "continuous"),
}


def refuse_unused(runs: Iterable[tuple[Run, Reasons]], where: str = "") -> None:
    """Refuse a key that is set, if none of the runs that have it uses it.

    So `cepstra` may stand beside a sweep over `kind`, or be meant for only one of the models.
    """
    unused: dict[str, str] = {}
    used: set[str] = set()
    for run, reasons in runs:
        keys = _keys_set(run)
        ignored = {key: reason for key, reason in reasons if key in keys}
        unused |= ignored
        used |= keys - ignored.keys()
    if lines := [
        f"{where}{key}: this would have no effect, since {reason}; remove it"
        for key, reason in unused.items()
        if key not in used
    ]:
        raise InputError("\n".join(lines))


def by_config(run: Run) -> Reasons:
    """What the config alone shows to be unused."""
    task = run.experiment.task
    model_tasks = {f"models.{run.name}.{key}": tasks for key, tasks in run.traits.key_tasks.items()}
    for key, tasks in (_EXPERIMENT_TASKS | model_tasks).items():
        if task not in tasks:
            yield key, f"it is for `task: {' or '.join(tasks)}`"
    if run.experiment.aligner.model:
        yield "aligner.method", "a saved aligner is used as it is"
    if "articulators" not in run.features.streams:
        for key in run.traits.articulator_keys:
            yield f"models.{run.name}.{key}", "`features.streams` has no articulators"
    if "audio" not in run.features.streams:
        yield "noise", "`features.streams` has no audio"
    if not run.kind:
        yield "paper", "there are no models"
    for key, reason in _unused_features(run):
        yield f"features.{key}", reason


def by_data(run: Run, *, aligns: bool, has_articulators: bool) -> Reasons:
    """What is unused because of what the corpora hold."""
    if not aligns:
        yield "aligner", "nothing needs aligning"
        if not run.takes_lexicon:
            yield "lexicon", "nothing needs aligning, and no model takes pronunciations"
    if not has_articulators:
        yield from ((f"corpus.{key}", "there are no articulator files") for key in SENSOR_KEYS)


def _unused_features(run: Run) -> Reasons:
    view = [*field_types(ViewSettings), "test_streams"]
    if run.experiment.task == "align":
        reason = "the aligner has its own features"
        yield from ((key, reason) for key in [*field_types(FrontEndSettings), *view])
    elif not run.kind:
        yield from ((key, "only models use it, and there are none") for key in view)
    if run.experiment.corpus.traits.is_table:
        yield from ((key, "a table's features are ready") for key in field_types(FrontEndSettings))
        yield from ((key, "a table has no audio") for key in ("padding", "level"))
    if run.features.kind not in ("mfcc", "plp"):
        yield "cepstra", f"`{run.features.kind}` has no cepstra"
    if run.features.kind == "log_spectrum":
        yield "filters", "`log_spectrum` has no filters"


def _keys_set(run: Run) -> set[str]:
    experiment = run.experiment
    keys = set(changed(experiment))
    for section in ("split", "aligner", "decoder"):
        if not changed(getattr(experiment, section)):
            keys.remove(section)
    for section in ("corpus", "aligner"):
        keys |= {f"{section}.{key}" for key in changed(getattr(experiment, section))}
    features = changed(run.features).items()
    keys |= {f"features.{key}" for key, value in features if value != run.traits.features.get(key)}
    # To turn off what a task never does claims nothing false.
    model = changed(run.model).items() if run.model else ()
    return keys | {f"models.{run.name}.{key}" for key, value in model if value is not False}
