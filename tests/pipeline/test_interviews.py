"""From a stereo interview and its transcript to the TextGrids that new-fave reads."""

import json
import shutil
import warnings
from pathlib import Path

import pytest
import yaml
from aligned_textgrid import AlignedTextGrid, Phone, Word
from helpers import command, configure, table, write
from interviews import (
    WRITERS,
    as_praat_reads,
    by_speaker,
    conversation,
    elan,
    fave,
    praat,
    save_elan,
)

import phonotrace
from phonotrace.alignment.aligner import Aligner
from phonotrace.cli import main
from phonotrace.corpora.utterance import Span
from phonotrace.stages import evaluate_align
from phonotrace.stages.work import Work

SCRIPT = [("Lee", "B K M"), ("Kim", "S U"), ("Lee", "M S"), ("Kim", "K B U")]
OTHER_TIERS = {"notes": [(1.0, 2.0, "a door closes")], "bell": [(0.5, "ding")], "spare": []}


def said_by(speaker):
    return " ".join(text for who, text in SCRIPT if who == speaker).lower().split()


@pytest.fixture(scope="module")
def interviews(tmp_path_factory):
    """After `init` and `run` on two interviews, whose speakers and channels differ."""
    folder = tmp_path_factory.mktemp("interviews")
    turns = conversation(folder / "talks/praat.wav", SCRIPT)
    tiers = by_speaker(turns) | OTHER_TIERS
    tiers["Kim"].append((0.01, 0.013, "B K"))
    praat(folder / "talks/praat.TextGrid", tiers, 9)
    renamed = [({"Lee": "A", "Kim": "B"}[who], text) for who, text in SCRIPT]
    document = elan(conversation(folder / "talks/elan.wav", renamed, [(0.2, 1), (1, 0.2)]))
    save_elan(folder / "talks/elan.eaf", document)
    write(folder / "init.txt", command(folder, "init", "talks").stdout)
    command(folder, "run", "-j", 1, "--quiet", "rules")
    return folder


def as_new_fave_reads(path):
    with warnings.catch_warnings(action="ignore"):
        return AlignedTextGrid(str(path), entry_classes=[Word, Phone])


def test_init_and_run_say_what_they_chose(interviews):
    summary = (interviews / "results/talks/summary.txt").read_text()
    for text in ((interviews / "init.txt").read_text(), summary):
        assert "'notes' (it is named like notes)" in text
        assert "elan.wav (A on 2, B on 1), praat.wav (Lee on 1, Kim on 2)" in text
    assert "8 of 9 aligned" in summary
    assert "error" not in summary
    assert "Not aligned: praat/Kim@0.01" in summary


def test_new_fave_finds_each_speakers_words_and_vowels(interviews):
    for name, speakers in (("praat", ["Lee", "Kim"]), ("elan", ["group_0", "group_1"])):
        grid = as_new_fave_reads(interviews / f"results/talks/textgrids/{name}.TextGrid")
        assert [group.name for group in grid] == speakers
        for group, speaker in zip(grid, ("Lee", "Kim"), strict=True):
            words = [word for word in group.Word if word.label]
            assert [word.label.lower() for word in words] == said_by(speaker)
            assert all(any(phone.label[0] in "AEIOU" for phone in word) for word in words)


def test_the_second_textgrid_has_every_tier(interviews):
    given = as_praat_reads(interviews / "talks/praat.TextGrid")
    aligned = as_praat_reads(interviews / "results/talks/textgrids/praat.TextGrid")
    whole = as_praat_reads(interviews / "results/talks/textgrids_all_tiers/praat.TextGrid")
    kept = [(name, entries) for name, entries in whole.items() if "untranscribed" not in name]
    assert kept == list((given | aligned).items())


def test_new_fave_misreads_own_tiers_even_after_the_words_and_phones(interviews, here):
    """This is why there are two TextGrids."""
    aligned = as_praat_reads(interviews / "results/talks/textgrids/praat.TextGrid")
    notes = dict.fromkeys(("notes", "more notes"), OTHER_TIERS["notes"])
    grid = as_new_fave_reads(praat("a.TextGrid", aligned | notes, 9))
    assert "a door closes" in grid[2].Phone.labels
    with pytest.raises(TypeError):
        as_new_fave_reads(praat("b.TextGrid", aligned | OTHER_TIERS, 9))


def test_an_edit_to_any_tier_makes_the_results_stale(interviews, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(interviews, tmp_path / "copy", symlinks=True))
    assert main(["status"]) == 0
    assert "evaluate" not in capsys.readouterr().out
    grid = Path("talks/praat.TextGrid")
    write(grid, grid.read_text().replace("ding", "dong"))
    assert main(["status"]) == 0
    assert "evaluate" in capsys.readouterr().out


def test_untranscribed_sound_is_published(interviews, here):
    (job,) = interviews.glob("cache/align/*/")
    (ingest,) = interviews.glob("cache/ingest/*/")
    (evaluation,) = interviews.glob("cache/evaluate/*/provenance.json")
    aligned = shutil.copytree(job, here / "aligned")
    records = json.loads((aligned / "alignments.json").read_text())
    for name, record in records.items():
        record["untranscribed"] = [[0.25, 0.5, "untranscribed"]] if name == "praat/Lee@0.25" else []
    write(aligned / "alignments.json", json.dumps(records))
    output = write(here / "results/e/summary.txt", "").parent
    params = json.loads(evaluation.read_text())["params"]
    inputs = {"aligned0": [aligned], "ingest0": [ingest]}
    evaluate_align.run(Work("evaluate", output, params, inputs, {}, (), {}, 1, here / "log"))
    (row,) = phonotrace.open_experiment(output).table("untranscribed").to_dict("records")
    assert [row[key] for key in ("speaker", "path", "start", "end")] == [
        "Lee",
        "praat.wav",
        0.25,
        0.5,
    ]
    whole = as_praat_reads(output / "textgrids_all_tiers/praat.TextGrid")
    assert whole["Lee - untranscribed"] == [(0.25, 0.5, "untranscribed")]
    assert len(as_praat_reads(output / "textgrids/praat.TextGrid")) == 4
    assert table(here, "e", "words") == table(interviews, "talks", "words")
    assert "0.2 s of sound that the transcripts leave out" in (output / "summary.txt").read_text()


def test_check_takes_a_channel_for_each_tier_and_lists_no_sentences(interviews, here, capsys):
    corpus = {"format": "textgrid", "path": str(interviews / "talks"), "on_error": "skip"}
    corpus |= {"tiers": ["Lee", "Kim"], "channel": {"Lee": 1, "Kim": 2}}
    configure(here, {"e": {"task": "align", "corpus": corpus}})
    assert main(["check"]) == 0
    printed = capsys.readouterr().out
    assert "Kim (3), Lee (2)" in printed
    assert "Channels chosen" not in printed
    assert "labels" not in printed


def test_init_names_a_damaged_transcript_and_does_not_take_folders_for_labels(here, capsys):
    turns = conversation("c/ann/a.wav", SCRIPT)
    write("c/ann/a.eaf", "<ANNOTATION_DOCUMENT>")
    assert main(["init", "c"]) == 1
    assert "a.eaf: not a valid ELAN file" in capsys.readouterr().err
    Path("c/ann/a.eaf").unlink()
    write("c/ann/a.tsv", "code\tspeaker\tstart\tend\ttext\n" + fave(turns))
    assert main(["init", "c"]) == 0
    assert yaml.safe_load(Path("config.yaml").read_text())["experiments"]["c"]["task"] == "align"


@pytest.mark.parametrize("name", ["binary.TextGrid", "elan.eaf", "fave.tsv", "chat.cha"])
def test_one_interview_aligns_from_python(here, name):
    turns = conversation("a.wav", SCRIPT[:2])
    aligned = phonotrace.align("a.wav", WRITERS[name](Path(name), turns))
    assert [
        (turn.speaker, turn.channel, " ".join(word.label.upper() for word in found.words))
        for turn, found in aligned.turns
    ] == [("Lee", 1, "B K M"), ("Kim", 2, "S U")]


def test_one_interview_aligns_from_the_command_line(here, capsys, monkeypatch):
    turns = conversation("a.wav", SCRIPT)
    write("a.txt", fave([*turns, ("Kim", 0, 0.002, "B"), ("Kim", 0.01, 0.2, "...")]))
    align = Aligner.fit_align

    def with_untranscribed(*arguments):
        alignments = align(*arguments)
        for each in alignments:
            each.untranscribed = []
        alignments[0].untranscribed = [Span(0.25, 0.3, "untranscribed")]
        return alignments

    monkeypatch.setattr(Aligner, "fit_align", with_untranscribed)
    arguments = ["align", "a.wav", "a.txt", "--format", "json", "--channel", "Kim=1"]
    assert main([*arguments, "-o", "out.TextGrid"]) == 0
    printed = capsys.readouterr()
    rows = json.loads(printed.out)
    words = [(row["speaker"], row["label"].upper()) for row in rows if row["tier"] == "words"]
    assert words == [(who, word) for who, text in SCRIPT for word in text.split()]
    assert list(rows[-1].values()) == ["Lee", "untranscribed", "untranscribed", 0.25, 0.3]
    assert "a.wav (Lee on 1)" in printed.err
    assert "Not aligned: a/K@0 (" in printed.err
    pairs = ["Lee - words", "Lee - phones", "Kim - words", "Kim - phones"]
    assert list(as_praat_reads("out.TextGrid")) == pairs
    whole = list(as_praat_reads("out.all_tiers.TextGrid"))
    assert whole == ["L", "K", *pairs, "Lee - untranscribed"]
    Path("out.TextGrid").unlink()
    for more, message in (
        (["-o", "out.TextGrid"], "out.all_tiers.TextGrid exists"),
        (["--tier", "Kimm"], "did you mean 'Kim'"),
        (["--channel", "2"], "TIER=NUMBER"),
        (["--channel", "Lee=3"], "no channel 3"),
    ):
        assert main([*arguments, *more]) == 1
        assert message in capsys.readouterr().err
    assert main(["align", "a.wav", "lost.eaf", "--channel", "1"]) == 1
    assert "lost.eaf: No such file" in capsys.readouterr().err


def test_accented_words_and_tiers_align_under_an_ascii_locale(here):
    turns = conversation("a.wav", [("Zoë", "B K")])
    write("a.txt", fave([(*turns[0][:3], "bé K")]))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ["a.txt", "--tier", "Zoë"]
    for transcript, output in ((arguments, "one.TextGrid"), (["bé K"], "two.TextGrid")):
        done = command(
            here, "align", "a.wav", *transcript, "--channel", 1, "-o", output, env=ascii_only
        )
        assert "bé" in done.stdout
        assert as_praat_reads(here / output)["words"][0][2] == "bé"
