"""`phonotrace init`: a working config for whatever a folder holds."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from phonotrace.corpora.codes import (
    IDENTIFIER_WORDS,
    find_codes,
    follows,
    header_words,
    token_values,
)
from phonotrace.corpora.files import AUDIO, NO_COMPANION, walk
from phonotrace.corpora.formats import FORMATS
from phonotrace.corpora.formats.manifest import PATH_HEADERS
from phonotrace.corpora.formats.table import FRAME_ORDER
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import Listing, list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import header_key, is_numeric, read_table
from phonotrace.corpora.textgrid import parse_textgrid
from phonotrace.corpora.transcripts.reading import TIMED
from phonotrace.corpora.transcripts.speech import not_speech
from phonotrace.corpora.utterance import FAILED, Utterance
from phonotrace.errors import InputError, first_few
from phonotrace.plan.names import as_file_name
from phonotrace.text import ENCODING_MEND, read_bytes

_SAMPLED_FILES = 20_000
_SAMPLED = 5
_TABLES = (".csv", ".tsv", ".xlsx")
_LABELS = ("label", "word", "vowel", "class", "item", "stimulus", "target")
_SPEAKERS = ("speaker", "talker", "subject", "participant")
# Headers made only of these words describe the design or the place in a recording, not the sound.
_BOOKKEEPING = {
    "fold", "rep", "repetition", "take", "session", "block", "list", "order", "position", "group",
    "condition", "start", "end", "onset", "offset", "begin", "tmin", "tmax", "time", "frame",
    "channel", "year", "date", "file", "utterance", "word", "sentence", *_LABELS, *_SPEAKERS,
    *IDENTIFIER_WORDS,
}  # fmt: skip


def init(options: Namespace) -> None:
    source, output = Path(options.folder), Path(options.output)
    problems = []
    faults: list[str] = []
    for corpus in _candidates(source):
        traits = FORMATS[corpus["format"]]
        if traits.labels_folders and faults:
            raise InputError("\n".join(list(dict.fromkeys(faults))[:_SAMPLED]))
        try:
            corpus["path"] = os.path.relpath(corpus["path"])
            listing = list_corpus(CorpusSettings.parse(corpus))
            utterances = listing.utterances
        except InputError as error:
            utterances = [Utterance("").fail(str(error))]
            problems.append(str(error))
        # Text that cannot be read yet must not make the corpus pass for another format.
        if reason := next((each.reason for each in utterances if ENCODING_MEND in each.reason), ""):
            raise InputError(reason)
        if usable := [each for each in utterances if each.ok]:
            break
        # Nor may transcripts that need mending let their folders pass for labels.
        if traits.has_transcripts:
            faults += [e.reason for e in utterances if e.path and NO_COMPANION not in e.reason]
    else:
        raise InputError(
            "\n".join(
                [
                    (
                        f"{source}: no corpus was recognised here. Put recordings in a folder "
                        "for each label, or beside their transcripts, or list them in a table "
                        "with the columns path, speaker and label."
                    ),
                    *problems,
                ]
            )
        )
    experiment: dict[str, Any] = {"task": "align", "corpus": corpus}
    if traits.is_table:
        corpus["columns"] = _features(usable, corpus["columns"], source)
        experiment |= {
            "task": "words",
            "features": {"normalize": "global"},
            "models": {kind: {"kind": kind} for kind in ("minerva2", "knn", "svm")},
        }
    elif all(each.label for each in usable) and 2 * len({each.label for each in usable}) <= len(
        usable
    ):
        models = {
            "minerva2": {"kind": "minerva2"},
            # Few tokens give narrow Gaussians, which a higher floor widens.
            "hmm": {"kind": "hmm", "states": 6, "margins": True, "variance_floor": 0.3},
            "temporal": {"kind": "temporal"},
        }
        experiment |= {"task": "words", "features": {"normalize": "speaker"}, "models": models}
    elif not all(each.text or each.label for each in usable):
        experiment |= {
            "task": "phone_classes",
            "features": {"normalize": "speaker"},
            "models": {"htm": {"kind": "htm"}},
        }
    name = as_file_name(source.resolve().stem)[:60] or "corpus"
    output.write_text(
        yaml.safe_dump(
            {"experiments": {name: experiment}},
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
        ),
        "utf-8",
    )
    for note in _choices(listing):
        print(note)
    config = "" if output == Path("config.yaml") else f" --configfile {output}"
    print(
        f"Wrote {output}: `task: {experiment['task']}` on {len(usable)} utterances in the "
        f"`{corpus['format']}` format.\nNext: phonotrace check{config} && phonotrace run{config}"
    )


def _features(tokens: list[Utterance], numeric: list[str], source: Path) -> list[str]:
    """The numeric columns that seem to measure the sound. It says why it leaves out the others."""
    left_out = find_codes(tokens, numeric)
    for place, name in enumerate(numeric):
        words = header_words(name)
        values = token_values(tokens, place, len(numeric))
        if (words and words <= _BOOKKEEPING) or FRAME_ORDER.fullmatch(header_key(name)):
            left_out.setdefault(name, "is not named like a measurement")
        elif values is not None and len(set(values.values())) < 2:
            left_out.setdefault(name, "never varies")
        elif values and follows(list(values.values()), [tokens[i].speaker for i in values]):
            left_out.setdefault(name, "has one value for each speaker")
    for name, reason in left_out.items():
        print(f"The column '{name}' is not used as a feature: it {reason}.")
    if not (features := [name for name in numeric if name not in left_out]):
        raise InputError(f"{source}: no column holds measurements; add some, such as F1 and F2")
    return features


def _candidates(source: Path) -> Iterator[dict[str, Any]]:
    if source.is_file():
        yield from _tables(source)
        return
    paths = list(islice(walk(source), _SAMPLED_FILES))
    lowered = [path.lower() for path in paths]
    for name, traits in FORMATS.items():
        if traits.sign and any(re.search(traits.sign, path) for path in lowered):
            yield {"format": name, "path": source}
    for path in paths:
        if "/" not in path and path.lower().endswith(_TABLES):
            yield from _tables(source / path)
    timed = [path for path in paths if path.lower().endswith(TIMED)]
    grids = [path for path in timed if path.lower().endswith(".textgrid")]
    if len(timed) > len(grids) or any(_has_turns(source / grid) for grid in grids[:_SAMPLED]):
        yield {"format": "interviews", "path": source}
    if grids:
        yield {"format": "textgrid", "path": source}
    if any(path.endswith(AUDIO) for path in lowered):
        yield from ({"format": name, "path": source} for name in ("transcripts", "folders"))


def _has_turns(grid: Path) -> bool:
    """Whether a TextGrid has sentences on a tier of speech, and not just words and phones."""
    try:
        tiers = parse_textgrid(grid, read_bytes(grid))
    except InputError:
        return False  # listing the corpus says why
    others = not_speech(tiers)
    return any(
        " " in turn.label for tier in tiers if tier.name not in others for turn in tier.turns
    )


def _choices(listing: Listing) -> list[str]:
    """What a run will choose by itself. Channels are shown for the first few recordings."""
    inspection = Inspection([each for each in listing.utterances if each.tier], listing.root)
    inspection.read_headers()
    several = [path for path, each in inspection.recordings.items() if each.channels > 1]
    inspection.decode(several[:_SAMPLED])
    faults = list(dict.fromkeys(e.reason for e in listing.utterances if e.status == FAILED))
    notes = listing.notes + inspection.notes_on_turns()
    if faults:
        notes.append(f"To mend before a run: {first_few(faults, 3)}")
    return notes


def _tables(path: Path) -> Iterator[dict[str, Any]]:
    for speaker in _SPEAKERS:
        try:
            table = read_table(path, [speaker], PATH_HEADERS)
        except InputError:
            continue
        label = next((name for name in _LABELS if name in table.names), "label")
        named = {
            key: table.names[name]
            for key, name in (("label", label), ("speaker", speaker))
            if name != key
        }
        if "path" in table.names:
            yield {"format": "manifest", "path": path} | named
        else:
            numeric = [
                key
                for key in table.names
                if key not in (label, speaker)
                and key not in ("utterance", "split")
                and is_numeric(row.cells[key] for row in table.rows)
            ]
            yield (
                {"format": "table", "path": path}
                | named
                | {"columns": [table.names[key] for key in numeric]}
            )
        return
    yield {"format": "manifest", "path": path}
