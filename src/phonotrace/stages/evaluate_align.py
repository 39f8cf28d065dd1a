"""TextGrids, tables and any boundary accuracy for `task: align`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phonotrace.alignment.frame_labels import span_at
from phonotrace.alignment.recording import AlignedRecording, notes_on_recordings, untranscribed_rows
from phonotrace.alignment.result import Alignment
from phonotrace.alignment.words import GUESSED_LEXICON
from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.utterance import Utterance, load_utterances
from phonotrace.evaluation import boundaries
from phonotrace.evaluation.outcomes import Outcome, Row, own_columns, swept_text
from phonotrace.sheets import header_of, with_own_columns, write_csv
from phonotrace.stages import results
from phonotrace.stages.textgrids import by_recording
from phonotrace.stages.work import Work, read_json

Aligned = list[tuple[Utterance, Alignment]]
_ALL_TIERS = "textgrids_all_tiers"
_UNTRANSCRIBED_HEADER = ("utterance", "label", "start", "end", "speaker", "path")


def run(work: Work) -> None:
    entries, outcomes = results.entries(work), []
    for entry in reversed(entries):
        folder = entry.folders("aligned")[0]
        utterances, records = load_utterances(folder), read_json(folder / "alignments.json")
        aligned = [
            (each, Alignment.from_record(records[each.id])) for each in utterances if each.ok
        ]
        outcomes.append(_outcome(entry, aligned))
    # Of several swept aligners, the first is the one whose times are written out.
    for each, found in aligned:
        if found.failure:
            each.fail(found.failure)
    done = [(each, found) for each, found in aligned if each.ok]
    for name, rows in (("words.csv", _word_rows), ("phones.csv", _phone_rows)):
        header = header_of(row for pair in done for row, _ in zip(rows(*pair), [0], strict=False))
        write_csv(work.output / name, (row for pair in done for row in rows(*pair)), header)
    marked = [row for pair in done for row in _untranscribed_rows(*pair)]
    write_csv(work.output / "untranscribed.csv", marked, header_of(marked) or _UNTRANSCRIBED_HEADER)
    notes = read_json(folder / "notes.json")
    if (guesses := folder / GUESSED_LEXICON).exists():
        shutil.copyfile(guesses, work.output / GUESSED_LEXICON)
        notes.append(f"{GUESSED_LEXICON} has the words that are in no lexicon, for you to correct.")
    notes += _write_textgrids(work, aligned, entries[0].folders("ingest")[0])
    if len(entries) > 1:
        notes.append(f"The times written out are those of {swept_text(entries[0].plan['swept'])}.")
    if flagged := [each.id for each, found in aligned if found.flag]:
        notes.append(
            f"{len(flagged)} transcripts may be wrong, such as that of {flagged[0]}; see "
            "`flagged` in predictions.csv."
        )
    results.write_results(work, outcomes[::-1], [(entries[0].corpora, utterances)], notes)


def _write_textgrids(work: Work, aligned: Aligned, ingest: Path) -> list[str]:
    """Words and phones stand alone in `textgrids`, as new-fave needs them. Gives the notes."""
    own_tiers = read_json(ingest / "tiers.json")
    recordings = []
    for name, turns in by_recording(aligned):
        tiers = list(map(Tier.from_record, own_tiers.get(turns[0][0].path, [])))
        recording = AlignedRecording(turns, tiers)
        recordings.append(recording)
        if not all(found.failure for _, found in turns):
            recording.write_textgrid(work.output / "textgrids" / name)
            if recording.has_other_tiers:
                recording.write_textgrid(work.output / _ALL_TIERS / name, all_tiers=True)
    notes = notes_on_recordings(recordings)
    if (work.output / _ALL_TIERS).exists():
        notes.append(
            f"textgrids/ has words and phones alone, as new-fave needs them. {_ALL_TIERS}/ adds "
            "your own tiers and any untranscribed sound."
        )
    return notes


def _outcome(entry: results.Entry, aligned: Aligned) -> Outcome:
    given = {
        each.id: each
        for each in load_utterances(entry.folders("ingest")[0])
        if each.timing in ("reference", "automatic")
    }
    pairs = [(given[each.id], found) for each, found in aligned if each.id in given]
    extras: Row = {"flagged": sum(bool(found.flag) for _, found in aligned)}
    extras |= boundaries.accuracy(
        ((boundaries.comparable(a.phones), boundaries.comparable(b.phones)) for a, b in pairs),
        "",
        ends=False,
    )
    extras |= boundaries.accuracy(((a.words, b.words) for a, b in pairs), "word_edges_", ends=True)
    caveats = ["synthetic data"] * entry.corpora[0]["synthetic"]
    caveats += ["the reference times are automatic alignments"] * any(
        a.timing == "automatic" for a, _ in pairs
    )
    return Outcome(
        "aligner",
        "align",
        entry.plan["swept"],
        [each for each, _ in aligned],
        [each.transcript for each, _ in aligned],
        [" ".join(word.label for word in found.words) for _, found in aligned],
        np.nan_to_num([found.confidence for _, found in aligned]),
        np.ones(len(aligned), int),
        np.array([bool(found.failure) for _, found in aligned], int),
        extras | {"note": "; ".join(caveats)},
        [
            {"flagged": bool(found.flag or found.failure), "reason": found.flag or found.failure}
            for _, found in aligned
        ],
    )


def _word_rows(utterance: Utterance, found: Alignment) -> Iterator[Row]:
    for row in found.rows("word"):
        yield with_own_columns({"utterance": utterance.id} | row, _without_times(utterance))


def _phone_rows(utterance: Utterance, found: Alignment) -> Iterator[Row]:
    owners = span_at(found.words, np.array([(each.start + each.end) / 2 for each in found.phones]))
    for row, owner in zip(found.rows("phone"), owners.tolist(), strict=True):
        word = (
            {"word": found.words[owner].label, "word_number": owner + 1}
            if owner >= 0
            else {"word": "", "word_number": ""}
        )
        yield with_own_columns({"utterance": utterance.id} | row | word, _without_times(utterance))


def _untranscribed_rows(utterance: Utterance, found: Alignment) -> Iterator[Row]:
    for row in untranscribed_rows(found):
        yield with_own_columns({"utterance": utterance.id} | row, _without_times(utterance))


def _without_times(utterance: Utterance) -> Row:
    return {
        key: value for key, value in own_columns(utterance).items() if key not in ("start", "end")
    }
