"""Text is read right, or not at all."""

import pytest
from helpers import listed, wav, write

from phonotrace import InputError
from phonotrace.cli import main
from phonotrace.corpora.textgrid import write_textgrid
from phonotrace.corpora.tracks import read_track
from phonotrace.corpora.utterance import Span
from phonotrace.plan.config import load_config
from phonotrace.plan.data import lexicon_of
from phonotrace.text import read_text

LEGACY = [
    ("Иван", "cp1251"), ("уйду", "cp1251"), ("Dvořák", "cp1250"), ("Łukasz", "cp1250"),
    ("Νίκος", "cp1253"), ("Çağla", "cp1254"), ("Jānis", "cp1257"), ("Hélène", "cp1252"),
    ("José", "mac_roman"), ("さくら", "cp932"), ("王伟", "gbk"), ("สมชาย", "cp874"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "encoding"), LEGACY)
def test_a_doubtful_code_page_is_refused_until_it_is_named(here, name, encoding):
    text = f"speaker\n{name}\n"
    path = write("a.csv", text.replace("\n", "\r\n"), encoding)
    with pytest.raises(InputError, match=rf"a.csv, line 2.*'{name}' in {encoding}.*`encoding: "):
        read_text(path)
    assert read_text(path, encoding) == text
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        assert read_text(write("a.csv", text, unicode), encoding) == read_text(path) == text


def test_what_every_latin_code_page_reads_alike_needs_no_key(here):
    text = "José’s Größe – 20 °C, “Müller”"
    assert read_text(write("a.txt", text, "cp1252")) == text


def test_a_wrong_or_unknown_encoding_is_named(here):
    with pytest.raises(InputError, match="neither UTF-8 nor cp932"):
        read_text(write("a.txt", "é\n", "cp1252"), "cp932")
    with pytest.raises(InputError, match="'cyrillic-ish' is unknown"):
        listed("folders", ".", encoding="cyrillic-ish")
    assert read_text(write("a.txt", "plain", "utf-16-le"), "utf-16-le") == "plain"


@pytest.mark.parametrize(
    ("format", "files"),
    [
        ("transcripts", {"a.wav": "", "a.txt": "да"}),
        ("transcripts", {"a.wav": "", "a.lab": "0.0 0.1 d да\n0.1 0.2 a\n"}),
        ("xrmb", {"a.wav": "", "a.txt": "да"}),
        ("kaldi", {"я.wav": "", "wav.scp": "u я.wav", "text": "u да", "utt2spk": "u Иван"}),
        ("librispeech", {"1-2-3.wav": "", "1-2.trans.txt": "1-2-3 да"}),
        ("arctic", {"wav/a.wav": "", "etc/txt.done.data": '( a "да" )', "lab/a.lab": "#\n.1 1 д"}),
        ("sphinx", {"wav/я.wav": "", "e/a.fileids": "я", "e/a.transcription": "да (я)"}),
        ("timit", {"s/a.wav": "", "s/a.txt": "0 9 да", "s/a.phn": "0 9 д", "s/a.wrd": "0 9 да"}),
        ("mocha", {"s_1.wav": "", "s_1.lab": "0 0.1 д да"}),
        ("speech_commands", {"да/s_nohash_0.wav": "", "testing_list.txt": "да/s_nohash_0.wav"}),
    ],
)
def test_the_key_reaches_every_file_of_a_corpus(here, format, files):
    for name, text in files.items():
        write(f"c/{name}", text, "cp1251") if text else wav(f"c/{name}")
    (found,) = listed(format, "c", encoding="cp1251").values()
    assert (found.reason, found.transcript) == ("", "да")


def test_the_key_reaches_tables_textgrids_annotations_and_tracks(here):
    wav("c/a.wav")
    grid = here / "c/a.TextGrid"
    write_textgrid(grid, {"words": [Span(0, 0.2, "да")]}, 0.3)
    write(grid, grid.read_text("utf-8"), "cp1251")
    write("a.mlf", '#!MLF!#\n"*/a.lab"\n0 2000000 д да\n.\n', "cp1251")
    write("list.csv", "path,speaker,label\nc/a.wav,Иван,да\n", "cp1251")
    for format, path, more in (
        ("textgrid", "c", {}),
        ("manifest", "list.csv", {"annotations": "a.mlf"}),
        ("manifest", "list.csv", {"corrections": "c"}),
    ):
        (found,) = listed(format, path, encoding="cp1251", **more).values()
        assert found.words == [(0, 0.2, "да")]
    track = write("t.csv", "time,язык\n0,1\n1,2\n", "cp1251")
    assert read_track(track, encoding="cp1251").channels == ["язык"]


def test_init_does_not_take_unreadable_transcripts_for_another_format(here, capsys):
    wav("c/s1/a.wav")
    write("c/s1/a.txt", "да нет", "cp1251")
    assert main(["init", "c"]) == 1
    assert "'нет' in cp1251" in capsys.readouterr().err


def test_the_lexicon_shares_the_corpus_encoding(here):
    write("a.dict", "да d a\n", "cp1251")
    corpus = "{format: folders, path: c, encoding: cp1251}"
    write("c.yaml", f"experiments: {{e: {{task: align, lexicon: a.dict, corpus: {corpus}}}}}")
    (run,) = load_config(["c.yaml"]).experiments["e"]
    assert lexicon_of(run.experiment) == {"да": [("d", "a")]}
