import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import (
    CORPORA,
    command,
    configure,
    real,
    run,
    sentence_corpus,
    tone,
    wav,
    word_corpus,
    write,
)

from phonotrace.cli import main
from phonotrace.resources import ROOT


def test_check_counts_and_warns(here, capsys):
    corpus = word_corpus("c", "AB")
    wav("c/loud.wav", np.clip(9 * tone(), -1, 1))
    wav("c/quiet.wav", 0 * tone())
    shutil.copy("c/audio/f1/0.wav", "c/copy.wav")
    with (here / corpus["path"]).open("a") as file:
        file.write("loud.wav,x,Z,test\nquiet.wav,x,A,train\ncopy.wav,x,A,test\n")
    configure(here, {"e": {"corpus": corpus}})
    assert main(["check"]) == 0
    said = capsys.readouterr().out
    for part in (
        "5 speakers: f1 (10)",
        "A (22)",
        "12500 Hz (41)",
        "clipped, such as loud.wav",
        "silent, such as quiet.wav",
        "same audio",
        "no training token of them: Z",
    ):
        assert part in said
    assert not (here / "cache").exists()


def test_a_run_and_a_check_stop_with_every_problem(here):
    corpus = word_corpus("c", "A")
    write("c/audio/f1/0.wav", "junk")
    (here / "c/audio/f1/1.wav").unlink()
    experiments = {"e": {"corpus": corpus, "models": {"m": {"kind": "minerva2"}}}}
    for done in (run(here, experiments, ok=False), command(here, "check", ok=False)):
        assert all(
            part in done.stderr
            for part in (
                "2 of the 20",
                "0.wav: unreadable",
                "1.wav: No such file",
                "on_error: skip",
            )
        )


def described(source):
    assert (
        main(["init", str(source), "-o", "new.yaml"])
        == main(["check", "--configfile", "new.yaml"])
        == 0
    )
    (experiment,) = yaml.safe_load(Path("new.yaml").read_text())["experiments"].values()
    return experiment["corpus"]["format"], experiment["task"]


@pytest.mark.parametrize(
    ("make", "expected"),
    [(word_corpus, ("manifest", "words")), (sentence_corpus, ("transcripts", "align"))],
)
def test_init_writes_a_config_that_passes_the_check(here, make, expected):
    make("my data")
    assert described("my data") == expected
    assert main(["init", "my data", "-o", "new.yaml"]) == 1


def test_init_reads_a_feature_table(here):
    assert described(ROOT / "data/peterson_barney.csv") == ("table", "words")


@real
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("fsdd", "fsdd"),
        ("an4", "sphinx"),
        ("timit_sample", "timit"),
        ("arctic", "arctic"),
        ("librispeech", "librispeech"),
        ("simulated_articulation", "mocha"),
    ],
)
def test_init_knows_real_corpora(here, path, expected):
    assert described(CORPORA / path)[0] == expected


def test_names_in_any_script_are_printed_under_an_ascii_locale(here):
    configure(here, {"e": {"corpus": word_corpus("c", "AB", rename={"A": "Zoë"})}})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Zoë" in command(here, "check", env=ascii_only).stdout
