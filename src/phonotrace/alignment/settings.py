"""The config's `aligner` and `decoder`."""

from dataclasses import dataclass
from typing import Literal

from phonotrace.settings import Auto, Count, Positive, Settings, setting


@dataclass(kw_only=True, eq=False)
class AlignerSettings(Settings):
    method: Literal["pretrained", "refined", "retrained", "flat"] | Auto = setting(
        "auto", "How much is trained on the corpus; see [alignment](alignment.md#methods)."
    )
    model: str | None = setting(None, "A saved aligner to use as it is.")
    unknown: Literal["guess", "catch_all", "stop"] = setting(
        "guess", "For a word with no pronunciation. `guess` falls back on `catch_all`."
    )
    stress: bool = setting(
        True, "`task: align` writes English vowels with stress, as `AH0`. Other tasks never do."
    )


@dataclass(kw_only=True, eq=False)
class DecoderSettings(Settings):
    grammar: Literal["bigram", "loop"] = setting(
        "bigram", "A bigram of the training text, or any word after any other."
    )
    units: Literal["words", "phones"] = setting("words", "What is recognised and scored.")
    weight: Positive | Auto = setting(
        "auto", "The grammar's weight against the frame scores. `auto` is tuned on training data."
    )
    penalty: float | Auto = setting(
        "auto", "The cost of each word, on the grammar's scale. `auto` is tuned likewise."
    )
    beam: Positive = setting(30.0, "Paths this far behind, on the grammar's scale, are dropped.")
    context_tokens: Count = setting(10, "A phone's context gets its own state when this frequent.")
