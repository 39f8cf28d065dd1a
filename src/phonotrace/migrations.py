"""Models stored in an earlier format, restated in today's terms. They decide as they did."""

from dataclasses import replace
from typing import Any

import numpy as np

from phonotrace.features.speakers import ListKind, SpeakerPrior
from phonotrace.models.calibration import Calibration
from phonotrace.phones import without_stress

# Format 1 put a fixed factor on each model's log scores, and had no test for unknown sounds.
_TEMPERATURES = {"WordHMM": 0.05, "HTM": 0.25, "Minerva2": 1.0, "KNN": 1.0, "GMM": 1.0, "SVM": 1.0}


def class_name(version: int, stored: str) -> str:
    """The current name of a stored object's class."""
    return "FeatureTransform" if version == 1 and stored == "Lens" else stored


def upgraded(version: int, kind: str, parts: dict[str, Any]) -> dict[str, Any]:
    """The `parts` of a stored object of the class `kind`, as the current format has them."""
    return _from_format_1(kind, dict(parts)) if version == 1 else parts


def _from_format_1(kind: str, parts: dict[str, Any]) -> dict[str, Any]:
    if "lens_" in parts:
        parts["transform_"] = parts.pop("lens_")
    if kind == "View":
        parts |= {"padding": "keep", "level": False}
        if parts["normalize"] == "speaker":
            parts |= {"heaviest_": 1e18, "priors_": [_fixed_prior(len(parts["mean_"]))]}
    elif kind == "Aligner":
        parts |= {"denoise": False}
    elif kind == "Lexicon":
        parts |= {"stress": None}
    elif kind == "BoundaryModel":
        aliases = _stressless_aliases({phone: row for row, phone in enumerate(parts["phones"])})
        parts["phones"] = [*parts["phones"], *aliases]
        parts["means"] = np.concatenate([parts["means"], parts["means"][list(aliases.values())]])
    elif kind == "PhoneModel":
        numbers = parts["context"].numbers
        parts["context"] = replace(parts["context"], numbers=_stressless_aliases(numbers) | numbers)
    elif kind == "Adapter":
        parts |= {
            "prior_frames": 500.0,
            "partitions": 8,
            "passes": (False, False),
            "least_words": 0,
        }
    elif temperature := parts.pop("temperature_", _TEMPERATURES.get(kind)):
        parts |= {"calibration_": Calibration(temperature, 0.0), "verifier_": None}
    return parts


def _stressless_aliases(numbers: dict[str, int]) -> dict[str, int]:
    """Format 1 modelled `AH0` and `AH1` apart if a user's lexicon had them, and might lack `AH`."""
    aliases = {" ".join(map(without_stress, key.split(" "))): row for key, row in numbers.items()}
    return {key: row for key, row in aliases.items() if key not in numbers}


def _fixed_prior(width: int) -> SpeakerPrior:
    """Format 1 added 100 frames of the training statistics to a list, and then trusted it fully."""
    size = 2 * width
    return SpeakerPrior(
        columns=np.arange(width),
        prior_frames=100.0,
        speaker_covariance=np.eye(size),
        kinds=[ListKind(1, 0.0, np.zeros(size), np.zeros((size, size)), narrow=False)],
        word_directions=np.zeros((size, 0)),
        token_scale=0.0,
        variety_deviation=1.0,
    )
