"""The baselines' settings, which planning reads without importing anything numerical."""

from dataclasses import dataclass
from typing import Literal

from phonotrace.settings import Auto, Count, Positive, Seed, Settings, setting


@dataclass(kw_only=True, eq=False)
class SVMSettings(Settings):
    """The settings of `SVM`, as a config gives them."""

    C: Positive = setting(10.0, "The cost of a margin violation.")
    gamma: Positive | Literal["scale"] = setting("scale", "The radial kernel's coefficient.")


@dataclass(kw_only=True, eq=False)
class KNNSettings(Settings):
    """The settings of `KNN`, as a config gives them."""

    k: Count = setting(7, "Neighbours that vote.")


@dataclass(kw_only=True, eq=False)
class GMMSettings(Settings):
    """The settings of `GMM`, as a config gives them."""

    mixtures: Count | Auto = setting(
        "auto", "Gaussians per class. `auto`: one for each 200 frames, and at most 16."
    )
    covariance: Literal["diag", "full"] | Auto = setting(
        "auto", "`auto`: full for up to 10 features, and otherwise diagonal."
    )
    seed: Seed = setting(0, "Seeds the k-means start.")
