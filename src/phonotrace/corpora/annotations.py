"""Timed labels: TIMIT, HTK and HTS, MOCHA, Festival, MLF and TextGrid tiers."""

import re
from pathlib import Path

from phonotrace.corpora.files import Tree, without_suffix
from phonotrace.corpora.textgrid import read_textgrid
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError
from phonotrace.text import read_lines

HTK_RATE = 1e7
PAUSES = {"sil", "sp", "pau", "h#", "epi", "<sil>", "<eps>"}
Lines = list[tuple[int, str]]
Tiers = dict[str, list[Span]]


def read_labels(path: Path, rate: float | None = None) -> Tiers:
    """A label file's `phones` and any `words`. `rate` is its time units a second.

    Unset, times with decimals are seconds, and whole ones HTK's 100 ns.
    """
    lines = read_lines(path)
    texts = [text for _, text in lines]
    if "#" not in texts:
        decimals = any("." in cell for text in texts for cell in text.split()[:2])
        return _start_end(path, lines, rate or (1 if decimals else HTK_RATE))
    spans, reached = [], 0.0
    for number, text in lines[texts.index("#") + 1 :]:
        cells = text.partition(" ;")[0].split()
        if len(cells) < 3:
            raise InputError(f"{path}, line {number}: expected `end colour label`")
        spans.append(_span(path, number, str(reached), cells[0], " ".join(cells[2:]), 1))
        reached = spans[-1].end
    return {"phones": [span for span in spans if span.end > span.start], "words": []}


def _start_end(path: Path, lines: Lines, rate: float) -> Tiers:
    phones: list[Span] = []
    words: list[Span] = []
    for number, text in lines:
        cells = text.split()
        if len(cells) < 3:
            raise InputError(f"{path}, line {number}: expected `start end label`")
        in_context = re.match(r"[^-]+-([^+]+)\+", cells[2])
        span = _span(
            path, number, cells[0], cells[1], in_context[1] if in_context else cells[2], rate
        )
        if phones and span.start < phones[-1].start:
            raise InputError(f"{path}, line {number}: the times run backwards")
        if len(cells) > 3 and not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", cells[-1]):
            words.append(span._replace(label=cells[-1]))
        elif words and span.label not in PAUSES:
            words[-1] = words[-1]._replace(end=span.end)
        if phones and re.search(r"\[([3-9]|\d\d)\]$", cells[2]):  # a later state of the same phone
            phones[-1] = phones[-1]._replace(end=span.end)
        elif span.end > span.start:
            phones.append(span)
    return {"phones": phones, "words": [word for word in words if word.end > word.start]}


def _span(path: Path, number: int, start: str, end: str, label: str, rate: float) -> Span:
    try:
        span = Span(float(start) / rate, float(end) / rate, label)
        if 0 <= span.start <= span.end < 1e9:
            return span
    except ValueError:
        pass
    raise InputError(f"{path}, line {number}: '{start}' to '{end}' is not a span of time")


def read_mlf(path: Path) -> dict[str, Tiers]:
    """An HTK master label file's entries, by name without wildcard or suffix."""
    lines = read_lines(path)
    if not lines or lines[0][1] != "#!MLF!#":
        raise InputError(f"{path}: an MLF starts with #!MLF!#")
    entries: dict[str, Tiers] = {}
    name: str | None = None
    body: Lines = []
    for number, text in lines[1:]:
        if name is None:
            if not re.fullmatch(r'"[^"]+"', text):
                raise InputError(f"{path}, line {number}: expected a quoted file name")
            name = without_suffix(text[1:-1].removeprefix("*").lstrip("/"))[0]
        elif text == ".":
            entries[name], name, body = _start_end(path, body, HTK_RATE), None, []
        else:
            body.append((number, text))
    if name is not None:
        raise InputError(f"{path}: the entry for '{name}' does not end with a full stop")
    return entries


def read_tiers(path: Path) -> Tiers:
    return read_textgrid(path) if path.suffix.lower() == ".textgrid" else read_labels(path)


def attach(utterance: Utterance, tiers: Tiers, timing: str = "reference") -> None:
    """Give the utterance the words and phones that lie within it, and text if it has none."""
    start, end = utterance.start or 0.0, utterance.end or float("inf")
    by_name = {name.casefold().removesuffix("s"): spans for name, spans in tiers.items()}
    for unit in ("word", "phone"):
        spans = by_name.get(f"{utterance.speaker.casefold()} - {unit}", by_name.get(unit, []))
        setattr(utterance, f"{unit}s", [s for s in spans if start <= (s.start + s.end) / 2 < end])
    utterance.words = [word for word in utterance.words if word.label.lower() not in PAUSES]
    utterance.timing = timing if utterance.words or utterance.phones else ""
    if not utterance.text and (timing == "corrected" or not utterance.label):
        utterance.text = " ".join(word.label for word in utterance.words)


def attach_from(source: Path, utterances: list[Utterance], timing: str) -> None:
    """Attach times from an MLF or a folder, matched by path, or by name where that is unique."""
    if source.is_dir():
        tree = Tree(source)
        found = {stem: tree.find(stem, (".textgrid", ".lab")) for stem in tree.stems}
        paths, loaded = {stem: source / path for stem, path in found.items() if path}, {}
    else:
        loaded = read_mlf(source)
        paths = dict.fromkeys(loaded, source)
    stems: dict[str, set[str]] = {}
    for each in utterances:
        stems.setdefault(Path(each.path).stem, set()).add(each.path)
    matched = False
    for each in filter(lambda each: each.ok, utterances):
        name = Path(each.path).stem
        keys = [output_stem(each.path), *([name] if len(stems[name]) == 1 else [])]
        if key := next((key for key in keys if key in paths), None):
            matched = True
            with each.recording_failure():
                if key not in loaded:
                    loaded[key] = read_tiers(paths[key])
                attach(each, loaded[key], timing)
    if not matched and (paths or timing == "reference"):
        raise InputError(f"{source}: nothing here is named like one of the corpus's recordings")


def output_stem(path: str) -> str:
    """A recording's place in the corpus's layout, kept inside the folder that mirrors it."""
    parts = without_suffix(path)[0].split("/")
    return "/".join("__" if part == ".." else part for part in parts if part not in ("", "."))
