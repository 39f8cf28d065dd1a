"""Every stage's time and peak memory, at the paper's size and at ten times its frames."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr
from timing import CORPORA, pipeline, report

from phonotrace.plan.jobs import ancestry, published

STORED, TESTED, RATE, SECONDS = 4142, 6628, 12_500, 0.6
MODELS = {"minerva2": {}, "hmm": {"states": 3, "mixtures": 16}, "temporal": {}}


def tile(folder, stored, tested):
    """AN4's letters with the audio around them, each copy at another speed and with new noise."""
    with (CORPORA / "an4/letters.csv").open() as file:
        letters = list(csv.DictReader(file))
    audio = {
        path: soundfile.read(CORPORA / "an4" / path, dtype="float32")[0]
        for path in {row["path"] for row in letters}
    }
    rng, size, rows = (
        np.random.default_rng(0),
        round(SECONDS * RATE),
        [["path", "speaker", "label", "split", "start", "end"]],
    )
    for first in range(0, stored + tested, 100):
        clips = np.zeros((100, size), np.float32)
        for index, clip in enumerate(clips[: stored + tested - first]):
            row = letters[(first + index) % len(letters)]
            word = audio[row["path"]][
                round(float(row["start"]) * 16_000) : round(float(row["end"]) * 16_000)
            ]
            word = soxr.resample(word, 16_000 * rng.uniform(0.93, 1.07), RATE, "QQ")[:size]
            clip[(size - len(word)) // 2 :][: len(word)] = word
            split = "train" if first + index < stored else "test"
            rows.append(
                [
                    f"{first}.wav",
                    row["speaker"],
                    row["label"],
                    split,
                    round(index * SECONDS, 1),
                    round((index + 1) * SECONDS, 1),
                ]
            )
        soundfile.write(
            Path(folder, f"{first}.wav"),
            clips.ravel() + 5e-4 * rng.standard_normal(clips.size),
            RATE,
        )
    with Path(folder, "tiled.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    return {
        "corpus": {"format": "manifest", "path": "tiled.csv"},
        "features": {"normalize": "speaker"},
        "split": {"given": True},
        "models": MODELS,
    }


def stages(folder):
    for job in ancestry(published(Path(folder, "results/e"))).values():
        name = " ".join(
            [
                job["stage"],
                *(
                    module.split(".")[2]
                    for module in job["modules"][1:2]
                    if job["stage"] != "report"
                ),
            ]
        )
        print(f"  {name:16} {job['seconds']:7.1f} s {job['peak_megabytes']:5} MB", flush=True)


def paper_size():
    with TemporaryDirectory() as folder:
        experiment = tile(folder, STORED, TESTED)
        two = pipeline(folder, experiment, cores=2)
        stages(folder)
        report(
            "the paper's size on two cores", two, "on one", pipeline(folder, experiment, cores=1)
        )


def ten_times():
    with TemporaryDirectory() as folder:
        experiment = tile(folder, 10 * STORED, 10 * TESTED)
        experiment["split"]["test_tokens"] = TESTED // 10
        print(
            f"ten times the frames, scoring {TESTED // 10} tokens: "
            f"{pipeline(folder, experiment, cores=2):.0f} s"
        )
        stages(folder)


def main():
    paper_size()
    ten_times()
