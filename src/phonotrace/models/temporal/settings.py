"""The temporal model's settings, which planning reads without importing anything numerical."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from phonotrace.settings import Auto, Positive, Seed, Settings, Share, setting


@dataclass(kw_only=True, eq=False)
class TemporalSettings(Settings):
    """The settings of `TemporalEcho`, as a config gives them."""

    positions: Annotated[int, Ge(1), Le(200)] | Auto = setting(
        "auto", "Positions per word. `auto`: one for each three frames of it, and at most 16."
    )
    margins: bool = setting(True, "Allow silence or noise before and after the word.")
    project: bool = setting(True, "Compare frames with their context, in a discriminant space.")
    neighbours: Annotated[int, Ge(0), Le(200)] = setting(
        10, "Each trace is averaged with this many of its nearest neighbours."
    )
    adapt: bool | Auto = setting(
        "auto",
        "Adapt to each speaker from their unlabelled echoes. `auto`: with `normalize: speaker`.",
    )
    sharpness: Positive = setting(1.0, "The s of the activation exp(−s·d²).")
    prune: bool = setting(True, "Skip the words that a sample of the memory rules out.")
    reject: Share = setting(0.0, "Give no answer below this confidence.")
    seed: Seed = setting(0, "Seeds the tokens that calibrate the confidences.")
