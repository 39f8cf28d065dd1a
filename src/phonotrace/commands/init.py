"""`phonotrace init`: a working config for whatever a folder holds."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from phonotrace.corpora.files import AUDIO, walk
from phonotrace.corpora.formats.manifest import PATH_HEADERS
from phonotrace.corpora.listing import list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import read_table
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.errors import InputError

_SAMPLED_FILES = 20_000
_TABLES = (".csv", ".tsv", ".xlsx")
# In order: each format, with a path that only it has.
_SIGNS = {
    "kaldi": r"^wav\.scp$",
    "sphinx": r"\.fileids$",
    "librispeech": r"\.trans\.txt$",
    "arctic": r"etc/txt\.done\.data$",
    "timit": r"\.phn$",
    "xrmb": r"\.txy$",
    "mocha": r"_\d+\.ema$",
    "speech_commands": r"_nohash_\d+\.",
    "ti46": r"\b\w\w[fm][1-8]s[e1-8]t\d\.",
    "fsdd": r"(^|/)\d_[a-z]+_\d+\.wav$",
}
_LABELS = ("label", "word", "vowel", "class", "item", "stimulus", "target")
_SPEAKERS = ("speaker", "talker", "subject", "participant")


def init(options: Namespace) -> None:
    source, output = Path(options.folder), Path(options.output)
    if output.exists():
        raise InputError(f"{output} exists; choose another name with -o")
    problems = []
    for corpus in _candidates(source):
        try:
            corpus["path"] = os.path.relpath(corpus["path"])
            usable = [
                each for each in list_corpus(CorpusSettings.parse(corpus)).utterances if each.ok
            ]
        except InputError as error:
            problems.append(str(error))
            continue
        if usable:
            break
    else:
        raise InputError(
            "\n".join(
                [
                    (
                        f"{source}: no corpus was recognised here. Put recordings in a folder "
                        "for each label, or beside .txt transcripts, or list them in a table "
                        "with the columns path, speaker and label."
                    ),
                    *problems,
                ]
            )
        )
    experiment: dict[str, Any] = {"task": "align", "corpus": corpus}
    if corpus["format"] == "table":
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
            "hmm": {"kind": "hmm", "states": 6},
            "temporal": {"kind": "temporal"},
        }
        experiment |= {"task": "words", "features": {"normalize": "speaker"}, "models": models}
    elif not all(each.text or each.label for each in usable):
        experiment |= {
            "task": "phone_classes",
            "features": {"normalize": "speaker"},
            "models": {"htm": {"kind": "htm"}},
        }
    name = re.sub(r"\W+", "_", source.resolve().stem).strip("_")[:60] or "corpus"
    output.write_text(
        yaml.safe_dump(
            {"experiments": {name: experiment}},
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
        ),
        "utf-8",
    )
    config = "" if output == Path("config.yaml") else f" --configfile {output}"
    print(
        f"Wrote {output}: `task: {experiment['task']}` on {len(usable)} utterances in the "
        f"`{corpus['format']}` format.\nNext: phonotrace check{config} && phonotrace run{config}"
    )


def _candidates(source: Path) -> Iterator[dict[str, Any]]:
    if source.is_file():
        yield from _tables(source)
        return
    paths = list(islice(walk(source), _SAMPLED_FILES))
    lowered = [path.lower() for path in paths]
    for name, sign in _SIGNS.items():
        if any(re.search(sign, path) for path in lowered):
            yield {"format": name, "path": source}
    for path in paths:
        if "/" not in path and path.lower().endswith(_TABLES):
            yield from _tables(source / path)
    if grid := next((path for path in paths if path.lower().endswith(".textgrid")), ""):
        yield {"format": "textgrid", "path": source}
        yield {
            "format": "textgrid",
            "path": source,
            "tiers": [name for name, spans in read_textgrid(source / grid).items() if spans],
        }
    if any(path.endswith(AUDIO) for path in lowered):
        yield from ({"format": name, "path": source} for name in ("transcripts", "folders"))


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
                and all(re.fullmatch(r"[-+\d.,eE]*|NA", row.cells[key]) for row in table.rows)
            ]
            yield (
                {"format": "table", "path": path}
                | named
                | {"columns": [table.names[key] for key in numeric]}
            )
        return
    yield {"format": "manifest", "path": path}
