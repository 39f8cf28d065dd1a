"""The alignments of one recording's turns, as rows and as TextGrids."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phonotrace.alignment.result import Alignment
from phonotrace.corpora import layout
from phonotrace.corpora.textgrid import rounded_tiers, write_textgrid, write_tiers
from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError, first_few

Turns = list[tuple[Utterance, Alignment]]
UNTRANSCRIBED = "untranscribed"


@dataclass
class AlignedRecording:
    """One recording's words and phones.

    Attributes
    ----------
    turns : list of (Utterance, Alignment)
        Each turn, with its `speaker`, `start`, `end` and `channel`, and its alignment, with
        `words`, `phones`, `untranscribed` and any `flag` or `failure`. Plain text is one turn.
    own_tiers : list of Tier
        The transcript's tiers, as they were written.
    notes : list of str
        What was chosen, guessed or left out.
    guesses : str
        The words that are in no lexicon, as the text of a lexicon file to correct and pass back.
    """

    turns: Turns
    own_tiers: list[Tier] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guesses: str = ""

    def rows(self) -> list[dict[str, Any]]:
        """A row for each word, then each phone, then each stretch of untranscribed sound.

        Returns
        -------
        list of dict
            With `tier`, `label`, `start` and `end` in seconds, and `speaker` if there are turns.
        """
        rows = []
        for unit, tier in (("word", "words"), ("phone", "phones"), ("label", UNTRANSCRIBED)):
            for turn, found in sorted(self.turns, key=lambda pair: pair[0].span):
                speaker = {"speaker": turn.speaker} if turn.tier else {}
                own = untranscribed_rows(found) if tier == UNTRANSCRIBED else found.rows(unit)
                rows += [speaker | {"tier": tier, "label": row.pop(unit)} | row for row in own]
        return rows

    @property
    def has_other_tiers(self) -> bool:
        """Whether a TextGrid with `all_tiers` would hold more than words and phones."""
        return bool(self.own_tiers) or any(found.untranscribed for _, found in self.turns)

    def write_textgrid(self, path: Path | str, *, all_tiers: bool = False) -> None:
        """Write a TextGrid with a tier of words and one of phones for each speaker.

        Parameters
        ----------
        path : path-like
            The file to write, which must not exist.
        all_tiers : bool
            Put the transcript's own tiers before these, and any untranscribed sound after them.
            new-fave cannot measure such a file: it takes each pair of tiers for a speaker.
        """
        path = Path(path)
        if path.exists():
            raise InputError(f"{path} exists; choose another name, or delete it first")
        duration = self.turns[0][0].duration
        aligned = self._words_and_phones()
        if not all_tiers:
            write_textgrid(path, aligned, duration)
            return
        marked = layout.by_speaker(
            [(turn, {UNTRANSCRIBED: found.untranscribed}) for turn, found in self.turns]
        )
        computed = aligned | {name: spans for name, spans in marked.items() if spans}
        tiers = layout.beside(self.own_tiers, rounded_tiers(computed, duration), duration)
        write_tiers(path, tiers, duration)

    def overlap_tiers(self) -> list[str]:
        """The names of the further tiers that hold words said over the same speaker's others."""
        speakers = {turn.speaker for turn, _ in self.turns}
        return list(self._words_and_phones())[2 * len(speakers) :: 2]

    def _words_and_phones(self) -> dict[str, list[Span]]:
        return layout.by_speaker(
            [(turn, {"words": found.words, "phones": found.phones}) for turn, found in self.turns]
        )


def untranscribed_rows(found: Alignment) -> list[dict[str, Any]]:
    return [
        {"label": label, "start": round(start, 4), "end": round(end, 4)}
        for start, end, label in found.untranscribed
    ]


def notes_on_recordings(recordings: list[AlignedRecording]) -> list[str]:
    """What the tiers of words and phones lack, or hold in an unusual place."""
    turns = [pair for recording in recordings for pair in recording.turns]
    notes = []
    if failed := [f"{turn.id} ({found.failure})" for turn, found in turns if found.failure]:
        notes.append(f"Not aligned: {first_few(failed)}.")
    if marked := [(span, turn) for turn, found in turns for span in found.untranscribed]:
        longest, turn = max(marked, key=lambda pair: pair[0].end - pair[0].start)
        notes.append(
            f"{sum(span.end - span.start for span, _ in marked):.1f} s of sound that the "
            f"transcripts leave out is marked as untranscribed, in {len(marked)} "
            f"{'stretch' if len(marked) == 1 else 'stretches'}. The longest is from "
            f"{longest.start:.1f} to {longest.end:.1f} s in {turn.path}."
        )
    overlaps = [
        f"'{name}' in {recording.turns[0][0].path}"
        for recording in recordings
        for name in recording.overlap_tiers()
    ]
    if overlaps:
        notes.append(
            f"Turns that overlap the same speaker's words are on further tiers: "
            f"{first_few(overlaps)}."
        )
    return notes
