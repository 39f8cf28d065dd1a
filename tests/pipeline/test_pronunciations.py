"""Lexicons, stress and guesses in a run."""

import json
from pathlib import Path

import pytest
from helpers import DEMO_RATE, configure, demo_tokens, run, sentence_corpus, table, wav, write

from phonotrace import InputError
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.cli import main
from phonotrace.plan.config import load_config
from phonotrace.plan.data import Preparation
from phonotrace.plan.sources import Sources

CORPUS = {"format": "transcripts", "path": "c/test/f1"}


def alignment_job(**settings):
    configure(".", {"e": {"task": "align", "corpus": CORPUS} | settings})
    (planned,) = load_config(["config.yaml"]).experiments["e"]
    return Preparation(Sources(), 600).of(planned).alignments[0]


def test_a_run_writes_stress_and_its_guesses_and_names_its_model(here):
    sentence_corpus("c")
    transcript = Path("c/test/f1/0.txt")
    write(
        transcript, transcript.read_text().replace("K", "Kaiy").replace("B", "Biee") + " [a bang]"
    )
    aligned = {"task": "align", "corpus": CORPUS}
    run(".", {"marked": aligned, "plain": aligned | {"aligner": {"stress": False}}})
    marked, plain = ({row["phone"] for row in table(".", e, "phones")} for e in ("marked", "plain"))
    assert {"EH1", "spn"} <= marked
    assert {phone.rstrip("012") for phone in marked} == plain
    assert (
        "pretrained English model (method: refined)"
        in Path("results/marked/summary.txt").read_text()
    )
    guessed = {
        row["word"] for row in table(".", "marked", "words") if row["pronunciation"] == "guessed"
    }
    files = list(Path("results").glob("*/guessed_lexicon.txt"))
    assert guessed
    assert [set(Lexicon.read(path).entries) for path in files] == [guessed, guessed]


def test_planning_sees_probabilities_stress_and_mistyped_phones(here):
    sentence_corpus("c")
    jobs = []
    for probability in (0.5, 0.25):
        write("own.dict", f"b 1 B IY1\nb {probability} B IH1\n")
        jobs.append(alignment_job(lexicon="own.dict"))
    assert jobs[0].key != jobs[1].key
    assert Lexicon.of(**jobs[1].context["lexicon"]) == Lexicon.read("own.dict")
    assert alignment_job().params["stress"]
    assert not alignment_job(task="continuous").params["stress"]
    write("own.dict", "b B IY1\nk K EI1\n")
    with pytest.raises(InputError, match=r"own.dict, line 2: 'EI1'"):
        alignment_job(lexicon="own.dict")


def test_phone_labels_without_text_are_aligned_as_they_stand(here):
    wav("c/JW11/tp001.wav", next(iter(demo_tokens("B")))["signal"], DEMO_RATE)
    write("c/JW11/tp001.lab", "0 0.05 sil\n0.05 0.1 b\n0.1 0.3 iy\n")
    run(here, {"e": {"task": "align", "corpus": {"format": "xrmb", "path": "c"}}})
    assert [row["phone"] for row in table(here, "e", "phones")] == ["B", "IY1"]


def test_one_files_guesses_can_be_corrected_and_passed_back(here, capsys):
    wav("a.wav", next(iter(demo_tokens("B")))["signal"], DEMO_RATE)
    assert main(["align", "a.wav", "Biee", "-o", "a.TextGrid"]) == 0
    assert "pretrained English model" in capsys.readouterr().err
    assert list(Lexicon.read(Path("a.guessed_lexicon.txt")).entries) == ["biee"]
    write("a.guessed_lexicon.txt", "biee\tB IY1\n")
    arguments = ["--lexicon", "a.guessed_lexicon.txt", "--no-stress", "--format", "json"]
    assert main(["align", "a.wav", "Biee", *arguments]) == 0
    word, *phones = json.loads(capsys.readouterr().out)
    assert word["pronunciation"] == "listed"
    assert [row["label"] for row in phones] == ["B", "IY"]
