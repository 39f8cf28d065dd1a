"""The accuracy floors, on real speech."""

import json
import random
import subprocess
import sys

import pytest
from helpers import CORPORA, errors, listed, real, run

from phonotrace import Aligner

pytestmark = real
SPEAKER = {"features": {"normalize": "speaker"}}
FSDD = {"format": "fsdd", "path": str(CORPORA / "fsdd")}
TIMIT = {"format": "timit", "path": str(CORPORA / "timit_sample")}


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")

    def measured(models, **experiment):
        run(folder, {"e": experiment | {"models": models}})
        return errors(folder, "e")

    measured.folder = folder
    return measured


def test_an4_letters(measure):
    models = {"temporal": {}, "minerva2": {}, "hmm": {"states": [6, 8], "mixtures": 4}}
    found = measure(
        models,
        corpus={"format": "manifest", "path": str(CORPORA / "an4/letters.csv")},
        split={"by": "fold"},
        **SPEAKER,
    )
    assert found["temporal"] < min(0.04, found["hmm 8"])
    assert found["hmm 6"] <= 0.07 < found["minerva2"]
    calibration = errors(measure.folder, "e", "calibration_error")
    assert max(calibration["temporal"], calibration["hmm 6"]) <= 0.03


def test_fsdd(measure):
    found = measure({"minerva2": {}, "temporal": SPEAKER, "htm": {}}, corpus=FSDD, split="given")
    assert found["temporal"] <= 0.01
    assert max(found.values()) <= 0.03
    assert found["minerva2"] <= 0.02
    found = measure(
        {"temporal": {}, "hmm": {"states": 8, "mixtures": 4}},
        corpus=FSDD,
        split={"by": "speaker"},
        **SPEAKER,
    )
    assert found["temporal"] < found["hmm"]


def test_alignment(measure):
    measure({}, task="align", corpus=TIMIT)
    assert errors(measure.folder, "e", "within_20ms")["aligner"] > 0.74
    assert errors(measure.folder, "e", "word_edges_within_20ms")["aligner"] > 0.74
    if (judge := CORPORA.parent / "tools/score_alignment.py").exists():
        scores = json.loads(
            subprocess.check_output(
                [sys.executable, judge, TIMIT["path"], measure.folder / "results/e/textgrids"]
            )
        )
        assert min(scores[unit]["within_20ms"] for unit in ("words", "phones")) > 74


def test_wrong_transcripts_are_flagged():
    utterances, rng = list(listed(**TIMIT).values()), random.Random(0)
    texts, swapped = sorted({each.text for each in utterances}), set(rng.sample(range(120), 12))
    for index in sorted(swapped):
        utterances[index].text = rng.choice(
            [text for text in texts if text != utterances[index].text]
        )
    alignments = Aligner(method="pretrained").align(utterances, TIMIT["path"])
    flagged = {index for index, each in enumerate(alignments) if each.flag or each.failure}
    assert swapped <= flagged
    assert len(flagged - swapped) <= 2


def test_phone_classes(measure):
    corpus = TIMIT | {"exclude": {"sentence": ["sa1", "sa2"]}}
    found = measure(
        {"htm": {"top": ["readout", "counting"]}},
        task="phone_classes",
        corpus=corpus,
        split={"by": "dialect"},
        **SPEAKER,
    )
    assert found["htm readout"] <= 0.2
    assert found["htm counting"] <= 0.26


def test_articulators_help_on_the_synthetic_corpus(measure):
    corpus = {"format": "mocha", "path": str(CORPORA / "simulated_articulation")}
    models = {
        "audio": {"kind": "htm", "control": True},
        "both": {"kind": "htm", "features": {"streams": ["audio", "articulators"]}},
    }
    found = measure(
        models,
        task="phone_classes",
        corpus=corpus,
        split={"test": {"speaker": ["sim2"]}},
        **SPEAKER,
    )
    assert found["both"] < found["audio"]


def test_continuous_speech(measure):
    found = measure(
        {"temporal": {}},
        task="continuous",
        corpus={"format": "sphinx", "path": str(CORPORA / "an4")},
        split="given",
        **SPEAKER,
    )
    assert found["temporal"] < 0.059
