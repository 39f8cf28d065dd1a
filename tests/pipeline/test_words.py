"""One run of `task: words`, and everything that a user then does with it."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from threading import Timer

import numpy as np
import pytest
import xarray
from helpers import command, errors, run, table, tone, wav, word_corpus, write

import phonotrace
from phonotrace.cli import main
from phonotrace.store import FORMAT_VERSION

HOSTILE = '<b>&"$x^'


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a wörk") / "dir"
    corpus = word_corpus(folder / "corpus", rename={"A": HOSTILE, "B": "=NA"})
    with Path(corpus["path"]).open("a") as file:
        file.write("absent.wav,f1,C,test,f,1\n")
    corpus |= {"on_error": "skip", "synthetic": True}
    models = {
        "episodic": {
            "kind": "minerva2",
            "power": [3, 29, "auto"],
            "echo_of": "sex",
            "weights": "attention",
            "frame_table": True,
        },
        "hmm": {"kind": "hmm", "mixtures": [1, 2]},
        **{kind: {"kind": kind} for kind in ("temporal", "htm", "svm", "knn", "gmm")},
    }
    vowels = {
        "format": "table",
        "path": "bundled:peterson_barney.csv",
        "label": "Vowel",
        "speaker": "Speaker",
        "columns": ["F0", "F1", "F2", "F3"],
    }
    experiments = {
        "all": {
            "corpus": corpus,
            "features": {"normalize": "speaker"},
            "split": "given",
            "models": models,
        },
        "held out": {
            "corpus": corpus,
            "split": {"given": True, "hold_out": "speaker"},
            "noise": ["clean", -5],
            "paper": "speaker_independent",
            "models": {"m": {"kind": "minerva2"}},
        },
        "vowels": {
            "corpus": vowels,
            "split": {"by": "speaker"},
            "models": {
                "m": {"kind": "minerva2", "power": [3, 29, 61]},
                "scaled": {"kind": "minerva2", "features": {"normalize": "global"}},
            },
        },
    }
    assert "95% interval" in run(folder, experiments).stdout
    return folder


def test_the_tables_follow_the_interface(work):
    metrics, predictions = table(work, "all"), table(work, "all", "predictions")
    assert list(metrics[0])[:6] == ["model", "kind", "params", "trials", "errors", "error_rate"]
    assert list(predictions[0])[:6] == [
        "model",
        "params",
        "utterance",
        "label",
        "predicted",
        "confidence",
    ]
    for row in metrics:
        own = [
            each
            for each in predictions
            if (each["model"], each["params"]) == (row["model"], row["params"])
        ]
        assert (len(own), sum(each["label"] != each["predicted"] for each in own)) == (
            int(row["trials"]),
            int(row["errors"]),
        )
        assert float(row["ci_low"]) <= float(row["error_rate"]) <= float(row["ci_high"])
        assert "synthetic" in row["note"]
    assert max(rate for name, rate in errors(work, "all").items() if name != "episodic 3") < 0.4
    (failed,) = [row for row in table(work, "all", "utterances") if row["status"] != "ok"]
    assert "absent.wav" in failed["reason"]


def test_peterson_and_barney_gives_the_known_counts(work):
    assert errors(work, "vowels", "errors") == pytest.approx(
        {"m 3": 561, "m 29": 272, "m 61": 240, "scaled": 224}, abs=2
    )


def test_a_held_out_speaker_is_not_in_the_memory(work):
    experiment = phonotrace.open_experiment(work / "results" / "held out")
    memory, scores = (
        experiment.arrays("memory").load(),
        experiment.arrays("m.noise-clean.scores").load(),
    )
    speaker, probe = scores["fold"].values[0], scores["utterance"].values[0]
    others = (memory["speaker"] != speaker).values[memory["episode"]]
    model = phonotrace.Minerva2().fit(
        memory["traces"].values[others], memory["label"].values[memory["episode"]][others]
    )
    np.testing.assert_allclose(
        scores["scores"][0, 0],
        model.decision_function([experiment.frames(probe).values])[0],
        rtol=1e-4,
    )


def test_noise_hurts_and_a_stand_in_is_called_one(work):
    clean, noisy = table(work, "held out")
    assert int(noisy["errors"]) > int(clean["errors"])
    assert (clean["paper_error_rate"], noisy["paper_error_rate"]) == ("0.275", "")
    assert "not a replication" in clean["note"]


def test_echo_tables_are_tidy(work):
    experiment = phonotrace.open_experiment(work / "results" / "all")
    trials, frames = experiment.table("echoes"), experiment.table("echo_frames")
    np.testing.assert_allclose(trials.filter(like="echo_sex_").sum(axis=1), 1, atol=1e-4)
    np.testing.assert_allclose(
        frames.groupby(["params", "utterance"], sort=False)["intensity"].mean(),
        trials["intensity"],
        rtol=1e-6,
    )
    assert set(trials["attention"]) == {"1", "2", "3"}
    assert "=NA" in set(experiment.predictions["label"])


@pytest.mark.filterwarnings("error")
def test_plain_xarray_opens_every_store(work):
    paths = [*work.glob("results/all/*.zarr"), *work.glob("results/all/models/*/*.zarr")]
    assert len(paths) > 12
    for path in paths:
        assert xarray.open_zarr(path).load().attrs["phonotrace_format"] == FORMAT_VERSION
    features = xarray.open_zarr(work / "results/all/features.zarr")
    assert features["features"].sizes == {"frame": int(features["n_frames"].sum()), "feature": 39}


@pytest.mark.parametrize(
    "choice", ["temporal", "htm", "hmm --set mixtures=2", "episodic --set power=29"]
)
def test_an_exported_model_repeats_the_runs_decisions(work, choice, here, capsys):
    model, *options = choice.split()
    assert main(["export", str(work / "results/all"), model, "model.zarr", *options]) == 0
    rows = [
        row
        for row in table(work, "all", "predictions")
        if row["model"] == model
        and row["speaker"] == "f2"
        and row["params"] in ("{}", '{"mixtures": 2}', '{"power": 29}')
    ]
    capsys.readouterr()
    assert (
        main(
            [
                "recognize",
                "model.zarr",
                str(work / "corpus/audio/f2"),
                "--one-speaker",
                "--format",
                "json",
            ]
        )
        == 0
    )
    heard = {each["path"]: each["label"] for each in json.loads(capsys.readouterr().out)}
    assert [heard[str(work / "corpus" / row["path"])] for row in rows] == [
        row["predicted"] for row in rows
    ]


def test_explain_names_the_episode_and_its_time(work, here, capsys):
    assert main(["export", str(work / "results/held out"), "m", "model.zarr"]) == 1
    assert "choose one with --set" in capsys.readouterr().err
    assert (
        main(["export", str(work / "results/held out"), "m", "model.zarr", "--set", "noise=clean"])
        == 0
    )
    for row in phonotrace.load("model.zarr").explain(work / "corpus/audio/f1/0.wav", episodes=1):
        assert row["path"] == "audio/f1/0.wav"
        assert row["start"] <= row["time"] <= row["end"]
    assert (
        main(
            [
                "recognize",
                "model.zarr",
                str(wav("other_rate.wav", tone(rate=44_100), 44_100)),
                "absent.wav",
            ]
        )
        == 1
    )
    assert "absent.wav" in capsys.readouterr().err


def test_inspect_says_where_an_array_came_from(work, here, capsys):
    store = str(work / "results/all/features.zarr")
    assert main(["inspect", store]) == main(["inspect", str(work / "results/all")]) == 0
    assert main(["inspect", store, "--utterance", "audio/f1/0", "--plot", "frames.png"]) == 0
    said = capsys.readouterr().out
    assert all(part in said for part in ("feature: 39", "from: ingest/", "memory.zarr"))
    assert Path("frames.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_works_offline_and_text_stays_text(work, here):
    probe = """<script>addEventListener("load", async () => {
        const all = (name) => [...document.querySelectorAll(name)];
        const loads = (audio) => new Promise((done) => {
            audio.onloadedmetadata = () => done(true);
            audio.onerror = () => done(false);
            audio.load();
        });
        const requests = performance.getEntriesByType("resource");
        console.log("FOUND " + JSON.stringify({
            requests: requests.filter((each) => !each.name.startsWith("data:")).length,
            broken: all("img").filter((each) => !each.naturalWidth).length,
            images: all("img").length,
            playable: await loads(all("audio")[0]),
            overflows: document.documentElement.scrollWidth > innerWidth,
            label: all("td").some((cell) => cell.textContent === LABEL),
            markup: all("td b").length,
        }));
    });</script>""".replace("LABEL", json.dumps(HOSTILE))
    page = write(
        here / "report.html", (work / "results/all/report.html").read_text("utf-8") + probe
    )
    flags = """headless disable-gpu disable-quic no-first-run disable-background-networking
        disable-component-update disable-sync enable-logging=stderr window-size=500,900"""
    flags += " no-sandbox" * (os.getuid() == 0)
    arguments = [
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={here}/profile",
        page.as_uri(),
    ]
    with subprocess.Popen(
        ["chromium", *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as browser:
        (limit := Timer(120, os.killpg, [browser.pid, signal.SIGKILL])).start()
        # Any error on the page would reach the console before the probe's line.
        line = next(line for line in browser.stderr if ":CONSOLE" in line)
        limit.cancel()
        os.killpg(browser.pid, signal.SIGKILL)
    found = json.loads(line.partition("FOUND ")[2].partition('", source')[0])
    assert found.pop("images") > 4
    assert found == {
        "requests": 0,
        "broken": 0,
        "playable": True,
        "overflows": False,
        "label": True,
        "markup": 0,
    }


def test_an_edited_table_is_kept(work):
    edited = write(work / "results/vowels/metrics.csv", "my notes")
    (work / "results/vowels/summary.txt").unlink()
    command(work, "run", "--quiet", "all")
    assert edited.with_name("metrics.edited-1.csv").read_text() == "my notes"
    assert len(table(work, "vowels")) == 4
