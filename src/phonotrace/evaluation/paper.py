"""The error rates that Moore & Maier (2007) report on TI-ALPHA, in percent."""

from typing import Any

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
_PLAIN_FEATURES = {
    "kind": "mfcc",
    "normalize": "none",
    "position": False,
    "deltas": 2,
    "cepstra": 13,
}
_PLAIN_MODEL = {
    "similarity": "euclidean",
    "balance": False,
    "echoes": 0,
    "forgetting": 0,
    "weights": None,
    "project": False,
    "margins": False,
}


def error_rate(
    condition: str, kind: str, model: dict[str, Any], features: dict[str, Any]
) -> float | None:
    """The paper's figure, from 0 to 1, if it ran this very model."""
    plain = all(features[key] == value for key, value in _PLAIN_FEATURES.items())
    plain &= all(model.get(key, value) == value for key, value in _PLAIN_MODEL.items())
    if kind == "hmm":
        key = (kind, model["states"], model["mixtures"] if features["context"] == 1 else None)
    else:
        key = (kind, model.get("power"), features["context"])
    percent = _FIGURES[condition].get(key) if plain else None
    return None if percent is None else percent / 100
