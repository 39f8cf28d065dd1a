"""MINERVA2's settings, which planning reads without importing anything numerical."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from phonotrace.settings import Auto, NotNegative, Positive, Seed, Settings, Share, setting


@dataclass(kw_only=True, eq=False)
class Minerva2Settings(Settings):
    """The settings of `Minerva2`, as a config gives them."""

    power: Positive | Auto = setting(
        29.0, "The exponent p of equation 2.3. `auto` chooses it on held-out training data."
    )
    similarity: Literal["euclidean", "weighted", "mahalanobis", "cosine"] = setting(
        "euclidean", "The distance in equation 2.1."
    )
    feature_weights: tuple[NotNegative, ...] | None = setting(
        None, "For `weighted`: a factor on each squared difference. Unset: 1 / its variance."
    )
    balance: bool = setting(False, "Give every class the same total trace weight.")
    echoes: Annotated[int, Ge(0), Le(100)] = setting(
        0, "Echoes of echoes: times that the echo's content replaces the probe."
    )
    forgetting: Share = setting(0.0, "The chance that each trace is lost.")
    seed: Seed = setting(0, "Seeds forgetting, and the probes that `auto` samples.")

    def __post_init__(self) -> None:
        if self.feature_weights is not None and self.similarity != "weighted":
            raise ValueError("`feature_weights` needs `similarity: weighted`")


@dataclass(kw_only=True, eq=False)
class EchoSettings(Minerva2Settings):
    """MINERVA2 in an experiment, where it can draw on the corpus's columns."""

    weights: str | None = setting(None, "A column of numbers that multiply each token's traces.")
    echo_of: tuple[str, ...] = setting((), "Further columns to echo, such as `speaker`.")
    frame_table: bool = setting(False, "Also write `echo_frames.csv`, with a row a frame.")
