"""Each format of transcript, as its own programs write it."""

import math
from pathlib import Path

import pytest
from helpers import listed, tone, wav, write
from hypothesis import given
from hypothesis import strategies as st
from interviews import TURNS, WRITERS, as_praat_reads, elan, fave, praat, save_elan, srt

from phonotrace.corpora import layout
from phonotrace.corpora.textgrid import write_tiers
from phonotrace.corpora.transcripts.reading import read_transcript
from phonotrace.errors import InputError


def turns_in(folder, format="interviews", **settings):
    found = listed(format, folder, **settings).values()
    assert [each.reason for each in found if not each.ok] == []
    return sorted(((u.speaker, *u.span, u.text) for u in found), key=lambda turn: turn[1])


def turns_of(name, content, encoding="utf-8"):
    wav("c/a.wav", tone(10))
    write(f"c/{name}", content, encoding)
    return turns_in("c")


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_turns_whatever_its_suffix(here, name):
    path = WRITERS[name](Path("c", name), TURNS)
    wav(path.with_suffix(".wav"), tone(4))
    assert turns_in("c") == turns_in("c", "transcripts") == TURNS
    for suffix in (".txt", ".lab"):
        path = path.rename(path.with_suffix(suffix))
        assert turns_in("c") == turns_in("c", "transcripts") == TURNS


@pytest.mark.parametrize("form", ["text", "short text", "binary"])
def test_textgrids_are_read_whole(here, form):
    said = [(0.5, 1.0, "é 語 한 𠀀 ok")]
    tiers = [("Lee", said), ("n", [(1.5, "click")]), ("n", []), ("Zoë", [(0, 4, "x" * 300)])]
    found = read_transcript(praat("a.TextGrid", tiers, form=form))
    assert [(tier.name, tier.points, tier.labelled) for tier in found] == [
        ("Lee", False, said),
        ("n", True, [(1.5, 1.5, "click")]),
        ("n (2)", False, []),
        ("Zoë", False, [(0, 4, "x" * 300)]),
    ]


EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0"><LICENSE>CC0</LICENSE>
<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/film.mp4" TIME_ORIGIN="5000"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/take%201.WAV" TIME_ORIGIN="1000"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="s" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="u"/>
<TIME_SLOT TIME_SLOT_ID="e" TIME_VALUE="2000"/><TIME_SLOT TIME_SLOT_ID="v"/></TIME_ORDER>
<TIER TIER_ID="mb@A" PARENT_REF="tx@A">{second}{first}</TIER>
<TIER TIER_ID="tx@A" PARENT_REF="ref@A">{text}</TIER>
<TIER TIER_ID="ref@A">{reference}</TIER>
<TIER TIER_ID="cut" PARENT_REF="tx@A">{late}{early}</TIER>
<TIER TIER_ID="B" PARTICIPANT="Kim">{open}</TIER>
</ANNOTATION_DOCUMENT>"""


def annotation(name, text, slots="", **links):
    kind = "ALIGNABLE_ANNOTATION" if slots else "REF_ANNOTATION"
    links |= {f"TIME_SLOT_REF{n}": slot for n, slot in enumerate(slots, 1)}
    attributes = "".join(f' {key}="{value}"' for key, value in links.items())
    value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
    return f'<ANNOTATION><{kind} ANNOTATION_ID="{name}"{attributes}>{value}</{kind}></ANNOTATION>'


NESTED_EAF = EAF.format(
    reference=annotation("r", "story.001", "se"),
    text=annotation("t", "we went", ANNOTATION_REF="r"),
    first=annotation("m", "we", ANNOTATION_REF="t"),
    second=annotation("n", "go.PST", ANNOTATION_REF="t", PREVIOUS_ANNOTATION="m"),
    early=annotation("c", "we", "su"),
    late=annotation("d", "went", "ue"),
    open=annotation("o", "and then", "ev"),
)


def test_elan_dependent_tiers_unaligned_slots_and_linked_media(here):
    wav("c/audio/take 1.wav", tone(6))
    path = write("c/session.eaf", NESTED_EAF)
    assert turns_in("c") == [("A", 1, 3, "we went"), ("Kim", 3, 6, "and then")]
    assert {tier.name: tier.spans for tier in read_transcript(path, recording="take 1.wav")} == {
        "mb@A": [(1, 2, "we"), (2, 3, "go.PST")],
        "tx@A": [(1, 3, "we went")],
        "ref@A": [(1, 3, "story.001")],
        "cut": [(1, 2, "we"), (2, 3, "went")],
        "B": [(3, math.inf, "and then")],
    }
    # The time between these two words is only an estimate.
    assert turns_in("c", tiers=["cut"]) == [("cut", 1, 3, "we went")]
    wav("c/other/take 1.wav", tone(6))
    assert "any of audio/take 1, other/take 1" in listed("interviews", "c")["session"].reason


def test_elan_participants_name_the_speakers_unless_two_tiers_share_one(here):
    wav("c/a.wav", tone(4))
    document = elan(TURNS)
    document.add_tier("Spanish", "gloss", "Lee", part="P1")
    document.add_ref_annotation("Spanish", "Lee", 1000, "pues nos fuimos")
    for participants, speakers in ((("P1", "P2"), "P1 P2 P1"), (("P1", "P1"), "Lee Kim Lee")):
        for tier, participant in zip(("Lee", "Kim"), participants, strict=True):
            document.get_parameters_for_tier(tier)["PARTICIPANT"] = participant
        save_elan("c/a.eaf", document)
        assert [turn[0] for turn in turns_in("c")] == speakers.split()
    assert [turn[3] for turn in turns_in("c", tiers=["p1"])] == [turn[3] for turn in TURNS]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("so <we went> [/] we went home . [+ exc]", "so we went we went home"),
        ("&-um (be)cause I goed [: went] [*] 0to there +...", "um cause I goed there"),
        ("&+fr friend (.) ice+cream (1.5) Santa_Claus b@l ?", "fr- friend ice cream Santa Claus b"),
        ("+< yeah: ba^nana ⌈ so ⌉ ↑really °soft° &*MOT:mhm +/.", "yeah banana so really soft"),
        ("&=laughs xxx no [x 3] [% a remark] !", "&=laughs [unintelligible] no no no"),
        ("a ↫b-b↫boy &{l=laughs is\n  here &}l=laughs .", "a b- b- boy is here"),
    ],
)
def test_chat_codes_become_what_can_be_heard(here, written, spoken):
    content = f"@Begin\n*CHI:\t{written} \x151000_2500\x15\n%com:\tshouts\n@End\n"
    assert turns_of("a.cha", content) == [("CHI", 1, 2.5, spoken)]
    assert [(tier.name, tier.spans) for tier in read_transcript(Path("c/a.cha"))] == [
        ("CHI", [(1, 2.5, " ".join(written.split()))]),
        ("com@CHI", [(1, 2.5, "shouts")]),
    ]


def test_chat_lines_without_times_keep_their_words(here):
    lines = [
        "*A:\tone .",
        "*B:\ttwo . •1000_1500• three . •1500_2000•",
        "*A:\tfour .",
        "*A:\tfive . •2000_3000•",
        "*B:\t0 [=! nods] . •3000_3500•",
        "*A:\tsix .",
        "*B:\tseven .",
    ]
    assert turns_of("a.cha", "\n".join(lines)) == [
        ("A", 0, 1, "one"),
        ("B", 1, 2, "two three"),
        ("A", 2, 3, "four five"),
        ("A+B", 3.5, 10, "six seven"),
    ]


def test_subtitles_lose_their_markup_and_keep_their_voices(here):
    cues = (
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nfirst\n00:01.000 --> 00:02.000\n"
        "<v Lee>so <b>we</b>\n&amp; they</v> <v Kim>no\n\n00:03.000 --> 00:04.000\n\n"
        "00:05.000 --> 00:06.000\n- Well: yes\n- [laughs] why"
    )
    assert turns_of("a.vtt", cues) == [
        ("Lee", 1, 2, "so we & they"),
        ("Kim", 1, 2, "no"),
        ("a", 5, 6, "Well: yes [laughs] why"),
    ]
    scrolling = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\nso<00:00:01.500><c> we</c>\n\n"
        "00:02.000 --> 00:02.010\nso we\n\n00:02.010 --> 00:03.000\nso we\nwent<00:02.500> home"
    )
    assert turns_of("a.vtt", scrolling) == [("a", 1, 2, "so we"), ("a", 2.01, 3, "went home")]
    styled = '1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<font color="red">so</font> <noise>\n'
    assert turns_of("a.vtt", styled) == [("a", 1, 2, "so <noise>")]


@pytest.mark.parametrize(
    "content",
    [
        "Code\tName\tStart\tEnd\tText\r\n\r\n" + fave(TURNS).replace("\n", "\t\r\n"),
        fave(TURNS).replace(".", ","),
        fave([(who, f"{a:.2E}", b, text) for who, a, b, text in TURNS]),
        fave([(who, f"00:00:0{a}", f"00:0{b}", text) for who, a, b, text in TURNS]),
        fave([(who, a, b, '"' + text.replace('"', '""') + '"') for who, a, b, text in TURNS]),
        fave(TURNS).replace("\t", ";") + "K;Kim;3;4;\n",
        fave(TURNS).replace("\t", ","),
    ],
)
def test_fave_files_as_spreadsheets_save_them(here, content):
    assert turns_of("a.txt", content, "utf-16") == TURNS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "0.5\t1.5\tso we\n\\\t100\t900\n2\t3\twent\n",
            [("a", 0.5, 1.5, "so we"), ("a", 2, 3, "went")],
        ),
        ("0 46797 She had your suit.\n", [("a", 0, 10, "She had your suit.")]),
        ("Lee: so we\nwent home\n\nKim: why\n", [("Kim+Lee", 0, 10, "so we went home why")]),
    ],
)
def test_other_structure_is_not_read_as_words(here, content, expected):
    assert turns_of("a.txt", content) == expected


@pytest.mark.parametrize(
    "text",
    [
        "1, 2, 3, go",
        "1\t2\t3\t4\t5",
        "0 1984 5",
        "well, it was, 1.5, 2.5, or so",
        "10:30 is when we left\nand 11:15 is when we came",
        "Note: a --> b",
        '[laughs] <noise> {cough} "so',
        "ka: ta\nka: ki\nka: to",
    ],
)
def test_prose_that_looks_a_little_structured_is_still_prose(here, text):
    assert read_transcript(write("a.txt", text)) == " ".join(text.split())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('{"segments": [{"text": "so"}]}', "JSON"),
        ('<?xml version="1.0"?><Trans>so</Trans>', "XML"),
        ("{\\rtf1\\ansi so}", "RTF"),
        (b"PK\x03\x04\0\0", "Word"),
        ("[Script Info]\nTitle: a", "SubStation"),
        ('#!MLF!#\n"a.lab"\nso\n.\n', "master label"),
        ("a 1 0.10 0.25 so\n", "CTM"),
        ("0 3050 so\n3050 4559 we\n", "timed labels"),
        ("Speaker 1  0:03\nso we\n\nSpeaker 2  0:09\nwhy", "time stamps"),
        ("[00:00:03] so we went", "time stamps"),
        ("Lee\t\t0.1\t1.5\t1.4\tso we went\n", "table of times"),
        ("Lee\t0.1\t1.5\tso we went\n", "table of times"),
        (fave(TURNS) + "K\tKim\tsoon\t4\tso\n", "line 4: expected FAVE"),
        (srt(TURNS).replace("00:00:01,250", "00:01,2 5"), "line 5.*not a valid SRT cue"),
        ("00:01.000 --> 00:02.000\nso", "WebVTT begins"),
        ("L\tLee\t0.1s\t1.5s\tso\n", "a table"),
        ("@Begin\n*A:\tso we\nwent home .\n", "line 3: a line of CHAT"),
        ("@Begin\n*A:\tso .\n*B why .\n", "line 3: a line of CHAT"),
        (NESTED_EAF[:-30], "ELAN"),
        (NESTED_EAF.replace('ANNOTATION_REF="r"', 'ANNOTATION_REF="m"'), "ELAN"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(here, content, named):
    with pytest.raises(InputError, match=f"a.txt.*{named}"):
        read_transcript(write("a.txt", content))


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_transcript_gives_our_error_or_tiers_that_praat_opens(tmp_path, name):
    path = WRITERS[name](tmp_path / name, TURNS)
    content = path.read_bytes()
    marks = [b"nan", b"-", b'"', b"\n", b"\t", b"9" * 30, b"<", b"[", b"\x15", b"*A:\t", b"[x 9]"]

    @given(
        st.integers(0, len(content)),
        st.integers(0, 20),
        st.binary(max_size=3) | st.sampled_from(marks),
    )
    def attempt(at, removed, inserted):
        try:
            tiers = read_transcript(write(path, content[:at] + inserted + content[at + removed :]))
        except InputError as error:
            assert str(path) in str(error)
            return
        if tiers and not isinstance(tiers, str):
            write_tiers(tmp_path / "out.TextGrid", layout.beside(tiers, [], 4), 4)
            kept = as_praat_reads(tmp_path / "out.TextGrid").values()
            assert sum(map(len, kept)) >= sum(len(tier.labelled) for tier in tiers)

    attempt()
