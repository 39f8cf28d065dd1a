"""Choosing a run's model, from a working directory or from a copy of its results."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import table
from workdirs import as_first_release

from phonotrace import InputError, load
from phonotrace.cli import main
from phonotrace.commands.export import choose
from phonotrace.sheets import read_csv

HMM = "h --set features.normalize=global --set mixtures=2"


def exported(results, choice):
    """The files of the exported store."""
    model, *options = choice.split()
    assert main(["export", str(results), model, "out.zarr", *options]) == 0
    files = {path: path.read_bytes() for path in Path("out.zarr").rglob("*") if path.is_file()}
    shutil.rmtree("out.zarr")
    return files


@pytest.mark.parametrize("choice", [f"{HMM} --fold f1", HMM, "m --fold Zoe", "m"])
def test_a_copy_of_the_results_exports_the_same_model(finished_run, here, choice):
    shutil.copytree(finished_run / "results/e", "copy")
    assert exported("copy", choice) == exported(finished_run / "results/e", choice)


@pytest.mark.parametrize("fold", ["f1", "Zoe"])
def test_a_folds_memory_holds_every_speaker_but_its_own(finished_run, here, fold):
    assert main(["export", str(finished_run / "results/e"), "m", "m.zarr", "--fold", fold]) == 0
    manifest = read_csv(finished_run / "corpus/words.csv")
    expected = [row["path"] for row in manifest if row["speaker"] != fold]
    assert sorted(load("m.zarr").episodes.path) == sorted(expected)


@pytest.mark.parametrize("fold", ["f1", "Zoe"])
@pytest.mark.parametrize(
    ("choice", "params"), [("m", {}), (HMM, {"features.normalize": "global", "mixtures": 2})]
)
def test_a_folds_model_answers_as_it_did_in_the_run(finished_run, here, choice, params, fold):
    model, *options = choice.split()
    results = str(finished_run / "results/e")
    assert main(["export", results, model, "m.zarr", *options, "--fold", fold]) == 0
    rows = [
        row
        for row in table(finished_run, "e", "predictions")
        if (row["model"], json.loads(row["params"]), row["speaker"]) == (model, params, fold)
    ]
    assert len(rows) == 10
    heard = load("m.zarr").recognize(*(finished_run / "corpus" / row["path"] for row in rows))
    assert [row["label"] for row in heard] == [row["predicted"] for row in rows]
    confidences = [float(row["confidence"]) for row in rows]
    assert [row["confidence"] for row in heard] == pytest.approx(confidences, abs=1e-3)


def test_an_unknown_fold_is_refused_with_the_nearest_name(finished_run, here, capsys):
    assert main(["export", str(finished_run / "results/e"), "m", "m.zarr", "--fold", "zoe"]) == 1
    assert "there is no fold 'zoe'; did you mean 'Zoe'?" in capsys.readouterr().err
    assert not Path("m.zarr").exists()


def test_a_copy_of_the_first_releases_results_exports_its_fold_models(finished_run, here, capsys):
    as_first_release(Path(shutil.copytree(finished_run / "results/e", "copy")))
    choices = [
        f"{HMM} --fold f1",
        f"{HMM} --fold Zoe",
        "h --set normalize=none mixtures=1 --fold f1",
    ]
    models = [exported("copy", choice) for choice in choices]
    assert models == [exported(finished_run / "results/e", choice) for choice in choices]
    assert models[0] != models[1] != models[2] != models[0]
    assert main(["export", "copy", "h", "out.zarr", *HMM.split()[1:]]) == 1
    assert "give --fold, from " in capsys.readouterr().err
    assert main(["export", "copy", "m", "out.zarr", "--fold", "f1"]) == 1
    assert "run the experiment again" in capsys.readouterr().err


def test_a_copy_with_broken_links_is_explained(finished_run, here, capsys):
    shutil.copytree(finished_run / "results/e", "copy", symlinks=True)
    assert main(["export", "copy", "m", "out.zarr"]) == 1
    assert "cp -rL" in capsys.readouterr().err


RUNS = [
    {
        "model": "m",
        "swept": {"power": power, "features.streams": streams, "weights": "my column"},
        "features": {"normalize": "global"},
        "settings": {"power": power, "balance": True},
    }
    for power in (3, 29)
    for streams in (["audio"], ["audio", "articulators"])
]


@pytest.mark.parametrize(
    "choices",
    [
        ["power=29", "streams=audio+articulators"],
        ["power=29.0", "features.streams=[audio, articulators]"],
        ["models.m.power=29", "streams=audio,articulators", "weights=my column"],
        ["power=29", "streams=audio+articulators", "features.normalize=global", "balance=true"],
    ],
)
def test_a_choice_can_be_written_as_in_the_summary_or_the_config(choices):
    assert choose(RUNS, "m", choices) is RUNS[3]


@pytest.mark.parametrize("other", ["power", "wer=29", "power=2", "normalize=none", "nosuch=1"])
def test_a_choice_that_no_run_had_is_refused(other):
    with pytest.raises(InputError, match="choose one with --set"):
        choose(RUNS, "m", ["power=29", "streams=audio", other])
