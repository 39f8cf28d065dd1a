"""Exemplar-based speech recognition."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that planning a run and `--help` import nothing numerical.
_EXPORTS = {
    "Aligner": "alignment.aligner",
    "FrontEnd": "features.frontend",
    "HTM": "models.htm.model",
    "Hintzman": "models.episodic.hintzman",
    "InputError": "errors",
    "Minerva2": "models.episodic.minerva2",
    "Recognizer": "recognizer",
    "TemporalEcho": "models.temporal.model",
    "WordHMM": "models.hmm.word",
    "align": "aligning",
    "load": "persistence",
    "open_experiment": "experiment",
    "save": "persistence",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
