import zipfile
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from helpers import CORPORA, FORMATS, listed, real, samples, tone, wav, write

from phonotrace import InputError
from phonotrace.corpora.division import divide
from phonotrace.corpora.formats import fsdd
from phonotrace.corpora.listing import list_corpus
from phonotrace.corpora.settings import CorpusSettings, SplitSettings
from phonotrace.corpora.textgrid import write_textgrid
from phonotrace.corpora.utterance import Span


def test_folders_ignore_hidden_files_and_account_for_the_rest(here):
    for path in ("train/yes/01/a.wav", "test/=no/1/é b's.FLAC", "stray.wav"):
        wav(f"c/{path}")
    for path in ("train/yes/01/._a.wav", ".DS_Store", "train/yes/01/b.m4a"):
        write(f"c/{path}", "junk")
    found = listed("folders", "c")
    assert [(u.label, u.speaker, u.columns["split"]) for u in found.values() if u.ok] == [
        ("=no", "1", "test"),
        ("yes", "01", "train"),
    ]
    assert sorted(name for name, u in found.items() if u.status == "failed" and u.reason) == [
        "stray",
        "train/yes/01/b",
    ]


def test_columns_from_file_names(here):
    wav("c/p07_fast_ba.wav")
    (found,) = listed("folders", "c", pattern="{speaker}_{rate}_{label}").values()
    assert (found.speaker, found.label, found.columns) == ("p07", "ba", {"rate": "fast"})


def test_ti46(here):
    for path in (
        "TI_ALPHA/TRAIN/F1/0AF1SET0.WAV",
        "ti20/test/m8/ysm8s3t1.sph",
        "ti20/test/m8/07m8s1t0.wav",
    ):
        wav(f"c/{path}", rate=12_500, format="NIST")
    found = listed("ti46", "c").values()
    assert [
        (u.label, u.speaker, u.columns["split"], u.columns["vocabulary"], u.rate) for u in found
    ] == [
        ("A", "f1", "train", "ti_alpha", 12_500),
        ("7", "m8", "test", "ti20", 12_500),
        ("yes", "m8", "test", "ti20", 12_500),
    ]


@pytest.mark.parametrize(("size", "phones"), [(61, "h# q ax"), (48, "sil ax"), (39, "sil ah")])
def test_full_timit(here, size, phones):
    for stem in ("TRAIN/DR1/FCJF0/SA1", "TEST/DR1/MDAB0/SA1", "TEST/DR1/MDAB0/SX9"):
        wav(f"c/{stem}.WAV", format="NIST")
        wav(f"c/{stem}.WAV.wav")
        write(f"c/{stem}.PHN", "0 1600 h#\n1600 2400 q\n2400 4800 ax\n")
        write(f"c/{stem}.WRD", "1600 4800 a\n")
        write(f"c/{stem}.TXT", "0 4800 A.\n")
    found = list(listed("timit", "c", phones=size).values())
    assert [
        (u.speaker, u.columns["split"], u.columns["core"], u.columns["dialect"])
        for u in found
        if u.ok
    ] == [
        ("mdab0", "test", "no", "dr1"),
        ("mdab0", "test", "yes", "dr1"),
        ("fcjf0", "train", "no", "dr1"),
    ]
    assert (found[0].text, found[0].words, [p.label for p in found[0].phones]) == (
        "A.",
        [(0.1, 0.3, "a")],
        phones.split(),
    )


def test_speech_commands(here):
    for path in (
        "yes/0a_nohash_0.wav",
        "no/0b_nohash_1.wav",
        "no/0c_nohash_0.wav",
        "_background_noise_/hum.wav",
    ):
        wav(f"c/{path}")
    write("c/testing_list.txt", "no/0b_nohash_1.wav\n")
    write("c/validation_list.txt", "no/0c_nohash_0.wav\n")
    found = listed("speech_commands", "c").values()
    assert [(u.label, u.speaker, u.columns["split"]) for u in found if u.ok] == [
        ("no", "0b", "test"),
        ("no", "0c", "dev"),
        ("yes", "0a", "train"),
    ]
    assert Counter(u.status for u in found) == {"ok": 3, "excluded": 1}


def test_kaldi_reads_the_usual_pipes_and_runs_none(here):
    wav("audio/r 1.flac")
    write(
        "data/wav.scp",
        (
            "r1 flac -c -d -s 'audio/r 1.flac' |\nr2 touch ran |\nr3 sox audio/x.wav -t wav - "
            "speed 0.9 |\n"
        ),
    )
    write("data/segments", "a r1 0.1 -1\nb r2 0 1\nc r3 0 1\n")
    write("data/text", "a hello there\nb x\nc y\n")
    write("data/utt2spk", "a 01\nb 1\nc 1\n")
    found = listed("kaldi", "data")
    assert (found["a"].span, found["a"].speaker, found["a"].text) == (
        (0.1, 0.3),
        "01",
        "hello there",
    )
    assert all("never run" in found[name].reason for name in "bc")
    assert not Path("ran").exists()


def test_textgrid_tiers_are_speakers(here):
    wav("c/talk.wav", tone(2))
    write_textgrid(
        Path("c/talk.TextGrid"),
        {"A": [Span(0, 0.5, "hi"), Span(1, 2, "bye")], "B": [Span(0.4, 1, "so")]},
        2,
    )
    assert [
        (u.speaker, u.text, u.span) for u in listed("textgrid", "c", tiers=["a", "B"]).values()
    ] == [("A", "hi", (0, 0.5)), ("A", "bye", (1, 2)), ("B", "so", (0.4, 1))]
    assert listed("textgrid", "c") == listed("textgrid", "c", tiers=["A", "B"])


def test_transcripts_and_microbeam(here):
    wav("c/JW11/tp005_2.wav")
    wav("c/JW11/lonely.wav")
    write("c/JW11/tp005_2.txt", "Two\r\nwords", "utf-16")
    write("c/JW11/tp005_2.txy", "".join(f"{6866 * row}" + "\t5" * 16 + "\r\n" for row in range(40)))
    for format in ("transcripts", "xrmb"):
        lonely, found = listed(format, "c").values()
        assert (found.ok, found.speaker, found.text, found.articulators) == (
            True,
            "JW11",
            "Two words",
            "JW11/tp005_2.txy",
        )
        assert "beside it" in lonely.reason


@pytest.mark.parametrize("suffix", [".txy", ".TXY"])
@pytest.mark.parametrize("tier", ["words", "Lee"])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("format", ["textgrid", "transcripts", "interviews"])
def test_articulator_files_beside_textgrids_are_found(here, format, named, tier, suffix):
    wav("c/JW11/a.wav")
    write_textgrid(Path("c/JW11/a.TextGrid"), {tier: [Span(0.0, 0.2, "so")]}, 0.3)
    write(f"c/JW11/a{suffix}", "".join(f"{6866 * row}" + "\t5" * 16 + "\n" for row in range(40)))
    (found,) = listed(format, "c", **({"tiers": [tier]} if named else {})).values()
    assert (found.ok, found.articulators) == (True, f"JW11/a{suffix}")


def test_microbeam_phones_come_from_a_lab_file_or_from_annotations(here):
    wav("c/JW11/tp001.wav")
    write("times/tp001.lab", "0 0.1 s\n0.1 0.3 ow\n")
    phones = [(0, 0.1, "s"), (0.1, 0.3, "ow")]
    for format in ("xrmb", "transcripts"):
        (found,) = listed(format, "c", annotations="times").values()
        assert (found.ok, found.phones) == (True, phones)
    Path("times/tp001.lab").rename("c/JW11/tp001.lab")
    write("c/JW11/tp001.txt", "so")
    (found,) = listed("xrmb", "c").values()
    assert (found.ok, found.text, found.phones) == (True, "so", phones)


def test_a_kaldi_segment_may_name_its_channel_from_zero(here):
    wav("k/r.wav", np.c_[tone(), tone(hertz=900)])
    write("k/wav.scp", "r r.wav\nright sph2pipe -c 2 r.wav |\n")
    write("k/segments", "a r 0 0.2 0\nb r 0 -1 1\nc right 0 0.2 0\nd r 0 0.2 2\n")
    write("k/text", "a so\nb so\nc so\nd so\n")
    *usable, beyond = listed("kaldi", "k").values()
    assert [(each.ok, each.channel) for each in usable] == [(True, 1), (True, 2), (True, 2)]
    assert "no channel 3" in beyond.reason


def test_fsdd_is_downloaded_and_verified(here):
    wav("original/7_theo_5.wav")
    with zipfile.ZipFile("served.zip", "w") as archive:
        archive.write("original/7_theo_5.wav", "dataset-26eb9aa/recordings/7_theo_5.wav")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=here)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url, digest = (
            f"http://127.0.0.1:{server.server_port}/served.zip",
            fsdd.digest(Path("original")),
        )
        for arguments, cause in (
            ((url,), "not the expected recordings"),
            ((url + "x", digest), "download failed"),
        ):
            with pytest.raises(InputError, match=cause):
                fsdd.download(*arguments)
        folder = fsdd.download(url, digest)
        server.shutdown()
    assert fsdd.download(url, digest) == folder
    assert [(u.label, u.speaker, u.columns["split"]) for u in listed("fsdd", folder).values()] == [
        ("7", "theo", "train")
    ]


@real
@pytest.mark.parametrize(
    ("format", "path", "utterances", "speakers"),
    [
        ("fsdd", "fsdd", 3000, 6),
        ("sphinx", "an4", 1078, 84),
        ("timit", "timit_sample", 120, 12),
        ("arctic", "arctic", 300, 1),
        ("librispeech", "librispeech", 144, 3),
        ("mocha", "simulated_articulation", 180, 4),
    ],
)
def test_real_corpora_read_whole(format, path, utterances, speakers):
    found = listed(format, CORPORA / path).values()
    assert Counter(u.status for u in found) == {"ok": utterances}
    assert len({u.speaker for u in found}) == speakers
    assert all(u.transcript or u.phones for u in found)


@real
def test_fsdds_digest_is_the_real_one():
    assert fsdd.digest(CORPORA / "fsdd" / "recordings") == fsdd.DIGEST


@samples
def test_sample_directories():
    (mocha,) = listed("mocha", FORMATS / "mocha").values()
    assert (mocha.ok, mocha.speaker, mocha.phones[0].label) == (True, "fsew0", "sil")
    assert all(
        u.status == "failed" and u.reason
        for u in listed("kaldi", FORMATS / "kaldi_lhotse").values()
    )


@pytest.mark.parametrize(
    ("split", "tested"),
    [
        ({}, "faks0/sx1 mdab0/sx1"),
        ({"test": {"split": ["test"]}}, "faks0/sx1 mdab0/sx1"),
        ({"test": {"core": ["yes"]}}, "mdab0/sx1"),
    ],
)
def test_timit_follows_its_protocol(here, split, tested):
    for folder, name in product(
        ("TRAIN/DR1/FCJF0", "TEST/DR1/MDAB0", "TEST/DR1/FAKS0"), ("SA1", "SX1")
    ):
        wav(f"c/{folder}/{name}.WAV")
        write(f"c/{folder}/{name}.TXT", "0 4800 A.\n")
    own = list(listed("timit", "c").values())
    both = own + [replace(each, corpus=1) for each in own]
    (fold,) = divide(both, ["split", "train"], ["a", "b"], SplitSettings.parse(split), 0).folds
    names = [f"{each.speaker}/{each.columns['sentence']}" for each in both]
    assert [names[i] for i in fold.train] == ["fcjf0/sx1"] * 2
    assert [names[i] for i in fold.test] == tested.split()


@pytest.mark.parametrize(("name", "synthetic"), [("simulated_anger", False), ("voices", True)])
def test_only_the_config_makes_a_corpus_synthetic(here, name, synthetic):
    wav(f"{name}/yes/a.wav")
    settings = CorpusSettings(format="folders", path=name, synthetic=synthetic)
    assert list_corpus(settings).description()["synthetic"] is synthetic
