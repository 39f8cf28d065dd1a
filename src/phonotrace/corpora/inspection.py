"""Checking utterances against their audio."""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median_low
from typing import Any

from phonotrace.corpora import audio
from phonotrace.corpora.channels import find_channels
from phonotrace.corpora.tracks import read_track
from phonotrace.corpora.utterance import EXCLUDED, Utterance
from phonotrace.errors import InputError, first_few

# Rounded times often end just past the audio.
CLAMPED_SECONDS = 0.05
_SAMPLED_FILES, _SAMPLED_SECONDS = 500, 3600
_CLIPPED, _SILENT = 0.001, 1e-4
_TIMES_THE_MEDIAN = 8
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
        self.found_channels: dict[str, dict[str, int]] = {}  # by path and speaker
        self._late_turns: list[Utterance] = []

    def read_headers(self) -> None:
        for path, utterances in self.by_path.items():
            if recording := self._attempt(audio.describe, path):
                self.recordings[path] = recording
                self._late_turns += _cut_to_fit(utterances, recording.duration)
                for each in filter(lambda each: each.ok, utterances):
                    _fit(each, recording, path)

    def decode(self, paths: list[str], spread: Mapper = map) -> None:
        """Also gives each turn that has no channel the one that its speaker is heard on."""
        for path, levels in zip(
            paths, spread(lambda path: self._attempt(audio.scan, path), paths), strict=True
        ):
            if levels:
                self.levels[path] = levels
                if levels.channels_differ:
                    self._settle_channels(path)

    def _settle_channels(self, path: str) -> None:
        usable = [each for each in self.by_path[path] if each.ok]
        unsettled = [each for each in usable if not each.channel]
        found = find_channels(path, usable) if any(each.tier for each in unsettled) else {}
        count = self.recordings[path].channels
        for each in unsettled:
            if channel := found.get(each.speaker):
                each.channel = channel
                self.found_channels.setdefault(path, {})[each.speaker] = channel
            elif each.tier:
                each.fail(
                    f"{path}: its {count} channels differ, and none is clearly that of "
                    f"'{each.tier}'; choose one with `channel: {{{each.tier}: 1}}` (to {count}) "
                    f"under `corpus`, or with --channel '{each.tier}=1'"
                )
            else:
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
        # Turns in a conversation are of any length.
        tokens = [
            each
            for sharing in self.by_path.values()
            if not any(each.tier and " " in each.text for each in sharing)
            for each in sharing
        ]
        return notes + self.notes_on_turns() + note_on_long_tokens(tokens)

    def notes_on_turns(self) -> list[str]:
        chosen = [
            f"{self.by_path[path][0].path} "
            f"({', '.join(f'{speaker} on {channel}' for speaker, channel in own.items())})"
            for path, own in self.found_channels.items()
        ]
        cases = {
            "Channels chosen by where each speaker is heard best": chosen,
            "Turns cut short at the end of their audio": [
                each.id for each in self._late_turns if each.ok
            ],
            "Turns left out because they start after the end of their audio": [
                each.id for each in self._late_turns if each.status == EXCLUDED
            ],
        }
        return [f"{note}: {first_few(own)}." for note, own in cases.items() if own]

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
    named = first_few([f"{each.id} ({each.seconds:.1f} s of {each.path})" for each in long])
    return [
        f"Far longer than the median of {usual:.2f} s: {named}. Check that each holds only "
        "what its label says."
    ]


def _cut_to_fit(utterances: list[Utterance], duration: float) -> list[Utterance]:
    """Cut short the turns that outlast the audio, and leave out a stray one that follows it.

    More than one in a hundred suggests the wrong recording or the wrong unit, so those are left to
    fail. Gives the turns that were changed by more than rounding.
    """
    turns = [each for each in utterances if each.tier]
    late = [each for each in turns if (each.start or 0) >= duration]
    if len(late) > max(len(turns) // 100, 1) or len(late) == len(turns):
        return []
    for each in late:
        each.status = EXCLUDED
        each.reason = f"it starts at {each.start:g} s, but the audio lasts {duration:.3f} s"
    long = [each for each in turns if each.ok and (each.end or 0) > duration + CLAMPED_SECONDS]
    for each in long:
        each.end = duration
    return late + long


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
