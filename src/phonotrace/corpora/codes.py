"""Columns of a feature table that are codes or identifiers, and not measurements.

A model that is given one looks its answers up. A measurement may separate the labels perfectly,
but it varies within each of them, and does not count up in steps of one.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

from phonotrace.corpora.utterance import Utterance

IDENTIFIER_WORDS = {
    "id", "idx", "index", "no", "nr", "num", "number", "code", "row", "token", "item", "trial",
    "stimulus", "unnamed",
}  # fmt: skip
# It takes this many repetitions to show that one column follows another.
_LEAST_REPEATS = 4
_LEAST_ROWS = 10
# A code still gives the label away if a few cells are mistyped.
_AGREEMENT = 0.98


def header_words(name: str) -> set[str]:
    """The words of a header such as `VowelNumber`, `vowel_no` or `Speaker.ID`."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def token_values(tokens: Sequence[Utterance], place: int, width: int) -> dict[int, float] | None:
    """A feature's value by token, where it has one; None if it varies from frame to frame."""
    values = {}
    for number, token in enumerate(tokens):
        known = {value for value in token.values[place::width] if value is not None}
        if len(known) > 1:
            return None
        if known:
            values[number] = known.pop()
    return values


def find_codes(tokens: Sequence[Utterance], columns: Sequence[str]) -> dict[str, str]:
    """For each feature that is not a measurement, what it is instead."""
    found = {}
    for place, name in enumerate(columns):
        if values := token_values(tokens, place, len(columns)):
            labels = [tokens[number].label for number in values]
            speakers = [tokens[number].speaker for number in values]
            if kind := _kind_of_code(name, list(values.values()), labels, speakers):
                found[name] = kind
    return found


def follows(values: Sequence[Hashable], keys: Sequence[Hashable]) -> bool:
    """Whether the values differ, but nearly always repeat when their key does."""
    commonest: dict[Hashable, tuple[Hashable, int]] = {}
    for (key, value), count in Counter(zip(keys, values, strict=True)).most_common():
        commonest.setdefault(key, (value, count))
    repeats = len(keys) - len(commonest)
    agreeing = sum(count - 1 for _, count in commonest.values())
    differ = len({value for value, _ in commonest.values()}) > 1
    return differ and repeats >= _LEAST_REPEATS and agreeing >= _AGREEMENT * repeats


def _kind_of_code(name: str, values: list[float], labels: list[str], speakers: list[str]) -> str:
    if follows(values, labels):
        return "has one value for each label"
    if any(value % 1 for value in values) or len(values) < _LEAST_ROWS:
        return ""
    named = bool(header_words(name) & IDENTIFIER_WORDS)
    if len(set(values)) == len(values) and (named or _counts_rows(values)):
        return "numbers the rows"
    if follows(labels, values) and (named or _is_design(values)):
        return "numbers the items, each of which has one label"
    if follows(values, speakers) and follows(speakers, values):
        pairs = set(zip(speakers, values, strict=True))
        in_names = all(str(int(value)) in re.findall(r"[1-9]\d*", who) for who, value in pairs)
        if named or in_names or (_is_run(values) and min(values) <= 1):
            return "numbers the speakers"
    # Such as 100 times the speaker's number, plus the item's.
    lowest: dict[str, float] = {}
    for speaker, value in zip(speakers, values, strict=True):
        lowest[speaker] = min(lowest.get(speaker, value), value)
    places = [value - lowest[speaker] for speaker, value in zip(speakers, values, strict=True)]
    if follows(labels, places) and _is_design(places):
        return "numbers each speaker's items, each of which has one label"
    return ""


def _is_run(values: list[float]) -> bool:
    """Whether every whole number from the least to the greatest occurs."""
    return max(values) - min(values) + 1 == len(set(values))


def _counts_rows(values: list[float]) -> bool:
    """Row numbers may be shuffled, or have gaps where rows were deleted, but not both."""
    rising = all(before < after for before, after in pairwise(values))
    return _is_run(values) or (rising and values[0] <= 10 and values[-1] <= 10 * len(values))


def _is_design(values: list[float]) -> bool:
    """Whether these are consecutive numbers that occur about equally often, as items do."""
    counts = Counter(values).values()
    return _is_run(values) and min(counts) >= 0.75 * max(counts)
