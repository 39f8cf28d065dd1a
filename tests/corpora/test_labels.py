"""HTK's label files and master label files."""

import pytest
from helpers import listed, wav, write

from phonotrace import InputError
from phonotrace.corpora.labels import read_labels, read_mlf


def timed(*lines):
    """A tenth of a second for each line."""
    return "".join(f"{n}000000 {n + 1}000000 {line}\n" for n, line in enumerate(lines))


def tiers(found):
    return [
        " ".join(f"{label}:{10 * start:.0f}-{10 * end:.0f}" for start, end, label in found[tier])
        for tier in ("phones", "words")
    ]


@pytest.mark.parametrize(
    ("lines", "phones", "words"),
    [
        (["b+iy", "b-iy+t", "iy-t"], "b:0-1 iy:1-2 t:2-3", ""),
        (["ax-h", "ax-h-t+ax-h", "t-ax-h"], "ax-h:0-1 t:1-2 ax-h:2-3", ""),
        (
            ["sil", "HELLO -3.5", "ice-cream", "WORLD"],
            "",
            "sil:0-1 HELLO:1-2 ice-cream:2-3 WORLD:3-4",
        ),
        (["s2 -10 b -30 BEE", "s3 -5", "s2 -1 iy -2", "s4 -1"], "b:0-2 iy:2-4", "BEE:0-4"),
        (["s2 b", "s3", "s2 b", "s3"], "b:0-2 b:2-4", ""),
        (["b[2] -1 b -3 BEE", "b[3] -1", "iy[2] -1 iy -2"], "b:0-2 iy:2-3", "BEE:0-3"),
        (["x-b+iy[2] x-b+iy", "x-b+iy[3]", "b-iy+x[2] b-iy+x"], "b:0-2 iy:2-3", ""),
        (["t -1.5 2", "uw -2", "f -1 4 -9.5"], "t:0-1 uw:1-2 f:2-3", "2:0-2 4:2-3"),
        (["t 2", "uw"], "t:0-1 uw:1-2", "2:0-2"),
        (["t 12", "uw 7"], "t:0-1 uw:1-2", ""),
        (
            ['t -1 "2"', "m -1 \\'EM", "k -1 caf\\303\\251"],
            "t:0-1 m:1-2 k:2-3",
            "2:0-1 'EM:1-2 café:2-3",
        ),
        (["sil -1 SILENCE", "ay -1 I", "sp -1"], "sil:0-1 ay:1-2 sp:2-3", "I:1-2"),
        (["ay ice", "s\n///", "ay eyes"], "ay:0-1 s:1-2", "ice:0-2"),
    ],
)
def test_each_form_of_label(here, lines, phones, words):
    mlf = write("a.mlf", f'#!MLF!#\n"*/a.lab"\n{timed(*lines)}.\n')
    assert tiers(read_mlf(mlf)["a"]) == [phones, words]
    assert tiers(read_labels(write("a.lab", timed(*lines)))) == [phones, words]


def annotated(recordings, entries, label="x"):
    for path in recordings:
        wav(f"{path}.wav")
    rows = "".join(f"{path}.wav,s,{label}\n" for path in recordings)
    body = "".join(f'"{name}"\n{timed(*lines.split())}.\n' for name, lines in entries.items())
    write("a.mlf", f"#!MLF!#\n{body}")
    return listed("manifest", write("list.csv", f"path,speaker,label\n{rows}"), annotations="a.mlf")


@pytest.mark.parametrize(
    ("recordings", "entries", "phones"),
    [
        (["wav/a"], {"/data/mfc/a.rec": "b"}, ["b"]),
        (["wav/a"], {"C:\\mfc\\A.rec": "b"}, ["b"]),
        (["s1/a", "s2/a"], {"/mfc/s2/a.rec": "d", "/mfc/s1/a.rec": "b"}, ["b", "d"]),
        (["s1/a", "s2/b"], {"/mfc/s2/a.rec": "d", "/mfc/s2/b.rec": "b"}, ["", "b"]),
        (["a", "s1/a"], {"a.lab": "b", "s1/a.lab": "d"}, ["b", "d"]),
        (["w/one.1", "w/two.1"], {"*/one.*.lab": "b", "*/tw?.*.lab": "d"}, ["b", "d"]),
    ],
)
def test_entries_find_their_recordings(here, recordings, entries, phones):
    found = annotated(recordings, entries).values()
    assert ["".join(span.label for span in each.phones) for each in found] == phones


def test_an_entry_that_fits_two_recordings_is_refused(here):
    with pytest.raises(InputError, match=r"not clear.*s1/a.*s2/a"):
        annotated(["s1/a", "s2/a"], {"*/a.lab": "b"})


def test_short_words_are_known_by_the_transcript(here):
    (found,) = annotated(["a"], {"*/a.rec": "sil NO sil"}, label="no").values()
    assert (found.words, found.phones) == ([(0.1, 0.2, "NO")], [])
