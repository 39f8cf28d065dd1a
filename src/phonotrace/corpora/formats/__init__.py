"""The formats that a config can name. Each has a module of its name here, with a `read`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """The traits of a corpus format.

    Attributes
    ----------
    sign : str
        A pattern for a lower-case path that only this format has, by which `init` knows it.
    keys : tuple of str
        The keys of `corpus` that it takes, of those that not every format does.
    licensed : bool
        Whether its audio stays out of reports by default.
    downloads : bool
        Whether its module has a `download`, so that it needs no `path`.
    is_table : bool
        Whether it holds ready features, and no audio.
    has_transcripts : bool
        Whether each recording has a transcript beside it.
    labels_intervals : bool
        Whether an interval's text is its label even if it is a phrase. Unless `tiers` are named,
        a recording that has words or phones is then one utterance.
    labels_folders : bool
        Whether a folder's name is a label. Almost any recordings can be read that way.
    is_papers : bool
        Whether it is the corpus of Moore & Maier (2007).
    """

    sign: str = ""
    keys: tuple[str, ...] = ()
    licensed: bool = False
    downloads: bool = False
    is_table: bool = False
    has_transcripts: bool = False
    labels_intervals: bool = False
    labels_folders: bool = False
    is_papers: bool = False


# `init` tries the signs in this order.
FORMATS = {
    "manifest": Format(keys=("label", "speaker")),
    "folders": Format(labels_folders=True),
    "table": Format(keys=("label", "speaker", "rows", "measured"), is_table=True),
    "textgrid": Format(keys=("tiers",), has_transcripts=True, labels_intervals=True),
    "transcripts": Format(keys=("tiers",), has_transcripts=True),
    "interviews": Format(keys=("tiers",), has_transcripts=True),
    "kaldi": Format(r"^wav\.scp$"),
    "sphinx": Format(r"\.fileids$"),
    "librispeech": Format(r"\.trans\.txt$"),
    "arctic": Format(r"etc/txt\.done\.data$"),
    "timit": Format(r"\.phn$", keys=("phones",), licensed=True),
    "xrmb": Format(r"\.txy$", licensed=True),
    "mocha": Format(r"_\d+\.ema$", licensed=True),
    "speech_commands": Format(r"_nohash_\d+\."),
    "ti46": Format(r"\b\w\w[fm][1-8]s[e1-8]t\d\.", licensed=True, is_papers=True),
    "fsdd": Format(r"(^|/)\d_[a-z]+_\d+\.wav$", downloads=True),
}
