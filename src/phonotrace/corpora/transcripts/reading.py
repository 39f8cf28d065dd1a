"""Reading a transcript by what it holds, whatever its suffix, so that markup is never words."""

import re
from pathlib import Path

from phonotrace.corpora.labels import read_labels
from phonotrace.corpora.textgrid import BINARY_MARK, parse_textgrid
from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.transcripts.chat import chat_media, read_chat
from phonotrace.corpora.transcripts.columns import read_columns
from phonotrace.corpora.transcripts.elan import elan_media, read_elan
from phonotrace.corpora.transcripts.lines import dialogue_lines, tiers_of_lines
from phonotrace.corpora.transcripts.subtitles import read_subtitles
from phonotrace.errors import InputError
from phonotrace.text import decode, read_bytes

# In order of preference, where a recording has several. The later are often exports of the earlier.
TIMED = (".eaf", ".textgrid", ".cha", ".vtt", ".srt")
PLAIN = (".txt", ".lab")
_READABLE = "plain text, a TextGrid, ELAN, CHAT, SRT, WebVTT or FAVE's five columns"
_HEAD = 4096

_TEXTGRID = re.compile(r'\s*(?:File type\s*=\s*)?"(?:ooTextFile|Praat chronological)')
_CHAT = re.compile(r"^(?:@(?:UTF8|Begin|Participants:)|\*\w+:\s)", re.M)
_SUBTITLES = re.compile(r"\A\s*WEBVTT|^\s*\d+:[\d:.,]+ *--> *\d", re.M)
_LABELS = re.compile(r"^#\s*$|\A\s*[\d.]+\s+[\d.]+\s+\S+.*\n\s*[\d.]+\s", re.M)
_ONE_LABEL = re.compile(r"\s*0(?:\.0*)?\s+(?:\d{4,}|\d+\.\d+)\s+(?=[^\d\s])")
_CLOCK = r"[\[(#]?\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?[\])#]?"
_NAME = r"(?:[^\sa-z]\S*\s+){0,3}"
# Formats that are known only well enough to refuse them.
_UNREAD_BINARY = {
    b"PK\x03\x04": "a Word or Excel file",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file",
    b"%PDF": "a PDF",
}
_UNREAD = {
    "RTF": re.compile(r"\A\s*\{\\rtf"),
    "JSON": re.compile(r'\A\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:'),
    "XML or HTML": re.compile(r"\A\s*<(?:\?xml|!doctype|html|\w+\s+xmlns)", re.I),
    "SubStation subtitles": re.compile(r"\A\s*\[Script Info\]"),
    "SubViewer subtitles": re.compile(r"\A\s*\d+:\d\d:\d\d\.\d+,\d+:\d\d"),
    "an HTK master label file": re.compile(r"\A\s*#!MLF!#"),
}
# And those known by their lines, with the number of such lines that it takes.
_UNREAD_LINES = (
    ("a list of times, such as CTM or STM", r"(?:\S+ +){0,3}\d+\.\d+ +\d+\.\d+ +\S.*", 2),
    ("a list of times, such as CTM or STM", r"\S+ +[AB12] +(?:\S+ +)?\d+\.\d+ +\d+\.\d+ +\S.*", 1),
    ("a table whose times are unclear", r"(?=.*[^\W\d])(?=.*\t\d)(?:[^\t]*\t){2}.*", 1),
    ("a list of timed labels", r"\d+ +\d{3,} +[^\d\s].*", 2),
    ("text with time stamps", rf"{_NAME}{_CLOCK}:?|{_NAME}[\[(]\d{{1,2}}:\d\d.*", 2),
    ("text with time stamps", rf"{_NAME}[\[(]?\d{{1,2}}:\d\d:\d\d.*|.*#\d\d:\d\d:\d\d-\d#", 1),
    ("text with time stamps", rf"(?:\S+\t)?{_CLOCK}\s.*", 3),
)


def read_transcript(
    path: Path, encoding: str | None = None, recording: str = ""
) -> list[Tier] | str:
    """The file's tiers, or its words if it is plain text. `recording` is its audio's path."""
    data = read_bytes(path)
    suffix = path.suffix.lower()
    if data.startswith(BINARY_MARK):
        return parse_textgrid(path, data)
    if _is_elan(path, data):
        return read_elan(path, data, recording)
    for mark, name in _UNREAD_BINARY.items():
        if data.startswith(mark):
            raise _refusal(path, name)
    text = decode(path, data, encoding)
    head = text[:_HEAD]
    if not text.strip():
        raise InputError(f"{path}: the transcript is empty")
    for name, sign in _UNREAD.items():
        if sign.search(head):
            raise _refusal(path, name)
    if _TEXTGRID.match(head):
        return parse_textgrid(path, data, encoding)
    if _CHAT.search(head):
        return read_chat(path, text)
    if _SUBTITLES.search(head):
        return read_subtitles(path, text)
    if suffix == ".lab" and _LABELS.search(text):
        return [Tier(name, spans) for name, spans in read_labels(path, encoding=encoding).items()]
    if re.search(r"\d\W*[\t,;|]\W*\d", head) and (tiers := read_columns(path, text)):
        return tiers
    if suffix in TIMED:
        raise InputError(f"{path}: this is not what a {path.suffix} file holds; save it again")
    return _untimed(path, text)


def linked_media(path: Path, encoding: str | None = None) -> list[str]:
    """The names of the recordings that an ELAN or CHAT file says that it transcribes."""
    if path.suffix.lower() == ".eaf":
        return elan_media(path, read_bytes(path))
    if path.suffix.lower() == ".cha":
        return chat_media(decode(path, read_bytes(path), encoding))
    return []


def _is_elan(path: Path, data: bytes) -> bool:
    return path.suffix.lower() == ".eaf" or b"<ANNOTATION_DOCUMENT" in data[:_HEAD]


def _untimed(path: Path, text: str) -> list[Tier] | str:
    lines = [line.strip() for line in text[:_HEAD].split("\n") if line.strip()]
    for name, sign, least in _UNREAD_LINES:
        if sum(bool(re.fullmatch(sign, line)) for line in lines) >= least:
            raise _refusal(path, name)
    if dialogue := dialogue_lines(text):
        return tiers_of_lines(dialogue)
    # TIMIT begins a sentence with the samples that it spans.
    if len(lines) == 1 and (span := _ONE_LABEL.match(text)):
        text = text[span.end() :]
    return " ".join(text.split())


def _refusal(path: Path, name: str) -> InputError:
    return InputError(f"{path}: this is {name}, which is not read; save it as {_READABLE}")
