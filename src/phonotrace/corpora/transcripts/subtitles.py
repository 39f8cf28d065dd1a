"""SRT and WebVTT subtitles."""

import re
from pathlib import Path
from typing import Any

from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.transcripts.lines import Line, speaker_labels, tiers_of_lines
from phonotrace.errors import InputError

_VOICE = re.compile(r"(?=<v[ .\t])")
_WORD_TIME = re.compile(r"<(?:\d+:)?\d\d:\d\d\.\d{3}>")
# Dashes and arrows that mark a change of speaker, and styling left over from SubStation.
_NOT_SPOKEN = re.compile(r"^\s*(?:[-–—]+(?!\d)|>>+)\s*|\{\\[^{}]*\}", re.M)


def read_subtitles(path: Path, text: str) -> list[Tier]:
    """A tier for each speaker, whom a voice tag or a label such as `Lee:` names."""
    from webvtt import Caption

    # Automatic captions time their words, and scroll: a cue begins with the line shown before it.
    scrolls = bool(_WORD_TIME.search(text))
    shown = ""
    voiced: list[tuple[str, str, tuple[float, float]]] = []
    for cue in _cues(path, text):
        times = cue.start_in_milliseconds / 1000, cue.end_in_milliseconds / 1000
        for part in _VOICE.split(cue.raw_text):
            caption = Caption(text=part)
            rows = [row.strip() for row in _NOT_SPOKEN.sub("", caption.text).split("\n")]
            if rows := list(filter(None, rows)):
                new_rows = rows[1:] if scrolls and rows[0] == shown else rows
                shown = rows[-1]
                voiced.append((caption.voice or "", "\n".join(new_rows), times))
    voiced = [each for each in voiced if each[1]]
    names = {name for name, _ in speaker_labels([words for _, words, _ in voiced])} - {""}
    lines: list[Line] = []
    for voice, words, times in voiced:
        for speaker, said in _by_speaker(words, voice, set() if voice else names):
            lines.append(Line(speaker, said, said, times))
    return tiers_of_lines(lines)


def _by_speaker(words: str, speaker: str, names: set[str]) -> list[tuple[str, str]]:
    """Any row of a cue may begin with a speaker's label."""
    said: dict[str, list[str]] = {}
    for row in words.split("\n"):
        label, colon, rest = row.partition(":")
        if colon and label.strip("[]") in names:
            speaker, row = label.strip("[]"), rest.strip()
        said.setdefault(speaker, []).append(row)
    return [(name, " ".join(rows).strip()) for name, rows in said.items()]


def _cues(path: Path, text: str) -> list[Any]:
    from webvtt import WebVTT
    from webvtt.errors import WebVTTError

    name, form = ("WebVTT", "vtt") if text.lstrip().startswith("WEBVTT") else ("SRT", "srt")
    try:
        subtitles = WebVTT.from_string(text.lstrip(), format=form)
    except WebVTTError:
        raise InputError(
            f"{path}: not valid {name} subtitles; WebVTT begins with a line `WEBVTT`, and SRT with "
            "a cue's number and a line such as `00:00:01,000 --> 00:00:02,500`"
        ) from None
    # The library skips what it cannot read. Only a cue without text loses nothing that way.
    for issue in subtitles.parse_issues:
        if "".join(issue.lines).strip() and not issue.message.startswith("Cue without text"):
            raise InputError(
                f"{path}, line {issue.line}: '{' / '.join(issue.lines)[:80]}' is not a valid "
                f"{name} cue; mend its times, or remove the blank line before it"
            )
    return list(subtitles.captions)
