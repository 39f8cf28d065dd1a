"""What users stored in format 1 opens whole, and decides as it did."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import CORPORA, real

import phonotrace
from phonotrace.cli import main
from phonotrace.sheets import read_csv

MODELS = "temporal minerva2 hmm projected htm knn gmm svm classes continuous".split()  # noqa: SIM905
FULL_SIZED = CORPORA.parent / "released" / "format1.tar.gz"


def unpacked(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpacked(Path(__file__).with_name("format1.tar.xz"), tmp_path_factory.mktemp("format1"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_it_did_and_can_be_saved_again(stored, name, monkeypatch, tmp_path):
    monkeypatch.chdir(stored)
    phonotrace.save(phonotrace.load(f"models/{name}.zarr"), tmp_path / "again.zarr")
    alone, together = json.loads(Path("expected.json").read_text())[name]
    for path in (f"models/{name}.zarr", tmp_path / "again.zarr"):
        for one_speaker, expected in ((False, alone), (True, together)):
            files = dict.fromkeys(row["path"] for row in expected)
            rows = phonotrace.load(path).recognize(*files, one_speaker=one_speaker)
            assert rows == [pytest.approx(row, abs=0.005) for row in expected]


def test_an_episodic_model_still_explains_and_grows(stored):
    clip = stored / "audio/words/0.wav"
    for name in ("temporal", "minerva2"):
        recognizer = phonotrace.load(stored / f"models/{name}.zarr")
        assert recognizer.explain(clip)[0]["label"] == "A"
        frames, lengths = recognizer.frames([clip])
        model = recognizer.model.partial_fit(frames[::-1], ["reversed"], lengths)
        assert model.predict_proba(frames[::-1], lengths).argmax() == 2


def test_an_aligner_adds_no_stress_and_keeps_the_users(stored, tmp_path):
    clip = stored / "audio/sentences/0.wav"
    starts, _, labels = zip(
        *json.loads((stored / "expected.json").read_text())["aligner"], strict=True
    )
    assert {"EY1", "EH"} <= set(labels)
    phonotrace.save(phonotrace.load(stored / "models/aligner.zarr"), tmp_path / "again.zarr")
    for path in (stored / "models/aligner.zarr", tmp_path / "again.zarr"):
        found = phonotrace.load(path).align_file(clip, clip.with_suffix(".txt").read_text())
        assert tuple(span.label for span in found.phones) == labels
        assert [span.start for span in found.phones] == pytest.approx(starts, abs=0.02)


def test_results_open_whole(stored):
    results = phonotrace.open_experiment(stored / "results")
    assert sorted(results.metrics["model"]) == sorted(MODELS[:-2])
    for name in results.tables:
        assert len(results.table(name)) == len(read_csv(stored / f"results/{name}.csv")) > 0
    assert "temporal.scores" in results.stores
    for name in results.stores:
        assert results.arrays(name).load().attrs["phonotrace_format"] == 1
    assert np.isfinite(results.frames("audio/f1/0")).all()


@real
@pytest.mark.skipif(not FULL_SIZED.exists(), reason="no full-sized stores")
def test_full_sized_stores(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(unpacked(FULL_SIZED, tmp_path) / "format1")
    for table in sorted(Path("expected").glob("*.csv")):
        expected, model = read_csv(table), f"models/{table.stem}.zarr"
        if table.stem == "aligner":
            arguments = ["align", "sentences/v1/s3.flac", "sentences/v1/s3.txt", "--model", model]
        else:
            arguments = ["recognize", model, *dict.fromkeys(row["path"] for row in expected)]
        assert main([*arguments, "--format", "csv"]) == 0
        Path("found.csv").write_text(capsys.readouterr().out)
        found = read_csv(Path("found.csv"))
        assert [row["label"] for row in found] == [row["label"] for row in expected], table
        # The first pass now normalises by the frames near speech, which moves times a little.
        tolerance = 0.003 if table.stem == "aligner" else 0
        for column in {"start", "end"} & expected[0].keys():
            times = pytest.approx([float(row[column]) for row in expected], abs=tolerance)
            assert [float(row[column]) for row in found] == times, table
