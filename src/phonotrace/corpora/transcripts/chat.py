"""TalkBank's CHAT files."""

import re
from pathlib import Path
from typing import Any

from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.transcripts.lines import Line, tiers_of_lines
from phonotrace.errors import InputError

# Milliseconds between two control characters, which CLAN shows, and some editors save, as `•`.
_BULLET = re.compile(r'[\x15•](?:%\w+:"[^"]*"_)?(\d{1,11})_(\d{1,11})-?[\x15•]')
_STRAY_LINE = re.compile(r"^(?:[^\s*%@]|\*(?![^\s:]+:)|[ \t]+\*\w+:\s)", re.M)
# What rustling would leave looking like a word of this speaker's.
_BEFORE_PARSING = (
    (re.compile(r"&\*\w+:\S+"), ""),  # another speaker's interposed word
    (re.compile(r"&[{}][ln]=\S+"), ""),  # the edges of a long event
    (re.compile(r"\[x\s*\d{3,}\s*\]"), ""),  # more repetitions than anyone makes
    (re.compile(r"&\+(\w+)"), r"\1-"),  # a false start
    (re.compile(r"↫([^↫\s]+)↫"), lambda match: match[1].replace("-", "- ") + "- "),  # a stutter
)
_AFTER_PARSING = (
    (re.compile(r"\b(?:xxx|yyy|www)\b"), "[unintelligible]"),
    (re.compile(r"(?<!\S)\+\S*|[↑↓⇗↗→↘⇘∞≈≋≡∙∆∇⁎⁇°◉▁▔☺♋∬Ϋ∮§∾↻Ἡ„‡ˈˌ]"), ""),  # linkers, prosody
    (re.compile(r"(?<!\S)([^\s&]\S*)"), lambda match: re.sub("[:^]", "", match[1])),  # drawls
    (re.compile(r"(?<!\S)([^\s&]\S*)"), lambda match: re.sub("[+_]", " ", match[1])),  # compounds
    (re.compile(r"(?<!\S)[.;?!]+(?!\S)"), ""),
    (re.compile(r"(?<=\S) ,"), ","),
)


def read_chat(path: Path, text: str) -> list[Tier]:
    """A tier for each speaker, and tiers such as `com@CHI` for their dependent lines."""
    # rustling would pass over such a line, words and all.
    if stray := _STRAY_LINE.search(text):
        number = text.count("\n", 0, stray.start()) + 1
        raise InputError(
            f"{path}, line {number}: a line of CHAT begins with `*SPEAKER:`, `%` or `@`, or with a "
            "tab if it continues the one before"
        )
    utterances = _utterances(path, re.sub(r"^ +(?=\S)", "\t", text, flags=re.M))
    written = [each.tiers[each.participant] for each in utterances]
    lines = []
    for utterance, main, spoken in zip(utterances, written, _spoken(path, written), strict=True):
        times = [int(time) / 1000 for bullet in _BULLET.findall(main) for time in bullet]
        annotations = {
            name.removeprefix("%"): _without_bullets(content)
            for name, content in sorted(utterance.tiers.items())
            if name != utterance.participant
        }
        span = (times[0], times[-1]) if times else None
        lines.append(Line(utterance.participant, _without_bullets(main), spoken, span, annotations))
    return tiers_of_lines(lines)


def chat_media(text: str) -> list[str]:
    return re.findall(r"^@Media:\s*([^,\n]*[^,\s])", text, re.M)


def _utterances(path: Path, text: str) -> list[Any]:
    from rustling.chat import CHAT

    try:
        chat = CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    except ValueError as error:
        raise InputError(f"{path}: not a valid CHAT file ({error}); check it in CLAN") from None
    return [each for each in chat.utterances() if each.participant]


def _spoken(path: Path, main_lines: list[str]) -> list[str]:
    """What can be heard of each line: retraced words and fillers, but no omissions or codes."""
    plain = [_replaced(_without_bullets(line), _BEFORE_PARSING) for line in main_lines]
    utterances = _utterances(path, "".join(f"*A:\t{line} .\n" for line in plain))
    return [_replaced(each.audible or "", _AFTER_PARSING) for each in utterances]


def _without_bullets(text: str) -> str:
    return " ".join(_BULLET.sub(" ", text).split())


def _replaced(text: str, rules: tuple[tuple[re.Pattern[str], Any], ...]) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())
