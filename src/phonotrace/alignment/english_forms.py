"""English that dictionaries leave out: fillers, abbreviations, clitics and dropped g."""

import re
from collections.abc import Callable

from phonotrace.alignment.lexicon import (
    Pronunciation,
    as_english,
    is_english_vowel,
    without_accents,
)

LookUp = Callable[[str], list[Pronunciation]]

# By a pattern that allows for drawn-out spellings.
_INFORMAL = {
    "mm+": ["M"],
    "h+m+": ["HH M", "M"],
    "m+-?h+m+": ["M HH M", "AH0 M HH AH1 M"],
    "m+-m+": ["M M"],
    "u+m+-?h+u?m+": ["AH0 M HH AH1 M", "M HH M"],
    "u+h+-?h+u+h+|uhuh": ["AH0 HH AH1"],
    "u+h+-u+h+|unh-unh": ["AH1 AH0"],
    "n+u+h+-u+h+": ["N AH1 AH0"],
    "h+u+h+-u+h+": ["HH AH1 AH0"],
    "u+h+": ["AH1"],
    "u+h*m+": ["AH1 M"],
    "e+r+m+": ["ER1 M", "AH1 M", "EH1 M"],
    "e+h+m+": ["EH1 M"],
    "s+h+": ["SH"],
    "p+s+s+t+": ["P S T"],
    "'?cuz|'?coz": ["K AH1 Z", "K AH0 Z"],
    "'s": ["Z", "S"],
    "'n'?": ["AH0 N", "N"],
    "i'?mma|i'ma": ["AY1 M AH0"],
    "finna": ["F IH1 N AH0"],
    "tryna": ["T R AY1 N AH0"],
}
_INFORMAL_PATTERN = re.compile("|".join(f"({pattern})" for pattern in _INFORMAL))
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
# With or without a final full stop.
_ABBREVIATIONS = {
    "approx": ["approximately"], "ave": ["avenue"], "blvd": ["boulevard"], "capt": ["captain"],
    "dept": ["department"], "e.g": ["for example"], "ft": ["feet", "foot", "fort"],
    "govt": ["government"], "hr": ["hour"], "hrs": ["hours"], "hwy": ["highway"],
    "i.e": ["that is"], "kg": ["kilograms", "kilos"], "km": ["kilometers"], "lb": ["pound"],
    "lbs": ["pounds"], "lt": ["lieutenant"], "mph": ["miles per hour", "miles an hour"],
    "oz": ["ounces", "ounce"], "prof": ["professor"], "rd": ["road"], "sgt": ["sergeant"],
    "sr": ["senior"], "vs": ["versus"], "yr": ["year"], "yrs": ["years"],
    "ii": ["two", "the second"], "iii": ["three", "the third"], "viii": ["the eighth", "eight"],
}  # fmt: skip
# These are also words or names, so they need their full stop.
_STOPPED_ABBREVIATIONS = {
    "apt": ["apartment"], "co": ["company", "county"], "col": ["colonel"], "gen": ["general"],
    "gov": ["governor"], "inc": ["incorporated"], "rev": ["reverend"], "sen": ["senator"],
    "sept": ["september"],
} | {month[:3]: [month] for month in MONTHS if len(month) > 4}  # fmt: skip
SIGNS = {"&": "and", "+": "plus", "%": "percent", "@": "at", "=": "equals"}
_PROCLITICS = {"d'": ("D",), "y'": ("Y",), "t'": ("T",), "'t": ("T",), "s'": ("S",)}
_PROCLITIC_HOSTS = re.compile("y(ou|a|e)|know|see|other|the|all|is|was|were|would|pose")
_OTHER_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i"}
)
_MOST_HOSTS = 4
_SIBILANTS = frozenset({"S", "Z", "SH", "ZH", "CH", "JH"})
_VOICELESS = frozenset({"P", "T", "K", "F", "TH", "S", "SH", "CH"})


def informal(word: str) -> list[Pronunciation]:
    """A filler's or reduced form's pronunciations, with stress."""
    match = _INFORMAL_PATTERN.fullmatch(word)
    if not match or not match.lastindex:
        return []
    return [tuple(each.split()) for each in list(_INFORMAL.values())[match.lastindex - 1]]


def expansions(word: str, *, has_stop: bool) -> list[str]:
    """What an abbreviation may stand for."""
    return _ABBREVIATIONS.get(word) or (_STOPPED_ABBREVIATIONS.get(word, []) if has_stop else [])


def in_english_letters(word: str) -> str:
    return without_accents(word).translate(_OTHER_LETTERS)


def undrawn(word: str) -> list[str]:
    """Spellings from which `sooo` or `welll` may have been drawn out, the likelier first."""
    single, double = (re.sub(r"(.)\1{2,}", repeat, word) for repeat in (r"\1", r"\1\1"))
    return [double, single] if re.search(r"([^aeiouy])\1\1", word) else [single, double]


def with_dropped_g(word: str, look_up: LookUp) -> list[Pronunciation]:
    """`goin'` or `goin`, from `going`."""
    if not (match := re.fullmatch("(.{2,}in)'?", word)):
        return []
    return [
        (*phones[:-2], vowel, "N")
        for phones in look_up(f"{match[1]}g")
        if as_english(phones[-1]) == "NG" and sum(map(is_english_vowel, phones)) > 1
        for vowel in ("IH0", "AH0")
    ]


def with_clitic(word: str, look_up: LookUp) -> list[Pronunciation]:
    """`John's`, `mustn't've` or `d'you`, from the pronunciations of the word without its clitic."""
    if match := re.fullmatch("(.+?)('s|'d|'ll|'ve|'re|'m|'em|n't)", word):
        return [
            (*phones, *ending.split())
            for phones in look_up(match[1])[:_MOST_HOSTS]
            for ending in _enclitic_sounds(match[2], phones[-1])
        ]
    if word[:2] in _PROCLITICS and _PROCLITIC_HOSTS.fullmatch(word[2:]):
        return [(*_PROCLITICS[word[:2]], *phones) for phones in look_up(word[2:])]
    return []


def _enclitic_sounds(clitic: str, after: str) -> list[str]:
    last = as_english(after)
    if clitic == "'s":
        return ["IH0 Z" if last in _SIBILANTS else "S" if last in _VOICELESS else "Z"]
    alone = {"'d": "D", "'ll": "L", "'ve": "V", "'re": "R", "'m": "M", "'em": "M", "n't": "N T"}
    syllable = "ER0" if clitic == "'re" else f"AH0 {alone[clitic]}"
    if is_english_vowel(after):
        return [alone[clitic], syllable]
    return [syllable, "D"] if clitic == "'d" and last not in ("T", "D") else [syllable]
