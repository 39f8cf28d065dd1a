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
        _load(options).recognize(*files, one_speaker=options.one_speaker, channel=options.channel),
        options.format,
    )


def explain(options: Namespace) -> None:
    print_rows(
        _load(options).explain(
            options.file, episodes=max(options.episodes, 1), channel=options.channel
        ),
        options.format,
    )


def align(options: Namespace) -> None:
    from phonotrace import aligning
    from phonotrace.alignment.words import GUESSED_LEXICON

    output = Path(options.output) if options.output else None
    second = output and output.with_name(f"{output.stem}.all_tiers{output.suffix}")
    guesses = output and output.with_name(f"{output.stem}.{GUESSED_LEXICON}")
    for path in (second, guesses):
        if path and os.path.lexists(path):
            raise InputError(f"{path} exists; choose another name, or delete it first")
    aligned = aligning.align(
        options.audio,
        options.transcript,
        tiers=options.tier,
        channel=_channels(options.channel),
        lexicon=options.lexicon,
        model=options.model,
        stress=not options.no_stress,
        encoding=options.encoding,
    )
    if output:
        aligned.write_textgrid(output)
    if second and aligned.has_other_tiers:
        aligned.write_textgrid(second, all_tiers=True)
        aligned.notes.append(f"{output} has the words and phones, and {second} has every tier.")
    if guesses and aligned.guesses:
        guesses.write_text(aligned.guesses, encoding="utf-8")
        aligned.notes.append(f"{guesses} has the words that are in no lexicon, for you to correct.")
    for note in aligned.notes:
        print(f"note: {note}", file=sys.stderr)
    print_rows(aligned.rows(), options.format)


def _channels(arguments: list[str]) -> int | dict[str, int] | None:
    """From `--channel 2`, or from `--channel Lee=1 --channel Kim=2`."""
    channels = {}
    for argument in arguments:
        tier, _, number = argument.rpartition("=")
        if not number.strip().isdecimal() or (not tier and len(arguments) > 1):
            raise InputError(
                f"--channel {argument}: give one number, or `--channel TIER=NUMBER` for each tier"
            )
        channels[tier] = int(number)
    return channels.get("", channels or None)


def _load(options: Namespace) -> Recognizer:
    path = options.model
    recognizer = persistence.load(path, allow_import=options.allow_import)
    if not isinstance(recognizer, Recognizer):
        raise InputError(f"{path}: this model has no front end; write one with `phonotrace export`")
    return recognizer
