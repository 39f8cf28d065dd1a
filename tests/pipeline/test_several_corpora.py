"""One run of sweeps over corpora, tables of frames, and tests of one speaker."""

import json
import shutil
from itertools import product

import numpy as np
import pytest
from helpers import command, run, table, tone, wav, word_corpus, write

import phonotrace
from phonotrace.sheets import write_csv


def voices(folder, name, speakers, seed):
    """Each speaker has their own sound for each word, which tells nothing of anyone else's."""
    rng = np.random.default_rng(seed)
    rows = []
    for speaker, word, take in product(speakers, range(4), range(3)):
        centre = np.random.default_rng([speaker, word]).normal(size=2)
        for frame in range(4):
            x, y = centre + 0.001 * rng.normal(size=2)
            token = {"utterance": f"{speaker}-{word}-{take}", "speaker": speaker, "label": word}
            rows.append(token | {"time": frame / 100, "x": float(x), "y": float(y)})
    write_csv(folder / f"{name}.csv", rows)
    return {"format": "table", "path": f"{name}.csv", "columns": ["x", "y"]}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    own, again, later = (
        voices(folder, name, range(6), seed) for seed, name in enumerate(["own", "again", "later"])
    )
    others = voices(folder, "others", [8, 9], 3)
    audio = word_corpus(folder / "audio", "AB")
    wav(folder / "audio/audio/f1/0.wav", tone(9, 12_500), 12_500)
    one, two = (audio | {"name": s, "include": {"speaker": [s]}} for s in ("f1", "f2"))
    models = {"minerva2": {"power": 2000}}
    experiments = {
        "takes": {
            "corpus": own,
            "train_on": [[], [again], [again | {"speaker_prefix": "x", "name": "renamed"}]],
            "test_on": [[later], [others, later]],
            "models": models,
        },
        "หนึ่ง": {
            "corpus": [one, two | {"synthetic": True, "licensed": True}],
            "paper": "speaker_independent",
            "models": {"minerva2": {"power": [29, 2000], "frame_table": True}},
        },
    }
    run(folder, experiments)
    command(folder, "check")
    return folder


def test_other_takes_of_a_held_out_speaker_do_not_help(work):
    rates = {}
    for row in table(work, "takes"):
        params = json.loads(row["params"])
        trained = "".join(each.get("name", each["path"]) for each in params["train_on"])
        rates.setdefault((trained, params.get("test_on")), set()).add(float(row["error_rate"]))
    for tested in (None, "later"):
        assert min(rates["", tested] | rates["again.csv", tested]) > 0.5
        # Declared to be other people, the same voices are trained on, and give the answers away.
        assert rates["renamed", tested] == {0}
    assert {row["trials"] for row in table(work, "takes")} == {"72", "24"}
    assert "72 of the 72 utterances in again" in (work / "results/takes/summary.txt").read_text()
    listed = {row["corpus"] for row in table(work, "takes", "utterances")}
    assert listed == {"own", "again", "renamed", "later", "others"}


def test_each_swept_corpus_has_its_own_caveats_and_comparisons(work):
    def corpus(params):
        return json.loads(params)["corpus"]["name"]

    notes = {corpus(row["params"]): row["note"] for row in table(work, "หนึ่ง")}
    assert notes == {"f1": "", "f2": "synthetic data"}
    pairs = [
        (corpus(r["params"]), corpus(r["other_params"])) for r in table(work, "หนึ่ง", "comparisons")
    ]
    assert pairs == [("f1", "f1"), ("f2", "f2")]


def test_one_speaker_has_no_interval_and_is_not_the_papers_new_speaker(work):
    rows = table(work, "หนึ่ง")
    assert {row[key] for row in rows for key in ("ci_low", "ci_high", "paper_error_rate")} == {""}
    assert {row["p_speakers"] for row in table(work, "หนึ่ง", "comparisons")} == {""}
    for name in ("summary.txt", "report.html"):
        text = (work / "results/หนึ่ง" / name).read_text("utf-8")
        assert "one speaker has no interval" in text
        assert "audio/f1/0 (9.0 s" in text
        assert "> to <" not in text


def test_log_intensity_is_the_log_of_intensity(work):
    experiment = phonotrace.open_experiment(work / "results/หนึ่ง")
    for name in ("echoes", "echo_frames"):
        rows = experiment.table(name)
        assert np.isfinite(rows["log_intensity"]).all()
        np.testing.assert_allclose(np.exp(rows["log_intensity"]), rows["intensity"], 1e-6, 1e-300)


def test_a_generation_that_is_all_held_out_teaches_nothing(here):
    for speaker, name in product("abz", ("own", "more")):
        stem = f"{name}/{speaker}/1"
        wav(f"{stem}.wav", np.r_[tone(seed=ord(speaker) + len(name)), tone(hertz=3000)])
        write(f"{stem}.lab", "0.0 0.3 aa ах\n0.3 0.6 s\n", "cp1251")
        write(
            f"{stem}.csv", "time,язык\n" + "".join(f"{n / 100},{n}\n" for n in range(60)), "cp1251"
        )
    rows = "".join(f"own/{s}/1.wav,{s},ах,own/{s}/1.csv\n" for s in "ab")
    write("own.csv", f"path,speaker,text,articulators\n{rows}", "cp1251")
    own = {"format": "manifest", "path": "own.csv", "annotations": "labels", "encoding": "cp1251"}
    shutil.copytree("own", "labels/own")
    more = {"format": "transcripts", "path": "more", "encoding": "cp1251"}
    experiment = {
        "task": "phone_classes",
        "corpus": own,
        "split": {"test": {"speaker": "a"}},
        "train_on": [more | {"include": {"speaker": speaker}} for speaker in "az"],
        "models": {"htm": {"levels": [{"points": 10, "groups": 3}]}},
    }
    run(here, {"e": experiment})
    folders = (here / f"results/e/models/htm.generation-{n}" for n in (1, 2, 3))
    frames = [phonotrace.load(each / "fold-test.zarr").model.unit_counts_.sum() for each in folders]
    assert frames[0] == frames[1] < frames[2]
