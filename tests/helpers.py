"""Small corpora, and ways to run the product as a user does."""

import csv
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

from phonotrace import FrontEnd
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.resources import ROOT
from phonotrace.sheets import read_csv

CORPORA = Path(os.environ.get("PHONOTRACE_CORPORA", "none")).resolve()
FORMATS = CORPORA.parent / "formats"
real = pytest.mark.skipif(not CORPORA.is_dir(), reason="PHONOTRACE_CORPORA is not set")
samples = pytest.mark.skipif(
    not (CORPORA.is_dir() and FORMATS.is_dir()), reason="no format samples"
)
DEMO_RATE = 12_500


def tone(seconds=0.3, rate=16_000, hertz=440.0, seed=0):
    noise = np.random.default_rng(seed).standard_normal(round(seconds * rate))
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(len(noise)) / rate) + 0.01 * noise


def write(path, content, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def wav(path, signal=None, rate=16_000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone(rate=rate) if signal is None else signal, rate, **options)
    return Path(path)


def listed(format, path, **settings):
    """A corpus's utterances by id, checked against their audio."""
    listing = list_corpus(CorpusSettings.parse({"format": format, "path": str(path), **settings}))
    inspection = Inspection(listing.utterances, listing.root)
    inspection.read_headers()
    inspection.read_tracks(None)
    inspection.decode([path for path, each in inspection.recordings.items() if not each.plain])
    return {each.id: each for each in listing.utterances}


@cache
def demo_tokens(labels="ABCS", speakers=4):
    """Rows of the synthetic demo corpus, each with its `signal`."""
    folder = ROOT / "data" / "demo"
    rows = read_csv(folder / "letters.csv")
    chosen = sorted({row["speaker"] for row in rows})[:speakers]
    read = cache(lambda path: soundfile.read(folder / path, dtype="float32")[0])
    return [
        row
        | {
            "signal": read(row["path"])[
                round(float(row["start"]) * DEMO_RATE) : round(float(row["end"]) * DEMO_RATE)
            ]
        }
        for row in rows
        if row["label"] in labels and row["speaker"] in chosen
    ]


@cache
def demo_frames(split, labels="ABCS", kind="mfcc"):
    """Frames, labels, lengths and speakers."""
    rows = [row for row in demo_tokens(labels) if row["split"] == split]
    frames, lengths = FrontEnd(sample_rate=DEMO_RATE, kind=kind).transform(
        [row["signal"] for row in rows]
    )
    return (
        frames,
        np.array([row["label"] for row in rows]),
        lengths,
        np.array([row["speaker"] for row in rows]),
    )


def word_corpus(folder, labels="ABCS", rename=None):
    """A file a token, nested, with a manifest."""
    rows = []
    for number, row in enumerate(demo_tokens(labels)):
        path = f"audio/{row['speaker']}/{number}.wav"
        wav(Path(folder, path), row["signal"], DEMO_RATE)
        label = (rename or {}).get(row["label"], row["label"])
        rows.append([path, row["speaker"], label, row["split"], row["sex"], number % 3 + 1])
    with Path(folder, "words.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["path", "speaker", "label", "split", "sex", "attention"], *rows]
        )
    return {"format": "manifest", "path": str(Path(folder, "words.csv"))}


def sentence_corpus(folder, labels="BKMSU"):
    """Spelt letters joined by short pauses, beside their transcripts. Gives word times."""
    rng, times = np.random.default_rng(0), {}
    for speaker in sorted({row["speaker"] for row in demo_tokens(labels)}):
        for split in ("train", "test"):
            own = [
                row
                for row in demo_tokens(labels)
                if (row["speaker"], row["split"]) == (speaker, split)
            ]
            order = np.r_[rng.permutation(len(own)), rng.permutation(len(own))]
            for number, chosen in enumerate(order.reshape(-1, 5)):
                pause, name = np.zeros(DEMO_RATE // 10), f"{split}/{speaker}/{number}"
                signal = np.concatenate([pause, *(np.r_[own[i]["signal"], pause] for i in chosen)])
                wav(
                    Path(folder, f"{name}.wav"),
                    signal + 2e-3 * rng.standard_normal(len(signal)),
                    DEMO_RATE,
                )
                write(Path(folder, f"{name}.txt"), " ".join(own[i]["label"] for i in chosen))
                ends = np.cumsum([len(own[i]["signal"]) / DEMO_RATE + 0.1 for i in chosen])
                times[name] = list(zip([0, *ends[:-1]], ends + 0.1, strict=True))
    return times


def sequences(rng, words=3, tokens=12, width=4, noise=0.3):
    """Words that visit the same points in different orders. Gives X, y and lengths."""
    points, frames, labels = 3 * np.random.default_rng(0).standard_normal((4, width)), [], []
    for token in range(words * tokens):
        order = np.roll(np.arange(4), token % words)
        path = points[order.repeat(rng.integers(3, 7, 4))]
        frames.append(path + noise * rng.standard_normal(path.shape))
        labels.append("abcd"[token % words])
    return (
        np.concatenate(frames).astype(np.float32),
        np.array(labels),
        np.array([len(each) for each in frames]),
    )


def command(folder, *arguments, ok=True, env=None):
    done = subprocess.run(
        [sys.executable, "-m", "phonotrace", *map(str, arguments)],
        cwd=folder, capture_output=True, text=True, env=os.environ | (env or {}), timeout=900,
    )  # fmt: skip
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done


def configure(folder, experiments, **top):
    write(
        Path(folder, "config.yaml"),
        yaml.safe_dump({"experiments": experiments} | top, sort_keys=False),
    )


def run(folder, experiments, *, ok=True, env=None, **top):
    configure(folder, experiments, **top)
    return command(folder, "run", "-j", 2, "--quiet", "rules", ok=ok, env=env)


def table(folder, experiment, name="metrics"):
    return read_csv(Path(folder, "results", experiment, f"{name}.csv"))


def errors(folder, experiment, column="error_rate"):
    """By model, followed by any swept values."""
    return {
        " ".join([row["model"], *map(str, yaml.safe_load(row["params"]).values())]): float(
            row[column] or "nan"
        )
        for row in table(folder, experiment)
    }
