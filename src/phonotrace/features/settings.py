"""What the front end computes, and how a model views it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from phonotrace.settings import Auto, Settings, setting


@dataclass(kw_only=True, eq=False)
class FrontEndSettings(Settings):
    kind: Literal["mfcc", "plp", "log_mel", "log_spectrum"] = setting("mfcc", "The representation.")
    sample_rate: Annotated[int, Ge(4000), Le(192_000)] | None = setting(
        None, "Hz. Unset: the lowest rate among the recordings, and at most 16,000."
    )
    window: Annotated[float, Ge(0.002), Le(0.2)] = setting(0.025, "Frame length in seconds.")
    hop: Annotated[float, Ge(0.001), Le(0.1)] = setting(0.01, "Frame step in seconds.")
    filters: Annotated[int, Ge(4), Le(128)] = setting(26, "Mel filters.")
    cepstra: Annotated[int, Ge(2), Le(128)] = setting(13, "Cepstra for `mfcc` and `plp`, with c0.")
    deltas: Annotated[int, Ge(0), Le(2)] = setting(2, "Orders of time derivative appended.")
    denoise: bool = setting(False, "Subtract each recording's steady noise spectrum.")

    def __post_init__(self) -> None:
        if self.kind in ("mfcc", "plp") and self.cepstra > self.filters:
            raise ValueError("`cepstra` cannot exceed `filters`")


@dataclass(kw_only=True, eq=False)
class ViewSettings(Settings):
    normalize: Literal["none", "global", "utterance", "speaker"] = setting(
        "none", "Whose mean and variance are removed; see [features](features.md#normalisation)."
    )
    padding: Literal["trim", "ignore", "keep"] | Auto = setting(
        "auto",
        "Silence or steady noise at a token's ends is cut off, left out of the normalisation's "
        "statistics, or kept; see [features](features.md#padding-and-level).",
    )
    level: bool | Auto = setting("auto", "Remove each token's gain, so that all are equally loud.")
    context: Annotated[int, Ge(1), Le(50)] = setting(1, "Consecutive frames stacked into one.")
    position: bool = setting(False, "Append each frame's relative position in its token.")
    streams: Annotated[tuple[Literal["audio", "articulators"], ...], MinLen(1)] = setting(
        ("audio",), "The streams that the model is given."
    )

    @property
    def conditions(self) -> bool:
        """Whether a token's padding or gain is removed. The config settles what `auto` means."""
        return self.padding in ("trim", "ignore") or self.level is True
