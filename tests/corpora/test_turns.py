"""Which tiers and turns of a transcript are read, on which channels, and where they are written."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import listed, tone, wav, write
from hypothesis import given
from hypothesis import strategies as st
from interviews import TURNS, as_praat_reads, by_speaker, conversation, fave, praat
from scipy.signal import butter, sosfilt

from phonotrace.corpora import layout
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import list_corpus
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.textgrid import read_textgrid, write_textgrid, write_tiers
from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError

LEE = [(0.1, 1.0, "so we went"), (1.5, 2.5, "home at last"), (3.0, 3.8, "and slept")]
SCRIPT = [("Lee", "B K M"), ("Kim", "S U"), ("Lee", "M S"), ("Kim", "K B U")]


def notes_on(folder, **settings):
    listing = list_corpus(CorpusSettings.parse({"format": "interviews", "path": folder} | settings))
    inspection = Inspection(listing.utterances, listing.root)
    inspection.read_headers()
    return "\n".join(listing.notes + inspection.notes())


def test_tiers_that_are_not_speech_are_left_out_and_named(here):
    wav("c/a.wav", tone(4))
    others = {
        "Lee_Notes": [(1, 2, "a door closes")],
        "Übersetzung": [(0.2, 1, "also gingen wir")],
        "Spanish": [(start, end, "algo así") for start, end, _ in LEE],
        "w": [(0.1, 0.4, "so"), (0.4, 0.7, "we"), (0.7, 1, "went")],
        "p": [(1.05, 1.1, "s"), (1.1, 1.15, "o"), (1.15, 1.2, "w")],
        "other": [(1, 2, "[cough] {door}")],
        "bell": [(2.0, "ding")],
        "spare": [],
    }
    # A listener who only ever says one word, during the other's turns, is still a speaker.
    listener = [(start + 0.2, start + 0.5, "mhm") for start, _, _ in LEE]
    praat("c/a.TextGrid", {"Lee": LEE, **others, "Kim": listener})
    assert {each.speaker for each in listed("interviews", "c").values()} == {"Lee", "Kim"}
    assert all(f"'{name}' (it" in notes_on("c") for name in others)
    assert [each.text for each in listed("interviews", "c", tiers=["w"]).values()] == [
        "so",
        "we",
        "went",
    ]


def test_a_tier_name_must_match_in_some_file(here):
    for name, tiers in (("a", ("Lee", "Kim")), ("b", ("Lee", "Kym", "words", "words"))):
        wav(f"c/{name}.wav", tone(4))
        praat(f"c/{name}.TextGrid", [(tier, [(n, n + 1, "so")]) for n, tier in enumerate(tiers)])
    for settings in ({"tiers": ["Lee", "Kimm"]}, {"channel": {"Kimm": 1}}):
        with pytest.raises(InputError, match="'Kimm'; did you mean 'Kim'"):
            listed("textgrid", "c", **settings)
    assert len(listed("textgrid", "c", tiers=["lee", "KIM"])) == 3
    assert "does not name them: 'Kym'" in notes_on("c", tiers=["Lee", "Kim"])


def test_words_and_phones_alone_are_read_as_they_are(here):
    words = [(0.1, 0.4, "so"), (0.4, 0.9, "we")]
    for name, tiers in (
        ("one", {"words": words, "phones": [(0.1, 0.2, "s")]}),
        ("two", {"Lee - words": words, "Kim - words": [(2, 3, "no")]}),
        ("twice", [("words", words), ("words", words)]),
        ("none", {"notes": words}),
    ):
        wav(f"c/{name}.wav", tone(4))
        praat(f"c/{name}.TextGrid", tiers)
    for format in ("textgrid", "interviews"):
        found = listed(format, "c")
        assert {name: each.text for name, each in found.items() if each.ok} == {
            "one": "so we",
            "two/Lee": "so we",
            "two/Kim": "no",
        }
        assert "two tiers are called 'words'" in found["twice"].reason
        assert "it has 'notes'" in found["none"].reason


def test_a_bad_turn_stops_nothing_and_is_named(here):
    wav("c/a.wav", tone(6))
    turns = [(0, 1, "one"), (0.9, 2, "two"), (2, 2, "flat"), (3, 2.5, "backwards"), (3, 4, " ")]
    turns += [(4, 7, "long"), (4.5, 5, "within"), (8, 9, "after")]
    write("c/a.txt", fave([("Lee", *turn) for turn in turns]))
    found = listed("interviews", "c").values()
    assert [(each.text, *each.span) for each in found if each.ok] == [
        ("one two", 0, 2),
        ("long", 4, 6),
        ("within", 4.5, 5),
    ]
    assert {each.text: each.status for each in found if not each.ok} == dict.fromkeys(
        ("flat", "backwards", "after"), "excluded"
    )
    assert all(f"a/L@{start}" in notes_on("c") for start in (0.9, 2, 3, 4, 8))


def test_a_transcript_that_far_outlasts_its_audio_fails(here):
    wav("c/a.wav", tone(4))
    write("c/a.txt", fave([(who, 1000 * a, 1000 * b, text) for who, a, b, text in TURNS]))
    assert all("give times in seconds" in u.reason for u in listed("interviews", "c").values())


def channels(**settings):
    return {each.speaker: each.channel for each in listed("interviews", "c", **settings).values()}


@pytest.mark.parametrize(
    ("microphones", "expected"),
    [
        ([(1, 0.3), (0.3, 1)], (1, 2)),
        ([(0.3, 1), (1, 0.3)], (2, 1)),
        ([(1, 0.4), (0.04, 0.1)], (1, 2)),  # both are louder on the first, which has more gain
        ([(0, 0), (1, 0.2)], (2, 2)),  # one input was not plugged in
        ([(0.8, 0.8), (1, 1)], (2, 2)),  # a recorder on the table
        ([(0.5, 0.5), (0.2, 1), (1, 0.2)], (3, 2)),
    ],
)
def test_each_speaker_gets_the_channel_that_hears_them_best(here, microphones, expected):
    write("c/a.txt", fave(conversation("c/a.wav", SCRIPT, microphones)))
    assert channels() == dict(zip(("Lee", "Kim"), expected, strict=True))


def test_lines_that_two_speakers_share_are_heard_on_one_of_their_microphones(here):
    *timed, third, fourth = conversation("c/a.wav", SCRIPT, [(1, 0.02), (0.02, 1)])
    write("c/a.txt", fave([*timed, ("Both", third[1], fourth[2], "M S K B U")]))
    assert channels() in [{"Lee": 1, "Kim": 2, "Both": either} for either in (1, 2)]


def test_a_stated_channel_wins(here):
    write("c/a.txt", fave(conversation("c/a.wav", SCRIPT)))
    assert channels(channel=2) == {"Lee": 2, "Kim": 2}
    assert channels(channel={"L": 2, "kim": 1}) == {"Lee": 2, "Kim": 1}
    assert channels(channel={"Kim": 1}) == {"Lee": 1, "Kim": 1}


def test_a_channel_of_something_else_is_not_taken_for_a_microphone(here):
    write("c/a.txt", fave(conversation("c/a.wav", [("Lee", "S K S B S")], [(1, 0)])))
    speech, rate = soundfile.read("c/a.wav")
    # Like a laryngograph, this follows the voicing alone.
    voicing = sosfilt(butter(8, 300, fs=rate, output="sos"), speech)
    voicing *= np.diff(speech).std() / np.diff(voicing).std()
    wav("c/a.wav", np.c_[speech, voicing] / abs(voicing).max() / 2, rate, subtype="FLOAT")
    (turn,) = listed("interviews", "c").values()
    assert "`channel: {L: 1}`" in turn.reason


def test_corrections_are_never_passed_over(here):
    for name in ("ann/sa2", "bob/sa2", "bob/sx9"):
        wav(f"c/{name}.wav")
        write(f"c/{name}.txt", "so")
    words = {"words": [Span(0, 0.2, "sew")]}
    for name, tiers, message in (
        ("sa2.TextGrid", words, "any of ann/sa2.wav, bob/sa2.wav"),
        ("bob/sx99.TextGrid", words, "did you mean 'bob/sx9'"),
        ("sx9.TextGrid.txt", words, "NAME.TextGrid"),
        ("sx9.TextGrid", {"wrods": words["words"]}, "corrects nothing.*wrods"),
    ):
        write_textgrid(Path("mine/ann/sa2.TextGrid"), words, 0.3)
        write_textgrid(Path("mine", name), tiers, 0.3)
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            listed("transcripts", "c", corrections="mine")
        Path("mine", name).unlink()
    found = listed("transcripts", "c", corrections="mine")
    assert [each.text for each in found.values()] == ["sew", "so", "so"]


def test_corrections_find_their_turns_among_overlaps_and_prefixed_speakers(here):
    wav("c/a.wav", tone(4))
    write("c/a.txt", fave([("Lee", 0, 3, "so we"), ("Lee", 1, 2, "no"), ("Kim", 0, 3, "why")]))
    tiers = {
        "x_Lee - words": [Span(0, 1.2, "so"), Span(1.2, 2, "we")],
        "x_Kim - words": [Span(0, 1, "why")],
        "x_Lee overlap - words": [Span(1, 2, "no")],
    }
    write_textgrid(Path("mine/a.TextGrid"), tiers, 4)
    found = listed("interviews", "c", corrections="mine", speaker_prefix="x_").values()
    assert [(each.timing, [word.label for word in each.words]) for each in found] == [
        ("corrected", ["so", "we"]),
        ("corrected", ["no"]),
        ("corrected", ["why"]),
    ]


def test_no_word_is_lost_however_turns_overlap(tmp_path):
    turn = st.tuples(st.sampled_from("AB"), st.integers(0, 300), st.integers(1, 4))

    @given(st.lists(turn, min_size=1, max_size=8))
    def attempt(turns):
        timed = []
        for number, (speaker, start, count) in enumerate(turns):
            edges = (start + 20 * np.arange(count + 1)) / 100
            words = [Span(edges[n], edges[n + 1], f"{speaker}{number}.{n}") for n in range(count)]
            timed.append((Utterance(str(number), speaker=speaker), {"words": words}))
        write_textgrid(tmp_path / "a.TextGrid", layout.by_speaker(timed), 4)
        written = read_textgrid(tmp_path / "a.TextGrid")
        ends = {word.label: word.end for spans in written.values() for word in spans}
        assert ends == pytest.approx({w.label: w.end for _, own in timed for w in own["words"]})
        for name, spans in written.items():
            assert name == "words" or {word.label[0] for word in spans} == {name[0]}

    attempt()


def test_own_tiers_are_kept_exactly_under_names_that_do_not_clash(here):
    said = [Span(*span) for span in by_speaker(TURNS)["Lee"]]
    own = [
        Tier("Word", [Span(5e-05, 1 / 3, "mine")]),
        Tier("Lee", [*said, Span(1, 1.2, "within"), Span(2, 2, "flat"), Span(3.5, 9, "late")]),
        Tier("bell", [Span(1, 1, "ding"), Span(1, 1, "dong")], points=True),
        Tier("spare"),
    ]
    write_tiers(here / "a.TextGrid", layout.beside(own, [Tier("words", said)], 4), 4)
    assert list(as_praat_reads("a.TextGrid").items()) == [
        ("Word (original)", [(5e-05, 1 / 3, "mine")]),
        ("Lee", [*said, (3.5, 9, "late")]),
        ("bell", [(1, "ding | dong")]),
        ("spare", []),
        ("Lee overlap", [(1, 1.2, "within")]),
        ("Lee (no length)", [(2, "flat")]),
        ("words", said),
    ]
