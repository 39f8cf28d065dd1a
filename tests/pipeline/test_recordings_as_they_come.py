"""Quiet, padded and overlong recordings, through a run and through exported models."""

import shutil

import numpy as np
import pytest
import soundfile
from helpers import DEMO_RATE, command, demo_tokens, run, table, tone, wav, word_corpus, write

import phonotrace
from phonotrace import InputError, Minerva2
from phonotrace.cli import main

MODELS = {
    "temporal": {},
    "hmm": {"states": 6},
    "minerva2": {},
    "paper": {"kind": "minerva2", "features": {"normalize": "none"}},
}
PADDING = 0.6


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("recordings"), np.random.default_rng(0)
    clean = word_corpus(folder / "clean")
    shutil.copytree(folder / "clean", folder / "untidy")
    for number, path in enumerate(sorted(folder.glob("untidy/audio/*/*.wav"))):
        signal = soundfile.read(path)[0] * rng.choice([0.05, 0.3, 1])
        pads = (number % 2) * 0.03 * signal.std() * rng.standard_normal((2, 7500))
        wav(path, np.r_[pads[0], signal, pads[1]], DEMO_RATE, subtype="FLOAT")
    shutil.copytree(folder / "clean", folder / "long")
    wav(
        folder / "long/long.wav",
        np.tile(np.concatenate([r["signal"] for r in demo_tokens("OW")]), 2),
        DEMO_RATE,
    )
    with (folder / "long/words.csv").open("a") as file:
        file.write("long.wav,f1,A,train,f,1\n")
    experiments = {
        name: {
            "corpus": clean | {"path": f"{name}/words.csv"},
            "features": {"normalize": "speaker"},
            "models": MODELS,
        }
        for name in ("clean", "untidy", "long")
    }
    run(folder, experiments)
    for name in MODELS:
        assert (
            main(["export", str(folder / "results/clean"), name, str(folder / f"{name}.zarr")]) == 0
        )
    return folder


def answers(work, experiment, model):
    rows = table(work, experiment, "predictions")
    return np.array([row["predicted"] for row in rows if row["model"] == model])


@pytest.mark.parametrize("model", ["temporal", "hmm", "minerva2"])
def test_an_untidy_corpus_gives_the_same_answers(work, model):
    assert np.sum(answers(work, "untidy", model) != answers(work, "clean", model)) <= 1


def test_an_overlong_token_changes_nothing_else(work):
    assert table(work, "long", "predictions") == table(work, "clean", "predictions")
    assert "such as long, are too long" in (work / "results/long/summary.txt").read_text()


def test_the_papers_model_hears_the_stored_features(work):
    results = phonotrace.open_experiment(work / "results/untidy")
    sides = {"train": [], "test": []}
    for row in table(work, "untidy", "utterances"):
        sides[row["split"]].append((results.frames(row["utterance"]).values, row["label"]))
    model = Minerva2().fit(*zip(*sides["train"], strict=True))
    expected = model.class_scores([frames for frames, _ in sides["test"]])
    np.testing.assert_allclose(results.arrays("paper.scores")["scores"][:, 0], expected, atol=1e-3)


def test_times_still_refer_to_the_recording(work):
    results = phonotrace.open_experiment(work / "results/untidy")
    assert results.arrays("minerva2.scores")["time"].min() > PADDING - 0.02
    model = phonotrace.load(work / "temporal.zarr")
    plain, padded = (model.explain(work / name / "audio/f1/0.wav") for name in ("clean", "untidy"))
    assert padded[0]["start"] - plain[0]["start"] == pytest.approx(PADDING, abs=0.031)


@pytest.mark.parametrize("name", ["temporal", "hmm", "minerva2"])
def test_an_exported_model(work, name, here):
    model = phonotrace.load(work / f"{name}.zarr")
    assert model.model.calibrate == "new_speakers"
    for one_speaker in (False, True):
        clean, untidy = (
            model.recognize(*sorted(work.glob(f"{folder}/audio/f1/*")), one_speaker=one_speaker)
            for folder in ("clean", "untidy")
        )
        assert [row["label"] for row in untidy] == [row["label"] for row in clean]
        sounds = [0.1 * np.random.default_rng(0).standard_normal(60_000), tone(), np.zeros(8000)]
        files = [wav(f"{number}.wav", each) for number, each in enumerate(sounds)]
        assert (
            max(row["confidence"] for row in model.recognize(*files, one_speaker=one_speaker)) < 0.3
        )


def test_a_folds_minerva2_is_as_sure_outside_the_run(work, here):
    command(here, "export", work / "results/clean", "paper", "fold.zarr", "--fold", "test")
    rows = [row for row in table(work, "clean", "predictions") if row["model"] == "paper"]
    found = phonotrace.load("fold.zarr").recognize(*(work / "clean" / row["path"] for row in rows))
    np.testing.assert_allclose(
        [row["confidence"] for row in found], [float(row["confidence"]) for row in rows], atol=1e-3
    )


def test_saving_never_takes_a_users_files_with_it(work, here):
    model = phonotrace.load(work / "hmm.zarr")
    phonotrace.save(model, "model.zarr")
    phonotrace.save(model, "model.zarr")
    for name in ("notes.txt", "model.classes/notes.txt", "mine/zarr.json"):
        note = write(f"model.zarr/{name}", "mine")
        with pytest.raises(InputError, match="not part of the model"):
            phonotrace.save(model, "model.zarr")
        assert note.read_text() == "mine"
        note.unlink()
    (here / "link.zarr").symlink_to(work / "hmm.zarr")
    (here / "dangling.zarr").symlink_to("nowhere")
    for name in ("link.zarr", "dangling.zarr"):
        with pytest.raises(InputError, match="choose another name"):
            phonotrace.save(model, name)
        assert (here / name).is_symlink()
