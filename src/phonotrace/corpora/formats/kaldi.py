"""A Kaldi data directory. Commands in `wav.scp` are read for their file, and never run."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.text import read_lines

# Each tool's options that only change the container, with the number of values they take.
_HARMLESS = {
    "sph2pipe": {"-f": 1, "-p": 0, "-c": 1},
    "flac": dict.fromkeys(
        ("-c", "-d", "-s", "-cd", "-dc", "-cds", "-dcs", "--silent", "--decode", "--stdout"), 0
    ),
    "sox": {"-t": 1, "-r": 1, "-b": 1, "-e": 1, "-c": 1, "-": 0, "-q": 0},
    "cat": {},
}


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    recordings = _keyed(source / "wav.scp", settings.encoding)
    texts, speakers, sexes, segments = (
        _keyed(source / name, settings.encoding) if (source / name).exists() else {}
        for name in ("text", "utt2spk", "spk2gender", "segments")
    )
    for name in {**(segments or recordings), **texts}:
        utterance = Utterance(name, speaker=speakers.get(name, ""), text=texts.get(name, ""))
        utterance.label = utterance.text if len(utterance.text.split()) == 1 else ""
        if utterance.speaker in sexes:
            utterance.columns["sex"] = sexes[utterance.speaker]
        with utterance.recording_failure():
            recording = _segment(utterance, segments, source) if segments else name
            if recording not in recordings:
                raise InputError(f"{source / 'wav.scp'}: there is no line for {recording}")
            path, channel = _audio_file(recordings[recording], f"{source / 'wav.scp'}: {recording}")
            # A command that picks a channel leaves its segments only that one.
            utterance.channel = channel or utterance.channel
            utterance.path = _located(path, source)
            for file, table in (("text", texts), ("utt2spk", speakers or {name: ""})):
                if name not in table:
                    raise InputError(f"{source / file}: there is no line for {name}")
        yield utterance


def _keyed(path: Path, encoding: str | None) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, line in read_lines(path, encoding):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            raise InputError(f"{path}, line {number}: {key} is listed twice; remove one")
        table[key] = "".join(rest)
    return table


def _segment(utterance: Utterance, segments: dict[str, str], source: Path) -> str:
    number = r"(\d+\.?\d*(?:e[-+]?\d)?)"
    match = re.fullmatch(
        rf"(\S+)\s+{number}\s+(?:{number}|-1(?:\.0*)?)(?:\s+(\d{{1,4}}))?",
        segments.get(utterance.id, ""),
    )
    if not match or (match[3] and float(match[3]) <= float(match[2])):
        raise InputError(
            f"{source / 'segments'}: {utterance.id} needs a recording, a start, a later end or -1, "
            "and at most a channel's number besides"
        )
    utterance.start, utterance.end = float(match[2]), float(match[3]) if match[3] else None
    if match[4]:
        utterance.channel = int(match[4]) + 1  # Kaldi counts from 0
    return match[1]


def _audio_file(entry: str, where: str) -> tuple[str, int | None]:
    if not entry.endswith("|"):
        return entry, None
    refusal = InputError(
        f"{where} is a command, and commands are never run; write its output to a file and list "
        "that"
    )
    try:
        tool, *words = shlex.split(entry[:-1])
    except ValueError:
        raise refusal from None
    tool = posixpath.basename(tool)
    if tool not in _HARMLESS or re.search(r"[|;&<>`$]", entry[:-1]):
        raise refusal
    files, channel = [], None
    while words:
        word = words.pop(0)
        if (tool, word) in (("sph2pipe", "-c"), ("sox", "remix")) and words and words[0].isdigit():
            channel = int(words.pop(0))
        elif word in _HARMLESS[tool]:
            del words[: _HARMLESS[tool][word]]
        else:
            files.append(word)
    if len(files) != 1 or files[0].startswith("-"):
        raise refusal
    return files[0], channel


def _located(path: str, source: Path) -> str:
    """Kaldi's relative paths start at the recipe's folder, which is above the data directory."""
    for up in ("", "..", "../..", "../../.."):
        if (source / up / path).is_file():
            return posixpath.join(up, path)
    return str(Path(path).absolute())
