"""Mistakes in an experiment's corpora that their listings show, before any audio is read."""

from collections.abc import Sequence

from phonotrace.corpora.codes import find_codes
from phonotrace.corpora.division import split_columns
from phonotrace.corpora.spelling import check_labels, require_one_spelling
from phonotrace.corpora.tables import header_key, plain_numbers
from phonotrace.corpora.utterance import Utterance, column
from phonotrace.errors import InputError
from phonotrace.plan.schema import ExperimentSettings, Run
from phonotrace.plan.sources import Source


def vet_corpora(experiment: ExperimentSettings, sources: dict[str, Source]) -> None:
    """`sources` are by name."""
    for name, source in sources.items():
        _require_measurements(name, source)
    if len({frozenset(source.listing.settings.columns or ()) for source in sources.values()}) > 1:
        raise InputError(
            "the corpora have different features; use only recordings, or only tables with the "
            "same `columns`"
        )
    if experiment.task == "align":
        return
    for name in dict.fromkeys(["speaker", *split_columns(experiment.split)]):
        values = {corpus: _values(source.usable, name) for corpus, source in sources.items()}
        require_one_spelling(name, values, experiment.distinct)
    if experiment.task == "words":
        tokens = [each for source in sources.values() for each in source.usable]
        check_labels(tokens, experiment.distinct)  # its notes come with those of the split


def vet_echo_columns(run: Run, trained: Sequence[Utterance]) -> None:
    """MINERVA2 can draw on the columns of the tokens that it stores."""
    try:
        for name in run.model.echo_of:
            column(trained, name)
        if name := run.model.weights:
            weights = plain_numbers(column(trained, name), f"the column '{name}'")
            if min(weights) < 0 or not any(weights):
                raise InputError(f"the column '{name}' should not be negative, nor all zero")
    except InputError as error:
        raise InputError(f"models.{run.name}: {error}") from None


def _values(utterances: list[Utterance], name: str) -> set[str]:
    if header_key(name) == "speaker":
        return {each.speaker for each in utterances if not each.anonymous}
    return set(column(utterances, name, required=False))


def _require_measurements(name: str, source: Source) -> None:
    settings = source.listing.settings
    measured = set(map(header_key, settings.measured))
    codes = {
        feature: kind
        for feature, kind in find_codes(source.usable, settings.columns or ()).items()
        if header_key(feature) not in measured
    }
    if codes:
        listed = "; ".join(f"'{feature}' {kind}" for feature, kind in codes.items())
        raise InputError(
            f"{name}: the feature {listed}. A model could look its answers up there, so take it "
            "out of `columns`. If it really is a measurement, list it under `measured` too."
        )
