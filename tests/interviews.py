"""Transcripts as other programs write them, and a recorded conversation."""

from pathlib import Path

import numpy as np
import parselmouth
import pympi
from helpers import DEMO_RATE, demo_tokens, wav, write
from parselmouth.praat import call

# Speaker, start, end and text.
TURNS = [
    ("Lee", 0.1, 1.5, "so we went home"),
    ("Kim", 1.25, 2.0, 'did "you", Zoë'),
    ("Lee", 2.5, 3.0, "yes"),
]


def by_speaker(turns):
    tiers = {}
    for speaker, *span in turns:
        tiers.setdefault(speaker, []).append(tuple(span))
    return tiers


def praat(path, tiers, duration=4.0, form="text"):
    """Saved by Praat. `tiers` are pairs of a name and its intervals, or its points."""
    tiers = list(tiers.items()) if isinstance(tiers, dict) else tiers
    grid = parselmouth.TextGrid(0, duration, ["unused"], [])
    for number, (name, entries) in enumerate(tiers, 1):
        is_points = bool(entries) and len(entries[0]) == 2
        call(grid, "Insert point tier" if is_points else "Insert interval tier", number, name)
        if is_points:
            for time, mark in entries:
                call(grid, "Insert point", number, time, mark)
            continue
        for time in {time for entry in entries for time in entry[:2]} - {0, duration}:
            call(grid, "Insert boundary", number, time)
        for start, end, label in entries:
            place = call(grid, "Get interval at time", number, (start + end) / 2)
            call(grid, "Set interval text", number, place, label)
    call(grid, "Remove tier", len(tiers) + 1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    call(grid, f"Save as {form} file", str(path))
    return Path(path)


def as_praat_reads(path):
    """By name, each tier's labelled intervals or its points."""
    grid = parselmouth.read(str(path))
    tiers = {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        unit, fields = "point", ("time", "label")
        if call(grid, "Is interval tier", tier):
            unit, fields = "interval", ("start time", "end time", "label")
        entries = [
            tuple(call(grid, f"Get {field} of {unit}", tier, number) for field in fields)
            for number in range(1, call(grid, f"Get number of {unit}s", tier) + 1)
        ]
        name = call(grid, "Get tier name", tier)
        assert name not in tiers
        tiers[name] = [entry for entry in entries if entry[-1]]
    return tiers


def elan(turns):
    """A pympi document, which has ELAN's empty tier `default` too."""
    document = pympi.Eaf()
    document.add_linguistic_type("gloss", "Symbolic_Association", False)
    for speaker, spans in by_speaker(turns).items():
        document.add_tier(speaker)
        for start, end, text in spans:
            document.add_annotation(speaker, round(1000 * start), round(1000 * end), text)
    return document


def save_elan(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    document.to_file(str(path))
    return Path(path)


def fave(turns):
    return "".join(f"{who[0]}\t{who}\t{start}\t{end}\t{text}\n" for who, start, end, text in turns)


def clock(seconds, mark="."):
    return f"00:00:{seconds:06.3f}".replace(".", mark)


def srt(turns):
    return "".join(
        f"{number}\n{clock(start, ',')} --> {clock(end, ',')}\n{who}: <i>{text}</i>\n\n"
        for number, (who, start, end, text) in enumerate(turns, 1)
    )


def vtt(turns):
    return "WEBVTT\n\nNOTE not speech\n\n" + "".join(
        f"{clock(start)} --> {clock(end)} align:start\n<v.loud {who}>{text}</v>\n\n"
        for who, start, end, text in turns
    )


def chat(turns):
    lines = [
        f"*{who}:\t{text} . \x15{round(1000 * start)}_{round(1000 * end)}\x15\n"
        for who, start, end, text in turns
    ]
    return f"@UTF8\n@Begin\n@Languages:\teng\n{''.join(lines)}@End\n"


def conversation(path, script, microphones=((1, 0.2), (0.2, 1))):
    """Record spelt letters from two voices. `microphones` are each channel's gains for them.

    Gives the turns, with the speakers of the `script`.
    """
    tokens = demo_tokens("BKMSU", 8)
    names = list(dict.fromkeys(speaker for speaker, _ in script))
    pieces, turns = [], []
    reached = 0.3
    for speaker, text in script:
        voice = ("f1", "m1")[names.index(speaker)]
        letters = [
            next(row["signal"] for row in tokens if (row["speaker"], row["label"]) == (voice, each))
            for each in text.split()
        ]
        pieces.append((names.index(speaker), round(reached * DEMO_RATE), np.concatenate(letters)))
        end = reached + len(pieces[-1][2]) / DEMO_RATE
        turns.append((speaker, round(reached - 0.05, 3), round(end + 0.05, 3), text))
        reached = end + 0.3
    voices = np.zeros((round(reached * DEMO_RATE), 2))
    for voice, first, signal in pieces:
        voices[first : first + len(signal), voice] = 0.4 * signal / abs(signal).max()
    sound = voices @ np.transpose(microphones)
    wav(path, sound + 1e-4 * np.random.default_rng(0).standard_normal(sound.shape), DEMO_RATE)
    return turns


WRITERS = {
    "long.TextGrid": lambda path, turns: praat(path, by_speaker(turns)),
    "short.TextGrid": lambda path, turns: praat(path, by_speaker(turns), form="short text"),
    "binary.TextGrid": lambda path, turns: praat(path, by_speaker(turns), form="binary"),
    "elan.eaf": lambda path, turns: save_elan(path, elan(turns)),
    "fave.tsv": lambda path, turns: write(path, fave(turns)),
    "subtitles.srt": lambda path, turns: write(path, srt(turns)),
    "subtitles.vtt": lambda path, turns: write(path, vtt(turns)),
    "chat.cha": lambda path, turns: write(path, chat(turns)),
}
