"""Recordings beside TextGrids. Each labelled interval of the chosen tiers is an utterance."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import TRACKS, Tree, folder_of
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError, suggest

# A tier with one of these names is not named for its speaker.
_GENERIC = {
    "word",
    "phone",
    "segment",
    "text",
    "utterance",
    "sentence",
    "transcript",
    "transcription",
    "ort",
}


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for recording in tree.recordings((".textgrid",)):
        recording.speaker = folder_of(recording, source) if "/" in recording.id else recording.id
        recording.articulators = tree.find(recording.id, TRACKS)
        utterances = [recording]
        if recording.ok:
            with recording.recording_failure():
                path = tree.companion(recording, (".textgrid",))
                utterances = _utterances(recording, path, settings)
        yield from utterances


def _utterances(recording: Utterance, path: Path, settings: CorpusSettings) -> list[Utterance]:
    tiers = read_textgrid(path, settings.encoding)
    wanted = settings.tiers
    if not wanted:
        annotations.attach(recording, tiers)
        if not recording.timing:
            raise InputError(
                f"{path}: name the tiers to read with `tiers:`; it has {', '.join(tiers)}"
            )
        return [recording]
    chosen = [name for name in tiers if name.casefold() in {each.casefold() for each in wanted}]
    if not chosen:
        raise InputError(f"{path}: there is no tier '{wanted[0]}'; {suggest(wanted[0], tiers)}")
    utterances = []
    for name in chosen:
        speaker = recording.speaker if name.casefold().removesuffix("s") in _GENERIC else name
        for start, end, text in tiers[name]:
            utterance = replace(
                recording, id=f"{recording.id}/{name}@{start:.10g}", speaker=speaker, label=text,
                text=text, start=max(start, 0), end=end, columns={"tier": name},
            )  # fmt: skip
            annotations.attach(utterance, tiers)
            utterances.append(utterance)
    return utterances or [
        recording.fail(f"{path}: the tier '{chosen[0]}' has no labelled interval")
    ]
