"""The `phonotrace` command. Each command's module is imported only when it is used."""

import argparse
import gc
import os
import sys
from importlib import import_module
from pathlib import Path

from phonotrace.errors import InputError
from phonotrace.interrupts import exit_interrupted, on_interrupt
from phonotrace.resources import locate
from phonotrace.text import as_typed


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="phonotrace", description="Exemplar-based speech recognition."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, *, config: bool = False, rows: bool = False
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.set_defaults(module=module)
        if config:
            own.add_argument(
                "--configfile",
                nargs="+",
                default=[],
                metavar="FILE",
                help="unset: config.yaml here, or else the default experiments",
            )
            own.add_argument("-d", "--directory", help="the working directory")
        if rows:
            own.add_argument("--format", choices=("text", "csv", "json"), default="text")
        return own

    run = command(
        "run", "running", "run the experiments; other options go to snakemake", config=True
    )
    run.add_argument("-j", "--jobs", help="cores, or on a cluster jobs; unset: all the cores")
    run.add_argument(
        "--profile", action="append", default=[], help="`slurm`, or a Snakemake profile of your own"
    )
    check = command(
        "check", "check", "check a config and its corpora, without running it", config=True
    )
    check.add_argument(
        "--thorough", action="store_true", help="decode every recording, not a sample"
    )
    init = command("init", "init", "write a config for a corpus")
    init.add_argument("folder", help="the corpus's folder, or its table")
    init.add_argument("-o", "--output", default="config.yaml", help="the new file to write")
    command("status", "cache", "say what a run would redo, and why", config=True)
    clean = command(
        "clean", "cache", "delete cached jobs that no result or config uses", config=True
    )
    clean.add_argument("-n", "--dry-run", action="store_true", help="only list them")
    inspect = command("inspect", "inspect", "describe an experiment, a cached job or a store")
    inspect.add_argument("path")
    inspect.add_argument("array", nargs="?", help="one array of a store")
    inspect.add_argument("--utterance", metavar="ID", help="only this utterance's rows")
    inspect.add_argument(
        "--plot", dest="output", metavar="FILE", help="draw the array, in a new .png, .svg or .pdf"
    )
    export = command("export", "export", "write a model, with its front end, as one store")
    export.add_argument("experiment", help="results/NAME")
    export.add_argument("model", help="its name in the config")
    export.add_argument("output", help="a new folder, such as digits.zarr")
    export.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="choose among swept values",
    )
    export.add_argument("--fold", help="this fold's model; unset: one trained on all folds' tokens")
    recognize = command("recognize", "using", "recognise audio files", rows=True)
    recognize.add_argument("model")
    recognize.add_argument("files", nargs="+", help="recordings, or folders of them")
    recognize.add_argument(
        "--one-speaker", action="store_true", help="normalise and adapt over all the files"
    )
    explain = command(
        "explain", "using", "list the stored episodes that drove a decision", rows=True
    )
    explain.add_argument("model")
    explain.add_argument("file")
    explain.add_argument("--episodes", type=int, default=3, help="how many for each stretch")
    for using in (recognize, explain):
        using.add_argument("--channel", type=int, help="the channel to use, from 1")
    for opening in (export, recognize, explain):
        opening.add_argument(
            "--allow-import",
            action="store_true",
            help="import the module that a user's own model names, which runs its code",
        )
    align = command("align", "using", "align one recording with its transcript", rows=True)
    align.add_argument("audio")
    align.add_argument(
        "transcript",
        help="plain text, a TextGrid, ELAN, CHAT, SRT, WebVTT or FAVE file; or the words in quotes",
    )
    align.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="also write a new TextGrid, and beside it one that keeps the transcript's own tiers",
    )
    align.add_argument(
        "--tier",
        type=as_typed,
        action="append",
        metavar="NAME",
        help="a tier or speaker to align; repeat it for more. Unset: those that hold speech",
    )
    align.add_argument(
        "--channel",
        type=as_typed,
        action="append",
        default=[],
        metavar="[TIER=]N",
        help="the channel to use, from 1; repeat it for each tier. Unset: found from the audio",
    )
    align.add_argument("--encoding", help="the transcript's, if it is not UTF-8 or UTF-16")
    align.add_argument("--lexicon", metavar="FILE", help="extra pronunciations")
    align.add_argument("--no-stress", action="store_true", help="write AH for AH0 and AH1")
    align.add_argument("--model", help="a saved aligner")
    return parser


def main(arguments: list[str] | None = None) -> int:
    parser = build_parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.rest = rest
    try:
        # Every command's `output` is a new path. A link counts even if it leads nowhere.
        if getattr(options, "output", None) and os.path.lexists(Path(options.output)):
            raise InputError(f"{options.output} exists; choose another name, or delete it first")
        if hasattr(options, "directory"):
            options.configfile = [str(locate(each).absolute()) for each in options.configfile]
            if options.directory:
                if options.command == "run":
                    os.makedirs(options.directory, exist_ok=True)  # noqa: PTH103
                os.chdir(options.directory)
        return (
            getattr(import_module(f"phonotrace.commands.{options.module}"), options.command)(
                options
            )
            or 0
        )
    except BrokenPipeError:
        return 0
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def console() -> None:
    """`main` in a process of its own, which need not collect garbage while importing, nor after."""
    on_interrupt(exit_interrupted)
    gc.set_threshold(200_000)
    # Labels may be in any script, whatever the locale is.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = main()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            break
    os._exit(status)
