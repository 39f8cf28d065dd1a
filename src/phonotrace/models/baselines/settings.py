from dataclasses import dataclass
from typing import Literal

from phonotrace.settings import Auto, Count, Positive, Seed, Settings, setting


@dataclass(kw_only=True, eq=False)
class SVMSettings(Settings):
    C: Positive = setting(10.0, "The cost of a margin violation.")
    gamma: Positive | Literal["scale"] = setting("scale", "The radial kernel's coefficient.")


@dataclass(kw_only=True, eq=False)
class KNNSettings(Settings):
    k: Count = setting(7, "Neighbours that vote.")


@dataclass(kw_only=True, eq=False)
class GMMSettings(Settings):
    mixtures: Count | Auto = setting(
        "auto", "Gaussians a class. `auto`: one for each 200 frames, and at most 16."
    )
    covariance: Literal["diag", "full"] | Auto = setting(
        "auto", "`auto`: full for up to 10 features, and otherwise diagonal."
    )
    seed: Seed = setting(0, "Seeds the k-means start.")
