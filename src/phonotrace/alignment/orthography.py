"""Written words and their punctuation, in any script."""

import re
import unicodedata
from collections.abc import Container, Iterator

_INVISIBLE = re.compile("[\u00ad\u200e\u200f\u2060\ufeff\u202a-\u202e]")
_HYPHENS = str.maketrans("‐‑", "--")
# Jefferson's and CHAT's marks for length, pitch, loudness and overlap, which may stand in a word.
_PROSODY = re.compile("[:↑↓↗↘°^ˈˌ≈_*<>\\[\\]⌈⌉⌊⌋]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_UNSPACED_WORD = 20
# The most marks on either side of a word that may be part of its entry.
_MOST_MARKS = 4


def written_words(text: str) -> list[str]:
    return _INVISIBLE.sub("", text).replace("\u200b", " ").split()


def without_prosody(word: str, letters: set[str]) -> str:
    return "".join(each for each in word if each in letters or not _PROSODY.match(each))


def without_codes(text: str) -> str:
    """Drop what is written in a word but was not said, in CHAT's and the LDC's conventions."""
    text = text.translate(_HYPHENS)
    if re.fullmatch(r"0[a-z]{2,}", text) and text[1:] not in ("th", "am", "pm"):
        return ""
    text = re.sub(r"(?<=\w)@[a-z]{1,3}(:\w+)?(?![\w@]|\.\w)", "", text)
    text = re.sub(r"\[\w+\](?=-)", "", text)
    # An apostrophe stands for sounds left off either end: `(be)cause`, `goin(g)`.
    text = re.sub(r"(?<=\w)\(\w+\)(?=\w)", "", text)
    return re.sub(r"(?<=\w)\(\w+\)|\(\w+\)(?=\w)", "'", text)


def _is_in_word(character: str) -> bool:
    """Letters, digits, and the marks and joiners that Indic and Arabic scripts spell with."""
    return unicodedata.category(character)[0] in "LNM" or character in "\u200c\u200d"


def is_spelt_plainly(word: str) -> bool:
    return all(each == "'" or (_is_in_word(each) and not each.isnumeric()) for each in word)


def stripped(text: str) -> tuple[str, str, str]:
    """The punctuation before a word, the word, and the punctuation after it."""
    inner = [index for index, character in enumerate(text) if _is_in_word(character)]
    if not inner:
        return text, "", ""
    return text[: inner[0]], text[inner[0] : inner[-1] + 1], text[inner[-1] + 1 :]


def trimmed_forms(opening: str, core: str, closing: str) -> Iterator[str]:
    """The word with less and less of its punctuation, any of which may be part of an entry."""
    for before in range(min(len(opening), _MOST_MARKS), -1, -1):
        for after in range(min(len(closing), _MOST_MARKS), -1, -1):
            yield opening[len(opening) - before :] + core + closing[:after]


def split(core: str, letters: set[str], *, at_digits: bool) -> list[tuple[str, str]]:
    """The parts of a word between its inner marks, each with the marks that follow it."""
    kinds = "".join(
        "9" if each.isdigit() and at_digits else
        "a" if _is_in_word(each) or each in letters or each == "'" else
        each if each in ".,:" else "-"
        for each in core
    )  # fmt: skip
    # Only one mark of each kind can belong to a number: `1,000.5` or `3:30`, but not `1.2.3`.
    spans = [match.span() for match in re.finditer(r"9+(,999)*([.:]9+)?|a+", kinds)]
    if len(spans) == 1 and "9" in kinds:
        spans = [match.span() for match in re.finditer("9{1,15}", kinds)]
    starts = [start for start, _ in spans[1:]] + [len(core)]
    return [(core[a:b], core[b:after]) for (a, b), after in zip(spans, starts, strict=True)]


def is_unspaced(text: str) -> bool:
    """Whether it is in a script that puts no spaces between words, such as Chinese or Thai."""
    return bool(_UNSPACED_SCRIPT.search(text))


def segmented(text: str, words: Container[str]) -> list[str]:
    """The text as the fewest words, with as few characters as possible left over between them."""
    # For each length of prefix: its characters left over, its parts, and the last part's start.
    best = [(0, 0, 0)]
    for end in range(1, len(text) + 1):
        offers = []
        for start in range(max(end - _LONGEST_UNSPACED_WORD, 0), end):
            left_over = 0 if text[start:end] in words else end - start
            offers.append((best[start][0] + left_over, best[start][1] + 1, start))
        best.append(min(offers))
    parts = []
    end = len(text)
    while end:
        start = best[end][2]
        parts.append(text[start:end])
        end = start
    return parts[::-1]
