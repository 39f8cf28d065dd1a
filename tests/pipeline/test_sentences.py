"""Alignment, cutting, phone classes and continuous speech, on synthetic spelt sentences."""

import json
import shutil

import jiwer
import numpy as np
import parselmouth
import pytest
import soundfile
from helpers import errors, run, sentence_corpus, table, tone, wav, write

import phonotrace
from phonotrace.cli import main
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.corpora.utterance import Utterance
from phonotrace.stages import align

LEVELS = [{"nodes": 3, "points": 100}, {"points": 100, "span": 2}]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentences")
    sentence_corpus(folder / "c")
    wav(folder / "c/test/f1/short.wav", tone(0.1), 12_500)
    write(folder / "c/test/f1/short.txt", "B K M S U xqolu")
    corpus, classes = (
        {"format": "transcripts", "path": "c"},
        {"task": "phone_classes", "split": "given"},
    )
    shared = {"corpus": corpus, "features": {"normalize": "speaker"}, "split": "given"}
    one = {
        name: corpus | {"name": name, "include": {"speaker": [name]}} for name in ("f1", "f2", "f3")
    }
    experiments = {
        "aligned": {"task": "align", "corpus": corpus},
        "cut": shared
        | {"corpus": corpus | {"exclude": {"label": ["u"]}}, "models": {"t": {"kind": "temporal"}}},
        "classes": shared
        | classes
        | {
            "models": {"htm": {"kind": "htm", "levels": LEVELS}}
            | {kind: {"kind": kind} for kind in ("hmm", "minerva2", "knn", "gmm", "temporal")}
        },
        "generations": classes
        | {
            "corpus": one["f1"],
            "train_on": [one["f2"]],
            "test_on": [one["f3"]],
            "classes": {"vowel": ["iy", "ey", "eh", "uw"]},
            "models": {"htm": {"kind": "htm", "levels": LEVELS}},
        },
        "continuous": shared
        | {
            "task": "continuous",
            "models": {
                "htm": {"kind": "htm", "levels": LEVELS},
                "hmm": {"kind": "hmm"},
                "temporal": {"kind": "temporal"},
            },
        },
    }
    assert "xqolu (1, guessed)" in run(folder, experiments).stderr
    return folder


def test_alignment_writes_textgrids_and_an_impossible_file_fails_alone(work):
    (metrics,) = table(work, "aligned")
    (failed,) = [row for row in table(work, "aligned", "utterances") if row["status"] != "ok"]
    assert (metrics["trials"], metrics["errors"], failed["utterance"]) == (
        "41",
        "1",
        "test/f1/short",
    )
    path = work / "results/aligned/textgrids/train/f1/0.TextGrid"
    grid, tiers = parselmouth.read(str(path)), read_textgrid(path)
    assert grid.xmax == soundfile.info(work / "c/train/f1/0.wav").duration
    assert [each.label.upper() for each in tiers["words"]] == (
        work / "c/train/f1/0.txt"
    ).read_text().split()
    assert [
        (float(r["start"]), float(r["end"]), r["phone"])
        for r in table(work, "aligned", "phones")
        if r["utterance"] == "train/f1/0"
    ] == tiers["phones"]
    experiment = phonotrace.open_experiment(work / "results/aligned")
    frames = experiment.arrays("alignment")["phone"].values[
        experiment.frames("train/f1/0", "alignment", "phone_index")
    ]
    assert all(frames[int(50 * (start + end))] == label for start, end, label in tiers["phones"])


def test_corrections_are_fed_back_and_never_overwritten(work, tmp_path):
    corpus = {"format": "transcripts", "path": str(work / "c/train/f1")}
    aligner = {"model": str(work / "results/aligned/aligners/aligner.zarr")}
    run(tmp_path, {"a": {"task": "align", "corpus": corpus, "aligner": aligner}})
    grid = tmp_path / "results/a/textgrids/0.TextGrid"
    edited = write(grid, grid.read_text().replace('"IY1"', '"IH1"')).read_text()
    shutil.copy(grid, write(tmp_path / "mine/0.TextGrid", ""))
    run(tmp_path, {"a": {"task": "align", "corpus": corpus | {"corrections": "mine"}}})
    assert grid.read_text() == edited
    phones = {row["phone"] for row in table(tmp_path, "a", "phones") if row["utterance"] == "0"}
    assert "IH1" in phones
    assert "IY1" not in phones


def test_no_aligner_that_saw_a_test_utterance_labels_its_folds_training_data():
    for folds in (["\0train", "test", "\0train"], ["1", "2", "3", "1"]):
        groups = align._groups(
            [Utterance(str(n), held_out_in=fold) for n, fold in enumerate(folds)]
        ).values()
        assert sum(len(labelled) for _, labelled in groups) == len(folds)
        for training, labelled in groups:
            for tested in {each.held_out_in for each in training} - {"\0train"}:
                assert {each.held_out_in for each in labelled} == {tested}


def test_one_file_aligns_from_the_command_line(work, here, capsys):
    arguments = [
        "align",
        str(work / "c/train/f2/0.wav"),
        str(work / "c/train/f2/0.txt"),
        "-o",
        "one.TextGrid",
        "--format",
        "json",
    ]
    assert main(arguments) == 0
    words = [row["label"] for row in json.loads(capsys.readouterr().out) if row["tier"] == "words"]
    assert (
        words
        == [each.label for each in read_textgrid(here / "one.TextGrid")["words"]]
        == (work / "c/train/f2/0.txt").read_text().lower().split()
    )
    assert main(arguments) == 1


def test_words_are_cut_from_sentences(work):
    predictions = table(work, "cut", "predictions")
    assert {row["label"] for row in predictions} == set("BKMS")
    assert errors(work, "cut")["t"] < 0.15
    assert "automatic alignments" in table(work, "cut")[0]["note"]


def test_every_kind_detects_phone_classes(work):
    assert max(errors(work, "classes").values()) < 0.4
    assert errors(work, "classes", "found")["htm"] > 0.7
    detected = {
        row["class"]: int(row["found"]) + int(row["false"])
        for row in table(work, "classes", "detection")
        if row["model"] == "htm"
    }
    events = [row["class"] for row in table(work, "classes", "events") if row["model"] == "htm"]
    assert detected == {name: events.count(name) for name in detected}
    tiers = read_textgrid(work / "results/classes/textgrids/htm/test/f1/0.TextGrid")
    changes = [
        float(row["time"])
        for row in table(work, "classes", "transitions")
        if (row["model"], row["utterance"]) == ("htm", "test/f1/0")
    ]
    assert changes == [each.start for each in tiers["classes"][1:]]


def test_each_generation_is_tested_on_each_corpus_and_keeps_its_tree(work):
    assert sorted(errors(work, "generations")) == ["htm 1", "htm 1 f3", "htm 2", "htm 2 f3"]
    first, second = (
        phonotrace.load(
            work / f"results/generations/models/htm.generation-{n}/fold-test.zarr"
        ).model
        for n in (1, 2)
    )
    np.testing.assert_array_equal(
        first.tree_.nodes["audio.1.1"].points, second.tree_.nodes["audio.1.1"].points
    )
    assert second.unit_counts_.sum() > first.unit_counts_.sum()
    assert first.classes_.tolist() == ["other", "vowel"]


def test_continuous_word_error_is_jiwers(work, here):
    for row in table(work, "continuous"):
        own = [
            each
            for each in table(work, "continuous", "predictions")
            if each["model"] == row["model"]
        ]
        peer = jiwer.process_words(
            [each["label"] for each in own], [each["predicted"] for each in own]
        )
        assert len(own) == 17  # with the sentence that could not be aligned
        assert float(row["error_rate"]) == pytest.approx(peer.wer)
        assert [int(row[name]) for name in ("substitutions", "deletions", "insertions")] == [
            peer.substitutions,
            peer.deletions,
            peer.insertions,
        ]
        assert peer.wer < 0.3
    for name, model in (("continuous", "temporal"), ("classes", "htm")):
        assert main(["export", str(work / "results" / name), model, f"{name}.zarr"]) == 0
        rows = phonotrace.load(f"{name}.zarr").recognize(work / "c/train/f2/0.wav")
        assert len(rows) >= 4
        assert all(0 <= row["start"] < row["end"] and 0 < row["confidence"] <= 1 for row in rows)
    sentence, rate = soundfile.read(work / "c/train/f2/0.wav")
    padded = wav("padded.wav", np.pad(sentence / 20, rate), rate, subtype="FLOAT")
    model = phonotrace.load("continuous.zarr")
    plain, later = model.recognize(work / "c/train/f2/0.wav"), model.recognize(padded)
    assert [row["label"] for row in later] == [row["label"] for row in plain]
    assert later[1]["start"] - plain[1]["start"] == pytest.approx(1, abs=0.021)
