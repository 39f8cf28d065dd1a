"""`recognize`, `explain` and `align`: models outside an experiment."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from phonotrace import persistence
from phonotrace.commands.output import print_rows
from phonotrace.corpora.files import Tree
from phonotrace.errors import InputError
from phonotrace.recognizer import Recognizer
from phonotrace.text import read_text


def recognize(options: Namespace) -> None:
    files = []
    for name in options.files:
        own = (
            [str(Path(name, each.path)) for each in Tree(Path(name)).recordings() if each.ok]
            if Path(name).is_dir()
            else [name]
        )
        if not own:
            raise InputError(f"{name}: there are no recordings in this folder")
        files += own
    print_rows(
        _load(options.model).recognize(
            *files, one_speaker=options.one_speaker, channel=options.channel
        ),
        options.format,
    )


def explain(options: Namespace) -> None:
    print_rows(
        _load(options.model).explain(
            options.file, episodes=max(options.episodes, 1), channel=options.channel
        ),
        options.format,
    )


def align(options: Namespace) -> None:
    from phonotrace.alignment.aligner import Aligner
    from phonotrace.alignment.lexicon import Lexicon
    from phonotrace.alignment.words import note_on_unknown
    from phonotrace.corpora.audio import describe
    from phonotrace.corpora.textgrid import write_textgrid

    # Path.is_file raises on text that is too long to be a name.
    exists = os.path.isfile(options.transcript)  # noqa: PTH113
    is_file = exists or options.transcript.lower().endswith((".txt", ".lab"))
    text = read_text(options.transcript) if is_file else options.transcript
    lexicon = Lexicon.read(Path(options.lexicon)) if options.lexicon else Lexicon()
    aligner = Aligner.load(options.model, lexicon) if options.model else Aligner(lexicon=lexicon)
    for note in note_on_unknown([text], aligner.lexicon, "guess"):
        print(f"note: {note}", file=sys.stderr)
    found = aligner.align_file(options.audio, text, channel=options.channel)
    if found.flag:
        print(f"note: {found.flag}", file=sys.stderr)
    if options.output:
        write_textgrid(
            Path(options.output),
            {"words": found.words, "phones": found.phones},
            describe(options.audio).duration,
        )
    rows = [
        {"tier": f"{unit}s", "label": row.pop(unit)} | row
        for unit in ("word", "phone")
        for row in found.rows(unit)
    ]
    print_rows(rows, options.format)


def _load(path: str) -> Recognizer:
    recognizer = persistence.load(path)
    if not isinstance(recognizer, Recognizer):
        raise InputError(f"{path}: this model has no front end; write one with `phonotrace export`")
    return recognizer
