"""The word HMM's settings, which planning reads without importing anything numerical."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Le

from phonotrace.settings import Auto, Count, Seed, Settings, setting


@dataclass(kw_only=True, eq=False)
class HMMSettings(Settings):
    """The settings of `WordHMM`, as a config gives them."""

    states: Annotated[int, Ge(1), Le(200)] | Auto = setting(
        3, "Emitting states per word. `auto` tries 3, 6 and 8 on held-out training data."
    )
    mixtures: Annotated[int, Ge(1), Le(4096)] | Auto = setting(
        4, "Gaussians per state, fewer where it has too few frames. `auto` tries 1 to 32."
    )
    iterations: Count = setting(5, "EM iterations after each round of splitting.")
    variance_floor: Annotated[float, Gt(0), Le(1)] = setting(
        0.01, "The least variance, as a share of each feature's overall variance."
    )
    frames_per_gaussian: Count = setting(
        5, "A state gets no more Gaussians than its frames / this."
    )
    project: bool = setting(
        False, "Model frames with their context, in the temporal model's discriminant space."
    )
    margins: bool = setting(False, "Allow silence or noise before and after the word.")
    adapt: bool = setting(False, "Adapt to each speaker from their unlabelled audio.")
    seed: Seed = setting(0, "Seeds the directions of splitting.")
