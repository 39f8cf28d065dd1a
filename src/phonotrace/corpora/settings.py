"""The config's `corpus` and `split`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from phonotrace.corpora.formats import FORMATS, Format
from phonotrace.settings import Count, NotNegative, Positive, Settings, changed, required, setting

Selection = dict[str, tuple[str, ...]]
SENSOR_KEYS = ("sensors", "sensor_gap", "sensor_cutoff")
_AUDIO_ONLY = ("channel", "pattern", "annotations", "corrections", *SENSOR_KEYS)


@dataclass(kw_only=True, eq=False)
class CorpusSettings(Settings):
    format: Literal[*FORMATS] = required("The layout; see [corpora](corpora.md).")  # type: ignore[valid-type]
    path: str | None = setting(
        None, "A file or folder, relative to the working directory. Only `fsdd` can do without."
    )
    name: str | None = setting(None, "What outputs call the corpus. Unset: its file's name.")
    include: Selection | None = setting(None, "`{COLUMN: [values]}`: keep only these.")
    exclude: Selection | None = setting(None, "`{COLUMN: [values]}`: leave these out.")
    on_error: Literal["stop", "skip"] = setting(
        "stop", "`skip` carries on past unreadable inputs, and records each in `utterances.csv`."
    )
    channel: Count | dict[str, Count] | None = setting(
        None,
        "The channel to use where channels differ, from 1, or `{TIER: CHANNEL}` by tier or "
        "speaker. Unset: a tier's is found from the audio.",
    )
    label: str = setting("label", "`manifest`, `table`: the column of labels.")
    speaker: str = setting("speaker", "`manifest`, `table`: the column of speakers.")
    columns: tuple[str, ...] | None = setting(None, "`table`: the columns of features.")
    rows: Literal["tokens", "frames"] | None = setting(
        None, "`table`: what a row is. Unset: frames where `utterance` plainly repeats for that."
    )
    measured: tuple[str, ...] = setting(
        (), "`table`: features that are measurements, though they look like codes or row numbers."
    )
    encoding: str | None = setting(
        None, "The encoding of any text file that is not UTF-8 or UTF-16, such as `cp1251`."
    )
    distinct: tuple[str, ...] = setting(
        (), "Speakers or other values that are meant to differ from one that is spelt almost alike."
    )
    speaker_prefix: str = setting(
        "", "Put before each speaker's name, to tell them from another corpus's `1` or `s1`."
    )
    pattern: str | None = setting(
        None, "Columns to read from file names, such as `{speaker}_{condition}_{take}`."
    )
    tiers: tuple[str, ...] | None = setting(
        None,
        "`interviews`, `textgrid`, `transcripts`: the tiers or speakers whose turns are "
        "utterances. Unset: those that hold speech.",
    )
    annotations: str | None = setting(
        None, "Reference times: an MLF, or a folder of TextGrid or `.lab` files named as the audio."
    )
    corrections: str | None = setting(
        None, "A folder of corrected TextGrids, which the aligner keeps and learns from."
    )
    phones: int = setting(61, "`timit`: the phone set: 61, 48 or 39.")
    sensors: tuple[str, ...] | None = setting(None, "The articulator channels to keep. Unset: all.")
    sensor_gap: NotNegative = setting(0.05, "The longest articulator gap to bridge, in seconds.")
    sensor_cutoff: Positive = setting(20.0, "The articulators' low-pass cutoff in Hz.")
    synthetic: bool = setting(False, "Mark every output as coming from synthetic data.")
    licensed: bool | None = setting(
        None, "Keep audio out of reports. Unset: true for `ti46`, `timit`, `mocha` and `xrmb`."
    )

    @property
    def traits(self) -> Format:
        """What the corpus's format declares."""
        return FORMATS[self.format]

    def __post_init__(self) -> None:
        if self.path is None and not self.traits.downloads:
            raise ValueError("`path` is required")
        if self.phones not in (61, 48, 39):
            raise ValueError("`phones` should be 61, 48 or 39")
        if self.traits.is_table != bool(self.columns):
            raise ValueError("`format: table` needs `columns`, and no other format takes them")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(
                f"`encoding` '{self.encoding}' is unknown; use a name such as cp1250 or shift_jis"
            ) from None
        for key in changed(self):
            formats = sorted(name for name, each in FORMATS.items() if key in each.keys)
            if formats and self.format not in formats:
                raise ValueError(f"`{key}` is for `format: {' or '.join(formats)}`; remove it")
            if self.traits.is_table and key in _AUDIO_ONLY:
                raise ValueError(f"`{key}` is for recordings, not a table of features; remove it")


@dataclass(kw_only=True, eq=False)
class TrainSettings(Settings):
    include: Selection | None = setting(None, "`{COLUMN: [values]}`: train only on these.")
    per_label: Count | Literal["all"] = setting(
        "all", "Training tokens a label, drawn with the seed and evenly over speakers."
    )


@dataclass(kw_only=True, eq=False)
class SplitSettings(Settings):
    given: bool = setting(False, "Use the corpus's own sets. `split: given` is short for this.")
    hold_out: str | None = setting(
        None, "With `given` or `test`: test each value of this column without its training tokens."
    )
    by: str | None = setting(
        None, "Test all tokens, holding out each value of this column in turn."
    )
    folds: Annotated[int, Ge(2), Le(200)] | None = setting(
        None, "Deal the values of `by`, or else the utterances, into this many folds."
    )
    test: Selection | None = setting(None, "`{COLUMN: [values]}`: test these, train on the rest.")
    test_tokens: Count | None = setting(None, "Test only this many, drawn evenly over labels.")
    train: TrainSettings | None = setting(None, "Thins the training side only.")

    def __post_init__(self) -> None:
        if self.given + bool(self.by or self.folds) + bool(self.test) > 1:
            raise ValueError("choose one of `given`, `by` and `test`")
        if self.hold_out and not (self.given or self.test):
            raise ValueError("`hold_out` needs `given: true` or `test`; otherwise use `by`")
