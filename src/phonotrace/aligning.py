"""Aligning one recording with its transcript, outside an experiment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from phonotrace import listening
from phonotrace.alignment.aligner import Aligner
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.alignment.recording import AlignedRecording, notes_on_recordings
from phonotrace.alignment.words import guessed_lexicon, note_on_model, note_on_unknown
from phonotrace.corpora.listing import assign_channels
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.transcripts.reading import PLAIN, TIMED
from phonotrace.corpora.transcripts.turns import Transcript, notes_on, require_tiers, transcribe
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError, first_few
from phonotrace.text import as_typed

# Words that end like this are a mistyped path.
_FILE_ENDINGS = (*TIMED, *PLAIN, ".tsv", ".csv", ".json", ".xml", ".docx", ".rtf", ".pdf")


def align(
    audio: Path | str,
    transcript: Path | str,
    *,
    tiers: Sequence[str] | None = None,
    channel: int | Mapping[str, int] | None = None,
    lexicon: Path | str | None = None,
    model: Path | str | None = None,
    stress: bool = True,
    encoding: str | None = None,
) -> AlignedRecording:
    """Find the times of a recording's words and phones.

    Parameters
    ----------
    audio : path-like
        The recording.
    transcript : path-like or str
        A file of plain text, a TextGrid, ELAN, CHAT, SRT, WebVTT or FAVE's five columns; or the
        words themselves.
    tiers : sequence of str, optional
        The tiers or speakers to align. By default, those that hold speech.
    channel : int or mapping, optional
        The channel to use, from 1, or one for each tier or speaker. By default, a tier's is the
        one on which its speaker is heard best.
    lexicon : path-like, optional
        A file of further pronunciations.
    model : path-like, optional
        An aligner that a run has saved. By default, one learns from this recording alone.
    stress : bool
        Whether English vowels carry stress digits, as in ``AH0``.
    encoding : str, optional
        That of a transcript which is neither UTF-8 nor UTF-16, such as ``"cp1251"``.

    Returns
    -------
    AlignedRecording
        A turn that cannot be aligned is named in its `notes`. If none can, it is an `InputError`.

    Examples
    --------
    >>> aligned = align("interview.wav", "interview.eaf")  # doctest: +SKIP
    >>> aligned.write_textgrid("aligned.TextGrid")  # doctest: +SKIP
    """
    settings = CorpusSettings.parse(
        {
            "format": "interviews",
            "path": str(audio),
            "tiers": [tiers] if isinstance(tiers, str) else tiers,
            "channel": channel,
            "encoding": encoding,
        }
    )
    read = _read(audio, transcript, settings)
    notes = notes_on([read]) + listening.require_usable(read.utterances).notes_on_turns()
    turns = [each for each in read.utterances if each.ok]
    if not turns:
        raise InputError(f"{transcript}: no turn can be aligned: {read.utterances[0].reason}")
    texts = [each.transcript for each in turns]
    extra = Lexicon.read(Path(lexicon)) if lexicon else Lexicon()
    aligner = Aligner.of(replace(extra, stress=stress), texts, model=model)
    alignments = aligner.align(turns) if model else aligner.fit_align(turns)
    notes.append(note_on_model(aligner.method, aligner.lexicon))
    notes += note_on_unknown(texts, aligner.lexicon, "guess")
    if all(each.failure for each in alignments):
        raise InputError(f"{audio}: {alignments[0].failure}")
    aligned = AlignedRecording(list(zip(turns, alignments, strict=True)), read.tiers, notes)
    aligned.guesses = guessed_lexicon(texts, aligner.lexicon)
    aligned.notes += notes_on_recordings([aligned])
    if flagged := [turn.id for turn, found in aligned.turns if found.flag]:
        aligned.notes.append(f"The transcript may be wrong: {first_few(flagged)}.")
    return aligned


def _read(audio: Path | str, transcript: Path | str, settings: CorpusSettings) -> Transcript:
    name = as_typed(Path(audio).stem)
    recording = Utterance(name, str(audio), speaker=name)
    # Path.is_file raises on text that is too long to be a name.
    exists = os.path.isfile(transcript)  # noqa: PTH113
    if exists or not isinstance(transcript, str) or transcript.lower().endswith(_FILE_ENDINGS):
        read = transcribe(recording, Path(transcript), settings)
    else:
        recording.text = as_typed(transcript)
        read = Transcript(recording, [recording])
    require_tiers(settings.tiers or (), [read], "tiers")
    assign_channels(read.utterances, [read], settings.channel)
    return read
