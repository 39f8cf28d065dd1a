"""Label files: HTK and HTS, master label files, TIMIT, MOCHA and Festival."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phonotrace.corpora.files import without_suffix
from phonotrace.corpora.utterance import Span
from phonotrace.errors import InputError
from phonotrace.phones import SILENCE, class_of
from phonotrace.text import read_lines

HTK_RATE = 1e7
PAUSES = {
    "sil", "sp", "pau", "h#", "epi", "<sil>", "<eps>", "<s>", "</s>", "!enter", "!exit", "!null",
    "sent-start", "sent-end", "!sent_start", "!sent_end",
}  # fmt: skip
Lines = list[tuple[int, str]]
Tiers = dict[str, list[Span]]

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
# A state is called `s2` or `b_s2` beside its model's name, or else `b[2]`.
_STATE = re.compile(r"(?:.+_)?s\d+|.+\[\d+\]")
_NUMBERED_STATE = re.compile(r"(.+)\[(\d+)\]")
# HTK's `left-phone+right`, with either side optional; HTS goes on after it. TIMIT has `ax-h`.
_IN_CONTEXT = re.compile(r"(?:(ax-h|[^-+]+)-)??(ax-h|[^-+]+)(\+.+)?")


class _Line(NamedTuple):
    start: float
    end: float
    names: list[str]  # the segment's own, then those of any longer units that begin with it


def read_labels(path: Path, rate: float | None = None, encoding: str | None = None) -> Tiers:
    """A label file's `phones` and `words`. `rate` is its time units per second.

    Unset, times with decimals are seconds, and whole ones HTK's 100 ns.
    """
    lines = read_lines(path, encoding)
    texts = [text for _, text in lines]
    if "#" in texts:
        parsed = _festival_lines(path, lines[texts.index("#") + 1 :])
    else:
        decimals = any("." in cell for text in texts for cell in text.split()[:2])
        parsed = _htk_lines(path, lines, rate or (1 if decimals else HTK_RATE), encoding)
    return _tiers(parsed, of_words=_are_words(parsed))


def read_spans(path: Path, rate: float, encoding: str | None = None) -> list[Span]:
    """Lines of `start end label`, with each label as it is written."""
    lines = _htk_lines(path, read_lines(path, encoding), rate, encoding)
    return _lasting([Span(line.start, line.end, line.names[0]) for line in lines])


def read_mlf(path: Path, encoding: str | None = None) -> dict[str, Tiers]:
    """An HTK master label file's entries, by name without suffix or leading `*/`."""
    lines = read_lines(path, encoding)
    if not lines or lines[0][1] != "#!MLF!#":
        raise InputError(f"{path}: an MLF starts with #!MLF!#")
    entries: dict[str, list[_Line]] = {}
    name: str | None = None
    body: Lines = []
    for number, text in lines[1:]:
        if name is None:
            if not re.fullmatch(r'"[^"]+"', text):
                raise InputError(f"{path}, line {number}: expected a quoted file name, alone")
            name = _unescaped(text, encoding).replace("\\", "/").removeprefix("*/")
            name = without_suffix(name.lstrip("/"))[0]
        elif text == ".":
            entries.setdefault(name, _htk_lines(path, body, HTK_RATE, encoding))
            name = None
            body = []
        else:
            body.append((number, text))
    if name is not None:
        raise InputError(f"{path}: the entry for '{name}' does not end with a full stop")
    of_words = _are_words([line for entry in entries.values() for line in entry])
    return {name: _tiers(entry, of_words=of_words) for name, entry in entries.items()}


def is_pause(label: str) -> bool:
    return label.lower() in PAUSES


def _festival_lines(path: Path, lines: Lines) -> list[_Line]:
    parsed = []
    reached = 0.0
    for number, text in lines:
        cells = text.partition(" ;")[0].split()
        if len(cells) < 3:
            raise InputError(f"{path}, line {number}: expected `end colour label`")
        start, reached = _times(path, number, str(reached), cells[0], 1)
        parsed.append(_Line(start, reached, [" ".join(cells[2:])]))
    return parsed


def _htk_lines(path: Path, lines: Lines, rate: float, encoding: str | None) -> list[_Line]:
    """Lines of `start end name [score] {name [score]}`, up to any second alternative."""
    rows = []
    for number, text in lines:
        if text == "///":
            break
        if len(cells := text.split()) < 3:
            raise InputError(f"{path}, line {number}: expected `start end label`, with both times")
        rows.append((number, cells))
    scored = all(len(cells) > 3 and _NUMBER.fullmatch(cells[3]) for _, cells in rows)
    parsed: list[_Line] = []
    for number, cells in rows:
        start, end = _times(path, number, cells[0], cells[1], rate)
        if parsed and start < parsed[-1].start:
            raise InputError(f"{path}, line {number}: the times run backwards")
        names = [_unescaped(name, encoding) for name in _without_scores(cells[2:], scored)]
        parsed.append(_Line(start, end, names))
    return parsed


def _without_scores(cells: list[str], scored: bool) -> list[str]:
    """Only a name has a score after it, and in a file without scores `2` is a word."""
    names = []
    follows_name = False
    for cell in cells:
        is_score = follows_name and _NUMBER.fullmatch(cell) and (scored or not cell.isdigit())
        if not is_score:
            names.append(cell)
        follows_name = not is_score
    return names


def _unescaped(name: str, encoding: str | None) -> str:
    """HTK quotes some names, escapes quotes, and writes each byte beyond ASCII in octal."""

    def letters(run: re.Match[str]) -> str:
        data = bytes(int(code, 8) for code in run[0].split("\\")[1:])
        for codec in ("utf-8", encoding or "utf-8"):
            with suppress(UnicodeError):
                return data.decode(codec)
        return run[0]

    if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'":
        name = name[1:-1]
    return re.sub(r"(\\[23][0-7]{2})+", letters, re.sub(r"\\(['\"])", r"\1", name))


def _times(path: Path, number: int, start: str, end: str, rate: float) -> tuple[float, float]:
    with suppress(ValueError):
        times = float(start) / rate, float(end) / rate
        if 0 <= times[0] <= times[1] < 1e9:
            return times
    raise InputError(f"{path}, line {number}: '{start}' to '{end}' is not a span of time")


def _are_words(lines: list[_Line]) -> bool:
    """Whether labels of one level are words. A phone's name seldom has three letters."""
    if any(len(line.names) > 1 for line in lines):
        return False
    labels = [line.names[0] for line in lines if not is_pause(line.names[0])]
    labels = [label for label in labels if class_of(label) != SILENCE and label != "spn"]
    wordlike = sum(
        bool(re.fullmatch(r"\d+|(?:[^\W\d_]'?){3,}", label)) and not class_of(label)
        for label in labels
    )
    return 2 * wordlike > len(labels)


def _tiers(lines: list[_Line], *, of_words: bool) -> Tiers:
    if of_words:
        words = [Span(line.start, line.end, line.names[0]) for line in lines]
        return {"phones": [], "words": _lasting(words)}
    if lines and all(_STATE.fullmatch(line.names[0]) for line in lines):
        lines = _joined_states(lines)
    phones: list[Span] = []
    words = []
    for start, end, names in lines:
        phone = _without_context(names[0], phones)
        phones.append(Span(start, end, phone))
        if len(names) > 1:
            # A word that has only a pause so far, such as a sentence's edge, has no length.
            words.append(Span(start, start if is_pause(phone) else end, names[-1]))
        elif words and not is_pause(phone):
            words[-1] = words[-1]._replace(end=end)
    return {"phones": _lasting(phones), "words": _lasting(words)}


def _joined_states(states: list[_Line]) -> list[_Line]:
    """A line for each model, from a line for each of its states."""
    models: list[_Line] = []
    last_model, last_state = "", 0
    for line in states:
        if numbered := _NUMBERED_STATE.fullmatch(line.names[0]):
            model, state = numbered[1], int(numbered[2])
            above = line.names[1:]
            names = above if above[:1] == [model] else [model, *above]
            begins = model != last_model or state <= last_state
            last_model, last_state = model, state
        else:
            names = line.names[1:] or line.names
            begins = len(line.names) > 1 or len(states[0].names) == 1
        if begins or not models:
            models.append(line._replace(names=names))
        else:
            models[-1] = models[-1]._replace(end=line.end)
    return models


def _without_context(name: str, earlier: list[Span]) -> str:
    if not (match := _IN_CONTEXT.fullmatch(name)):
        return name
    left, phone, right = match.groups()
    # A hyphen alone marks context only if a phone comes before it; `ice-cream` has none.
    if left and not right and not class_of(left) and left not in (s.label for s in earlier[-2:]):
        return name
    return phone


def _lasting(spans: list[Span]) -> list[Span]:
    return [span for span in spans if span.end > span.start]
