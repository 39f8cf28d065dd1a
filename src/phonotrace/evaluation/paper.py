"""The error rates that Moore & Maier (2007) report on TI-ALPHA, in percent."""

from collections.abc import Sequence
from typing import Any

from phonotrace.corpora.formats import FORMATS
from phonotrace.corpora.splits import Fold
from phonotrace.corpora.utterance import Utterance
from phonotrace.features.settings import FrontEndSettings, ViewSettings
from phonotrace.models.episodic.settings import Minerva2Settings
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.settings import Settings, in_brief

STAND_IN = "a stand-in for the paper's corpus, so not a replication"
E_SET = frozenset("BCDEGPTVZ")
# By condition, then by ("hmm", states, Gaussians) or ("minerva2", power, context frames).
_FIGURES: dict[str, dict[tuple[Any, ...], float]] = {
    "multi_speaker": {
        ("hmm", 1, 1): 35.4, ("hmm", 1, 3): 49.4, ("hmm", 1, 300): 4.2,
        ("hmm", 3, 1): 29.0, ("hmm", 3, 60): 4.1, ("hmm", 3, 120): 3.9,
        ("minerva2", 29, 1): 11.3, ("minerva2", 61, 1): 10.6,
    },
    "speaker_independent": {
        ("hmm", 1, 1): 40.0, ("hmm", 1, 3): 52.6, ("hmm", 1, 60): 11.9,
        ("hmm", 3, 1): 33.4, ("hmm", 3, 30): 11.7, ("hmm", 3, 60): 11.7,
        ("minerva2", 29, 1): 27.5,
    },
    "A": {("minerva2", 11, 1): 42.3},
    "B": {("minerva2", 11, 1): 48.0, ("minerva2", 11, 20): 42.3},
    "C": {("minerva2", 11, 1): 29.9},
    "D": {("minerva2", 11, 1): 45.8},
}  # fmt: skip
# Training tokens per word, and training speakers, in the paper's Table 4.
_THINNED = {"A": (8, 2), "B": (8, 4), "C": (16, 4), "D": (16, 4)}
_NEW_SPEAKERS = ("speaker_independent", "D")
_TI46_RATE = 12_500
# The paper's settings. Any that is not listed here, nor free, must be at its default.
_FEATURES = {
    "kind": "mfcc", "window": 0.025, "hop": 0.01, "cepstra": 13, "deltas": 2, "denoise": False,
    "normalize": "none", "padding": "keep", "level": False, "position": False,
    "streams": ["audio"],
}  # fmt: skip
_MODELS: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "minerva2": (Minerva2Settings, {"similarity": "euclidean", "balance": False, "weights": None}),
    "hmm": (HMMSettings, {"project": False, "margins": False, "adapt": False}),
}
# The settings that follow the kind in a key of `_FIGURES`.
_PICKED_BY = {"minerva2": ("power", "context"), "hmm": ("states", "mixtures")}
# These pick the figure, or change nothing that is recognised.
_FREE = {"power", "states", "mixtures", "context", "seed", "echo_of", "frame_table", "test_streams"}


def error_rate(
    condition: str, kind: str, model: dict[str, Any], features: dict[str, Any]
) -> float | None:
    """The paper's figure, from 0 to 1, if it ran this very model on these very features."""
    if kind not in _MODELS:
        return None
    settings, stated = _MODELS[kind]
    expected_features = FrontEndSettings().as_dict() | ViewSettings().as_dict() | _FEATURES
    if features.get("sample_rate") == _TI46_RATE:
        expected_features["sample_rate"] = _TI46_RATE
    if not (_agree(features, expected_features) and _agree(model, settings().as_dict() | stated)):
        return None
    if features["context"] != 1 and "context" not in _PICKED_BY[kind]:
        return None
    key = (kind, *((features | model)[name] for name in _PICKED_BY[kind]))
    percent = _FIGURES[condition].get(key)
    return None if percent is None else percent / 100


def _agree(settings: dict[str, Any], expected: dict[str, Any]) -> bool:
    return all(
        key in _FREE or in_brief(value) == in_brief(expected.get(key))
        for key, value in settings.items()
    )


def fits_condition(
    condition: str, split: dict[str, Any], utterances: Sequence[Utterance], folds: Sequence[Fold]
) -> bool:
    """Whether the folds are of the condition's kind: their speakers, and how much they train on."""
    if any(utterances[i].corpus for fold in folds for i in fold.train):
        return False
    train = split["train"] or {"include": None, "per_label": "all"}
    per_label, speakers = _THINNED.get(condition, ("all", 0))
    if train["per_label"] != per_label or bool(train["include"]) != bool(speakers):
        return False
    known_speaker = any(
        {utterances[i].speaker for i in fold.train}
        & {utterances[i].speaker for i in fold.test if utterances[i].corpus == 0}
        for fold in folds
    )
    return known_speaker != (condition in _NEW_SPEAKERS)


def is_replication(
    condition: str, corpus_format: str, utterances: Sequence[Utterance], folds: Sequence[Fold]
) -> bool:
    """Whether this is TI-ALPHA, in its own two sets, and with the condition's training speakers."""
    trained = [utterances[i] for i in {i for fold in folds for i in fold.train}]
    tested = [utterances[i] for fold in folds for i in fold.test if utterances[i].corpus == 0]
    speakers = _THINNED[condition][1] if condition in _THINNED else 16
    return (
        FORMATS[corpus_format].is_papers
        and {each.columns["vocabulary"] for each in trained + tested} == {"ti_alpha"}
        and {each.columns["split"] for each in trained} == {"train"}
        and {each.columns["split"] for each in tested} == {"test"}
        and len({each.speaker for each in trained}) == speakers
    )
