"""Annotations and articulator tracks: right values from sound files, our own error from others."""

import re

import numpy as np
import parselmouth
import pytest
from helpers import FORMATS, samples, write
from hypothesis import given
from hypothesis import strategies as st

from phonotrace import InputError
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.corpora.formats import kaldi
from phonotrace.corpora.labels import read_labels, read_mlf
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import read_table
from phonotrace.corpora.textgrid import read_textgrid, write_textgrid
from phonotrace.corpora.tracks import read_track
from phonotrace.corpora.utterance import Span

TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

-0
1
<exists>
1
"IntervalTier"
"words"
-0
1
3
-0
5e-05
"item [3]"
5e-05
0.5
"é ""so""
on"
0.5
1
""
"""
MLF = (
    '#!MLF!#\n"*/a.lab"\n0 1000000 sil -3.1\n1000000 2000000 B -1 BEE\n2000000 3000000 IY '
    "-2\n3000000 3000000 sp 0\n.\n"
)
ROWS = np.arange(1, 169, dtype="<f4").reshape(2, 84)
EST_HEADER = (
    "EST_File Track\nDataType binary\nByteOrder {}\nNumFrames 2\nNumChannels 2\nBreaksPresent "
    "true\nChannel_0 tt_x \nChannel_1 tt_y\nEST_Header_End\n"
)
EST_ROWS = np.array([[0.002, 1, 100, 250], [0.004, 0, 7, 7]])
AG501 = (
    b"AG50xDATA_V003\n00000080\nNumberOfChannels=12\nSamplingFrequencyHz=250\n".ljust(80, b"\0")
    + ROWS.tobytes()
)
TXY = "".join(
    "\t".join(map(str, [6866 * row, 1500, 1_000_000, *range(14)])) + "\r\n" for row in range(2)
)


def kaldi_directory(path):
    write(path.with_name("text"), "a hello\n")
    return list(kaldi.read(CorpusSettings(format="kaldi", path="."), path.parent))


PARSERS = {
    "a.TextGrid": (read_textgrid, TEXTGRID.encode()),
    "a.mlf": (read_mlf, MLF.encode()),
    "a.lab": (read_labels, b"0.0 0.1 sil\n0.1 0.25 a\n"),
    "festival.lab": (read_labels, b"nfields 1\n#\n0.1 125 pau\n0.25 125 a\n"),
    "a.txy": (read_track, TXY.encode()),
    "a.ema": (read_track, EST_HEADER.format("01").encode() + EST_ROWS.astype("<f4").tobytes()),
    "a.pos": (read_track, AG501),
    "track.csv": (read_track, b"time,x\n0.0,1.5\n0.01,\n"),
    "a.csv": (lambda path: read_table(path, ["a"]).numbers(["a"]), b'a,b\n1.5,"x, y"\n'),
    "a.dict": (Lexicon.read, b"ka: k a:\nREAD(2) 0.5 R EH1 D\n"),
    "wav.scp": (kaldi_directory, b"a sph2pipe -f wav -c 1 'x y.sph' |\n"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_textgrid_with_awkward_times_and_labels(here, encoding):
    spans = read_textgrid(write("a.TextGrid", TEXTGRID, encoding))["words"]
    assert spans == [(0, 5e-05, "item [3]"), (5e-05, 0.5, 'é "so"\non')]


def test_praat_opens_what_we_write(here):
    spans = [Span(0.1, 0.25, 'say "é"'), Span(0.25, 0.250001, "sliver"), Span(0.5, 1.23457, "=end")]
    write_textgrid(here / "a.TextGrid", {"words": spans, "phones": []}, 1.2345625)
    grid = parselmouth.read("a.TextGrid")
    assert [parselmouth.praat.call(grid, "Get label of interval", 1, n) for n in (1, 2, 3, 4)] == [
        "",
        'say "é"',
        "",
        "=end",
    ]
    assert parselmouth.praat.call(grid, "Get end time of interval", 1, 4) == grid.xmax == 1.2345625


def test_label_files(here):
    assert read_mlf(write("a.mlf", MLF))["a"] == {
        "phones": [(0, 0.1, "sil"), (0.1, 0.2, "B"), (0.2, 0.3, "IY")],
        "words": [(0.1, 0.3, "BEE")],
    }
    assert read_labels(write("a.lab", PARSERS["festival.lab"][1]))["phones"] == [
        (0, 0.1, "pau"),
        (0.1, 0.25, "a"),
    ]


def test_tracks(here):
    microbeam = read_track(write("a.txy", TXY))
    np.testing.assert_array_equal(microbeam.positions[1, :2], [1.5, np.nan])
    assert microbeam.times[1] == 0.006866
    for order, code in (("01", "<f4"), ("10", ">f4")):
        track = read_track(
            write("a.ema", EST_HEADER.format(order).encode() + EST_ROWS.astype(code).tobytes()),
            ("tt_y", "tt_x"),
        )
        np.testing.assert_array_equal(track.positions, [[2.5, 1], [np.nan, np.nan]])
    for content, step in ((AG501, 0.004), (ROWS.tobytes(), 0.005)):
        track = read_track(write("a.pos", content))
        assert (track.times[1], track.positions[0, :4].tolist()) == (step, [1, 2, 3, 8])


def test_a_header_that_claims_too_much_is_refused(here):
    with pytest.raises(InputError, match="claims 2000000000000 frames"):
        read_track(
            write("a.ema", PARSERS["a.ema"][1].replace(b"Frames 2", b"Frames 2000000000000"))
        )
    with pytest.raises(InputError, match="TextGrid"):
        read_textgrid(write("a.TextGrid", TEXTGRID.replace("\n3\n", "\n3000000000000\n")))


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_files_give_a_sane_value_or_our_error(name, tmp_path):
    read, content = PARSERS[name]
    read(write(tmp_path / name, content))
    junk = st.one_of(
        st.binary(max_size=4), st.sampled_from([b"nan", b"1e999", b"-", b'"', b"\n", b"9" * 30])
    )

    @given(st.integers(0, len(content)), st.integers(0, 200), junk)
    def attempt(at, removed, inserted):
        try:
            value = read(write(tmp_path / name, content[:at] + inserted + content[at + removed :]))
        except InputError as error:
            assert str(tmp_path) in str(error)
            return
        if read is read_track:
            assert (np.diff(value.times) > 0).all()
            assert value.positions.shape == (len(value.times), len(value.channels))
            assert not np.isinf(value.positions).any()
        for start, end in re.findall(r"Span\(start=(\S+), end=(\S+),", repr(value)):
            assert -1e9 < float(start) < float(end) < 1e9

    attempt()


@samples
def test_sample_textgrids_read_as_praat_reads_them():
    for path in FORMATS.glob("*textgrid*/*.TextGrid"):
        grid, tiers, call = parselmouth.read(str(path)), read_textgrid(path), parselmouth.praat.call
        for tier in filter(
            lambda n: call(grid, "Is interval tier", n),
            range(1, call(grid, "Get number of tiers") + 1),
        ):
            numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
            theirs = [
                tuple(
                    call(grid, f"Get {what} of interval", tier, n)
                    for what in ("start time", "end time", "label")
                )
                for n in numbers
            ]
            assert tiers[call(grid, "Get tier name", tier)] == [
                (a, b, label.strip()) for a, b, label in theirs if label.strip()
            ]


@samples
def test_sample_labels_and_tracks():
    by_phone, by_state = (
        read_labels(FORMATS / "hts_lab" / f"arctic_a0009_{each}.lab")["phones"]
        for each in ("phone", "state")
    )
    assert by_phone == by_state
    assert [each.label for each in by_phone[:3]] == ["sil", "hh", "iy"]
    assert read_labels(FORMATS / "speech_tools" / "key.lab")["phones"]
    assert read_track(FORMATS / "ag500" / "0025.pos").positions.shape[1] == 36
    mocha = read_track(FORMATS / "mocha" / "fsew0_001.ema")
    assert len(mocha.channels) == 18
    assert np.diff(mocha.times).mean() == pytest.approx(0.002, rel=0.01)
