"""What `auto` means for the features, which depends on the task and the model."""

from dataclasses import replace

from phonotrace.errors import InputError
from phonotrace.plan.schema import FeatureSettings, Run


def settled_features(run: Run) -> FeatureSettings:
    """The run's features, with a definite `padding` and `level`."""
    features, experiment = run.features, run.experiment
    can_trim = experiment.task != "phone_classes"
    if features.padding == "trim" and not can_trim:
        raise InputError(
            "features.padding: `task: phone_classes` labels every frame, so it cannot `trim`; use "
            "`ignore`"
        )
    # Moore & Maier's models hear the recordings as they are.
    is_papers = features.normalize == "none" and (run.traits.hears_raw_audio or experiment.paper)
    hears_audio = (
        not experiment.corpus.traits.is_table
        and "audio" in features.streams
        and "audio" in (features.test_streams or features.streams)
    )
    conditions = hears_audio and not is_papers
    if features.padding == "auto":
        usual = "trim" if can_trim else "ignore"
        features = replace(features, padding=usual if conditions else "keep")  # type: ignore[arg-type]
    return replace(features, level=conditions) if features.level == "auto" else features
