"""A recording's transcript as utterances: one for each turn, or one for the whole recording."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.textgrid import intervals_of
from phonotrace.corpora.tiers import Tier, name_key
from phonotrace.corpora.transcripts.reading import read_transcript
from phonotrace.corpora.transcripts.speech import is_generic, not_speech
from phonotrace.corpora.utterance import EXCLUDED, Span, Utterance
from phonotrace.errors import InputError, first_few, suggest

_SPEAKERS_WORDS = re.compile(r"(.+) - words?", re.I)
# The notes on a corpus's transcripts. Each goes on to list its cases.
_READ = "Tiers read as speech"
_NOT_SPEECH = "Tiers not read as speech, unless you name them under `tiers`"
_NOT_NAMED = "Tiers that look like speech but are not read, since `tiers` does not name them"
_JOINED = "Turns that overlap the same speaker's last one are aligned together with it"
_NO_LENGTH = "Turns left out because they have no length, or end before they start"
_SHARED = "Several speakers' lines have no times, so they are aligned together on a shared tier"
PASSED_OVER = "Where a recording has several transcripts, only one is read"
_ORDER = (_READ, _NOT_SPEECH, _NOT_NAMED, PASSED_OVER, _SHARED, _JOINED, _NO_LENGTH)


@dataclass
class Transcript:
    """What was read for one recording."""

    recording: Utterance
    utterances: list[Utterance] = field(default_factory=list)
    tiers: list[Tier] = field(default_factory=list)  # the user's own, which outputs keep
    remarks: list[tuple[str, str]] = field(default_factory=list)  # a note, and a case of it


def transcribe(recording: Utterance, path: Path, settings: CorpusSettings) -> Transcript:
    """Read the transcript at `path`. If it cannot be used, the recording fails with the reason."""
    transcript = Transcript(recording, [recording])
    with recording.recording_failure():
        content = read_transcript(path, settings.encoding, recording.path)
        if isinstance(content, str):
            recording.text = content
            recording.label = _label(content)
        elif path.suffix.lower() == ".lab" and [t.name for t in content] == ["phones", "words"]:
            annotations.attach(recording, {tier.name: tier.spans for tier in content})
        else:
            transcript.tiers = content
            transcript.utterances = _utterances(transcript, path, settings)
    return transcript


def require_tiers(names: Iterable[str], transcripts: Sequence[Transcript], key: str) -> None:
    """Each name must be a tier's or its speaker's in some file, or a typo would drop a speaker."""
    tiers = [tier for transcript in transcripts for tier in transcript.tiers]
    if not tiers and not all(each.recording.ok for each in transcripts):
        return  # the files' own faults come first
    for name in names:
        if not any(tier.is_called(name) for tier in tiers):
            known = {each for tier in tiers for each in (tier.name, tier.speaker) if each}
            mend = suggest(name, known) if known else "plain text has no tiers"
            raise InputError(f"{key}: no transcript has a tier '{name}'; {mend}")


def notes_on(transcripts: Iterable[Transcript]) -> list[str]:
    """What was chosen for the user, and what was left out."""
    cases: dict[str, dict[str, None]] = {note: {} for note in _ORDER}
    for transcript in transcripts:
        for note, case in transcript.remarks:
            cases[note][case] = None
    return [f"{note}: {first_few(list(own), 12)}." for note, own in cases.items() if own]


def _utterances(transcript: Transcript, path: Path, settings: CorpusSettings) -> list[Utterance]:
    recording = transcript.recording
    reasons = not_speech(transcript.tiers)
    speech = [tier for tier in transcript.tiers if tier.name not in reasons]
    if settings.tiers:
        chosen = _named(transcript.tiers, speech, settings.tiers, path)
        transcript.remarks += [(_NOT_NAMED, f"'{t.name}'") for t in speech if t not in chosen]
    else:
        if settings.traits.labels_intervals or not speech:
            annotations.attach(recording, intervals_of(transcript.tiers, path))
            if recording.timing:
                return [recording]
        if not speech:
            return _already_aligned(recording, intervals_of(transcript.tiers, path), reasons, path)
        chosen = speech
        transcript.remarks += [(_READ, f"'{tier.name}'") for tier in chosen]
        transcript.remarks += [(_NOT_SPEECH, f"'{name}' ({why})") for name, why in reasons.items()]
    # Any words and phones are only for comparison here, so faulty ones stop nothing.
    intervals: dict[str, list[Span]] = {}
    with suppress(InputError):
        intervals = intervals_of(transcript.tiers, path)
    utterances = []
    for tier, speaker in zip(chosen, _speakers(chosen, recording), strict=True):
        if tier.is_speech and "+" in tier.name:
            transcript.remarks.append((_SHARED, f"'{tier.name}'"))
        for turn in _turns(transcript, tier, speaker):
            turn.label = turn.text if settings.traits.labels_intervals else _label(turn.text)
            annotations.attach(turn, intervals)
            utterances.append(turn)
    if not utterances:
        raise InputError(f"{path}: the tier '{chosen[0].name}' has no labelled interval")
    return utterances


def _label(text: str) -> str:
    return text if len(text.split()) == 1 else ""


def _named(tiers: list[Tier], speech: list[Tier], names: Sequence[str], path: Path) -> list[Tier]:
    """A speaker's name stands for their speech, and not for the translations of it."""
    keys = set(map(name_key, names))
    chosen = [
        tier
        for tier in tiers
        if name_key(tier.name) in keys or (tier in speech and any(map(tier.is_called, names)))
    ]
    if not chosen:
        mend = suggest(names[0], [tier.name for tier in tiers])
        raise InputError(f"{path}: there is no tier '{names[0]}'; {mend}")
    for tier in chosen:
        if tier.points:
            raise InputError(f"{path}: the tier '{tier.name}' holds points; name one of intervals")
    return chosen


def _already_aligned(
    recording: Utterance, intervals: dict[str, list[Span]], reasons: dict[str, str], path: Path
) -> list[Utterance]:
    """The whole recording for each speaker who has a tier `NAME - words`."""
    utterances = []
    for name, spans in intervals.items():
        if spans and (match := _SPEAKERS_WORDS.fullmatch(name)):
            own = replace(
                recording,
                id=f"{recording.id}/{match[1]}",
                speaker=match[1],
                tier=name,
                columns=dict(recording.columns),
            )
            annotations.attach(own, intervals)
            utterances.append(own)
    if not utterances:
        listed = ", ".join(f"'{name}' ({why})" for name, why in reasons.items()) or "none"
        raise InputError(
            f"{path}: no tier seems to hold speech; it has {listed}. Name the tiers to read with "
            "`tiers:` under `corpus`, or with --tier"
        )
    return utterances


def _speakers(tiers: list[Tier], recording: Utterance) -> Iterator[str]:
    """A participant whom two tiers claim was probably copied with a template, and is ignored."""
    claims = Counter(name_key(tier.speaker) for tier in tiers)
    for tier in tiers:
        if tier.speaker and claims[name_key(tier.speaker)] == 1:
            yield tier.speaker
        elif is_generic(tier.name) or not tier.name:
            yield recording.speaker or recording.id
        else:
            yield tier.name


def _turns(transcript: Transcript, tier: Tier, speaker: str) -> list[Utterance]:
    recording = transcript.recording
    turns = []
    latest = None  # the turn that ends last so far
    for start, end, text in sorted(dict.fromkeys(tier.turns), key=lambda span: span.start):
        turn = replace(
            recording,
            id=f"{recording.id}/{tier.name}@{start:.10g}",
            speaker=speaker,
            text=text,
            start=max(start, 0),
            end=end if end < math.inf else None,
            tier=tier.name,
            columns=recording.columns | {"tier": tier.name},
        )
        if end <= max(start, 0):
            turn.status = EXCLUDED
            turn.reason = f"it runs from {start:g} to {end:g} s, so it has no length"
            transcript.remarks.append((_NO_LENGTH, turn.id))
        elif latest and latest.end and start < latest.end - 1e-6 and end >= latest.end:
            # One voice cannot overlap itself, so only the order of these words is known.
            latest.text = f"{latest.text} {text}"
            latest.end = turn.end
            transcript.remarks.append((_JOINED, turn.id))
            continue
        elif not latest or end > (latest.end or math.inf):
            latest = turn
        turns.append(turn)
    return turns
