"""Checking utterances against their audio."""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median_low
from typing import Any

from phonotrace.corpora import audio
from phonotrace.corpora.tracks import read_track
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

# Rounded times often end just past the audio.
CLAMPED_SECONDS = 0.05
_SAMPLED_FILES, _SAMPLED_SECONDS = 500, 3600
_CLIPPED, _SILENT = 0.001, 1e-4
_TIMES_THE_MEDIAN, _NAMED = 8, 5
Mapper = Callable[[Callable[[str], Any], list[str]], Iterable[Any]]


class Inspection:
    """Fails the utterances whose audio is unusable, and gives the rest a rate and duration."""

    def __init__(self, utterances: list[Utterance], root: Path) -> None:
        self.by_path: dict[str, list[Utterance]] = {}
        self.root = root
        for each in utterances:
            if each.ok and each.path:
                self.by_path.setdefault(posixpath.join(root, each.path), []).append(each)
        self.recordings: dict[str, audio.Recording] = {}
        self.levels: dict[str, audio.Levels] = {}

    def read_headers(self) -> None:
        for path, utterances in self.by_path.items():
            if recording := self._attempt(audio.describe, path):
                self.recordings[path] = recording
                for each in utterances:
                    _fit(each, recording, path)

    def decode(self, paths: list[str], spread: Mapper = map) -> None:
        for path, levels in zip(
            paths, spread(lambda path: self._attempt(audio.scan, path), paths), strict=True
        ):
            if levels:
                self.levels[path] = levels
            for each in self.by_path[path]:
                if levels and levels.channels_differ and not each.channel:
                    count = self.recordings[path].channels
                    each.fail(
                        f"{path}: its {count} channels differ; choose one with `channel: 1` (to "
                        f"{count}) under `corpus`, or with --channel"
                    )

    def read_tracks(self, sensors: tuple[str, ...] | None, encoding: str | None = None) -> None:
        tracks: dict[str, list[Utterance]] = {}
        for utterances in self.by_path.values():
            for each in filter(lambda each: each.articulators, utterances):
                tracks.setdefault(each.articulators, []).append(each)
        for path, utterances in tracks.items():
            try:
                read_track(self.root / path, sensors, encoding)
            except InputError as error:
                for each in utterances:
                    each.fail(str(error))

    def sample(self) -> list[str]:
        """Recordings spread through the corpus, as many as can be decoded in a second or two."""
        paths = list(self.recordings)
        seconds = sum(each.duration for each in self.recordings.values())
        return paths[:: max(len(paths) // _SAMPLED_FILES, int(seconds // _SAMPLED_SECONDS)) + 1]

    def notes(self) -> list[str]:
        """What is usable, but may not be what the user expects."""
        notes, rates = [], sorted({each.rate for each in self.recordings.values()})
        if len(rates) > 1:
            notes.append(
                f"Sample rates differ ({', '.join(map(str, rates))} Hz), so all are resampled to "
                "one."
            )
        for fault, paths in (
            ("clipped", [path for path, each in self.levels.items() if each.clipped > _CLIPPED]),
            ("silent", [path for path, each in self.levels.items() if each.peak < _SILENT]),
        ):
            if paths:
                notes.append(
                    f"{len(paths)} of the {len(self.levels)} recordings decoded are {fault}, "
                    f"such as {self.by_path[paths[0]][0].path}."
                )
        utterances = [each for sharing in self.by_path.values() for each in sharing]
        return notes + note_on_long_tokens(utterances)

    def _attempt(self, read: Callable[[str], Any], path: str) -> Any:
        try:
            return read(path)
        except InputError as error:
            for each in self.by_path[path]:
                each.fail(str(error))
            return None


def long_tokens(utterances: Iterable[Utterance]) -> tuple[list[Utterance], float]:
    """Those far longer than the rest, as an uncut session or a wrong time is, and the median."""
    usable = [each for each in utterances if each.ok and each.seconds > 0]
    usual = median_low([each.seconds for each in usable] or [0])
    return [each for each in usable if each.seconds > max(_TIMES_THE_MEDIAN * usual, 1)], usual


def note_on_long_tokens(utterances: Iterable[Utterance]) -> list[str]:
    long, usual = long_tokens(utterances)
    if not long:
        return []
    long.sort(key=lambda each: -each.seconds)
    named = ", ".join(f"{each.id} ({each.seconds:.1f} s of {each.path})" for each in long[:_NAMED])
    more = f", and {len(long) - _NAMED} more" if len(long) > _NAMED else ""
    return [
        f"Far longer than the median of {usual:.2f} s: {named}{more}. Check that each holds only "
        "what its label says."
    ]


def _fit(utterance: Utterance, recording: audio.Recording, path: str) -> None:
    utterance.rate, utterance.duration = recording.rate, recording.duration
    start, end = utterance.span
    lasts = f"but the audio lasts {recording.duration:.3f} s"
    if recording.channels > 1 and (utterance.channel or 1) > recording.channels:
        utterance.fail(f"{path}: it has no channel {utterance.channel}; channels count from 1")
    elif start >= recording.duration or end > recording.duration + CLAMPED_SECONDS:
        utterance.fail(
            f"{path}: a segment runs from {start:g} to {end:g} s, {lasts}; give times in seconds"
        )
    elif utterance.phones and utterance.phones[-1].start > recording.duration + 2:
        utterance.fail(f"{path}: its labels run to {utterance.phones[-1].end:g} s, {lasts}")
    elif utterance.end is not None:
        utterance.end = min(end, recording.duration)
