"""Transcribers' marks: which parts of a transcript were said, and which only describe it.

Conventions disagree. Square brackets hold a comment for most people, but overlapping speech in
CORAAL and Jefferson's system; double parentheses hold uncertain words for the LDC, but a comment
for Jefferson. So a bracket's contents count as well as its shape, and doubtful ones are left open.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from phonotrace.alignment.lexicon import Lexicon, as_english, is_english_vowel


class Kind(Enum):
    SPEECH = auto()
    COMMENT = auto()
    COMMENT_OR_SPEECH = auto()
    SPEECH_OR_COMMENT = auto()
    PHONES = auto()
    OTHER_PHONES = auto()  # some of them are not in the lexicon's phone set
    UNSPOKEN = auto()


class Passage(NamedTuple):
    kind: Kind
    written: str
    inside: str  # without its brackets


# Beyond these numbers of words, a bracket is first less likely to be a comment, and then a slip.
_USUAL_COMMENT, _LONGEST_COMMENT = 12, 60
_PAIRS = ("[]", "()", "{}", "（）", "【】", "［］", "〔〕", "｛｝", "＜＞", "⟨⟩")
_MARKED = re.compile(
    "|".join(
        [
            r"\(\(((?:[^()]|\([^()]{0,40}\)){0,500})\)\)",
            *(
                f"{opening}([^{opening}{closing}]{{0,500}}){closing}"
                for opening, closing in (map(re.escape, pair) for pair in _PAIRS)
            ),
            r"(?<!\w)<([^<>]{0,500})>|<([^\s<>]{1,40})>",
            r"(?<![\w/:])/([^\s/](?:[^/\n]{0,100}[^\s/])?)/(?![\w/])",
            r"(?<![\w*])\*{1,2}([^\s*](?:[^*\n]{0,60}[^\s*])?)\*{1,2}(?![\w*])",
            r"\+\+([^\s+]{1,40})\+\+",
            # A speaker's name at the start of a line, as in subtitles.
            r"(?m:^)[ \t>-]{0,4}(?!I:)([A-Z][A-Za-z]{0,20}\d{0,2}):(?=[ \t]+\S)",
            # CHAT's events and unintelligible words, breaths, laughter and music.
            r"(?<!\S)(&=[\w:-]+|&\*\S+|[xX]{3,}|XX|yyy|www|[.·°]?h{2,}|\.h|@{2,}|[♪♫]+)(?![.'’-]?\w)",
        ]
    )
)
_PAUSE = re.compile(r"\.+|(pause:? *)?\d*[.:]?\d+(\.\d*)? *(s|secs?|seconds)?", re.I)
# CHAT's notes on the words before them: retracing, errors, overlap, replacements and so on.
_CHAT_CODE = re.compile(r"/+[-?]?|[<>]\d?|!+|e|\*.*|(::?|=\??|[%+^-]) .*|x \d+", re.S)
_CHAT_CODE_AHEAD = re.compile(r"\s*\[[/<>!*:=?%xe]")
_DESCRIPTIVE = re.compile(
    r"(laugh|chuckl|giggl|cough|sneez|sniff|snort|sigh|gasp|groan|grunt|yawn|whisper|mumbl|mutter"
    r"|breath|inhal|exhal|swallow|smack|click|clap|applau|nois|silen|paus|overlap|interrupt|redact"
    r"|whistl|gestur|unintelligib|indistinct|inaudib|incomprehensib|indecipherab|untranscrib)\w*"
    r"|(clear|throat|door|slam|phone|ring|bark|dog|knock|beep|bang|tap|nod|sob|lip|sound|voice)s?"
    r"|clearing|ringing|barking|crying|cries|singing|sings|humming|hums|music|static|speech|unclear"
    r"|crosstalk|background|microphone|foreign|name|unk|sil|spn|sic|rd|lg|br|cg|ls|ns|sl|ts|x+"
    r"|rires?|rit|toux|bruit|soupir|lach(t|en)|hustet|unverständlich|risas?|risos|ruido|tos|ride"
    r"|смех|смеется|смеётся|кашель|шум|нрзб|неразборчиво|γέλι[αο]|gül(er|üyor)|हँसी|笑い?|咳"
)
_PHONETIC_LETTER = re.compile("[\u0250-\u02ffæðøŋθβçχœ]")


def passages(text: str, lexicon: Lexicon) -> Iterator[Passage]:
    """Divide a transcript at its marks. A bracket with no partner is only punctuation."""
    position = 0
    for match in _MARKED.finditer(text):
        inside = match[match.lastindex or 0].strip()
        if _belongs_to_word(match, inside, lexicon):
            continue
        plain = text[position : match.start()]
        yield Passage(Kind.SPEECH, plain, plain)
        yield Passage(_kind(match, inside, lexicon), " ".join(match[0].split()), inside)
        position = match.end()
    yield Passage(Kind.SPEECH, text[position:], text[position:])


def _belongs_to_word(match: re.Match[str], inside: str, lexicon: Lexicon) -> bool:
    """Whether the marks are part of a word's spelling, as in `(be)cause`."""
    before = re.split(r"\s", match.string[max(match.start() - 40, 0) : match.start()])[-1]
    after = re.split(r"\s", match.string[match.end() : match.end() + 40])[0]
    if (before or after) and lexicon.headword(before + match[0] + after):
        return True
    touches_letter = re.search(r"[A-Za-zÀ-ӿ]$", before) or re.match(r"[A-Za-zÀ-ӿ]", after)
    return bool(
        touches_letter
        and match[0][0] in "(["
        and inside.isalpha()
        and not _DESCRIPTIVE.fullmatch(inside.lower())
    )


def _kind(match: re.Match[str], inside: str, lexicon: Lexicon) -> Kind:
    written = match[0]
    opening = "((" if written.startswith("((") else written[0]
    words = re.findall(r"[^\W\d_]+", inside.lower())
    descriptive = [word for word in words if _DESCRIPTIVE.fullmatch(word)]
    if written.endswith(f"{inside}:"):
        return Kind.COMMENT_OR_SPEECH if inside.isupper() else Kind.SPEECH_OR_COMMENT
    if opening == "[" and (phonetic := _phonetic_kind(inside.split(), lexicon)):
        return phonetic
    if opening == "[" and _CHAT_CODE.fullmatch(inside):
        return Kind.UNSPOKEN
    if opening in ("(", "((") and _PAUSE.fullmatch(inside):
        return Kind.UNSPOKEN
    if opening == "<" and _CHAT_CODE_AHEAD.match(match.string, match.end()):
        return Kind.SPEECH
    if len(inside.split()) > _LONGEST_COMMENT:
        return Kind.SPEECH
    if opening in ("((", "*"):
        if len(descriptive) == len(words) and not re.search(r"\d", inside):
            return Kind.COMMENT
        return Kind.SPEECH_OR_COMMENT if descriptive else Kind.SPEECH
    if len(inside.split()) > _USUAL_COMMENT:
        return Kind.SPEECH_OR_COMMENT
    if opening not in "[(</（" or not words or (descriptive and len(words) <= 4):
        return Kind.COMMENT
    if opening == "(" and lexicon.headword(inside):
        # No comment is spelt like the entry `ta:`.
        return Kind.SPEECH_OR_COMMENT if inside[-1].isalpha() else Kind.SPEECH
    return Kind.COMMENT_OR_SPEECH


def _phonetic_kind(symbols: list[str], lexicon: Lexicon) -> Kind | None:
    """Whether square brackets hold phones."""
    if not symbols:
        return None
    are_letters = len(symbols) > 1 and all(
        symbol in lexicon.phones
        or (len(symbol) == 1 and symbol.islower())
        or (len(symbol) <= 4 and _PHONETIC_LETTER.search(symbol))
        for symbol in symbols
    )
    if not lexicon.english:
        return Kind.PHONES if are_letters or set(symbols) <= lexicon.phones.keys() else None
    english = [symbol for symbol in symbols if as_english(symbol)]
    in_capitals = all(map(str.isupper, symbols))
    if len(english) == len(symbols):
        vowels = sum(map(is_english_vowel, symbols))
        # `[UH]`, `[er]` and `[sh]` are fillers and noises, but `[b l ih k]` is a word.
        are_phones = set(symbols) != {"UH"} if in_capitals else 0 < vowels < len(symbols)
        return Kind.PHONES if are_phones else None
    has_slip = in_capitals and len(english) >= max(2, len(symbols) - 1)
    return Kind.OTHER_PHONES if are_letters or has_slip else None
