"""ELAN's `.eaf` files."""

import math
import posixpath
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from phonotrace.corpora.files import AUDIO, without_suffix
from phonotrace.corpora.tiers import Tier, free_name, name_key
from phonotrace.corpora.utterance import Span
from phonotrace.errors import InputError

# Annotations in a row that have only their outer times in common, with those times.
Run = tuple[float, float, list[Element]]


def read_elan(path: Path, data: bytes, recording: str) -> list[Tier]:
    """Every tier, in the time of the `recording`, which ELAN may have shifted to synchronise it."""
    document = _document(path, data)
    try:
        return _tiers(document, _offset(document, recording))
    except (KeyError, ValueError) as error:
        raise _damaged(path, f"it cannot make sense of {error}") from None


def elan_media(path: Path, data: bytes) -> list[str]:
    """The names of the linked recordings. Their folders are those of someone's own computer."""
    return [_file_name(each) for each in _document(path, data).iter("MEDIA_DESCRIPTOR")]


def _document(path: Path, data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: not a valid ELAN file ({cause}); save it again from ELAN")


def _file_name(medium: Element) -> str:
    url = medium.get("RELATIVE_MEDIA_URL") or medium.get("MEDIA_URL", "")
    return posixpath.basename(unquote(url).replace("\\", "/"))


def _offset(document: Element, recording: str) -> float:
    """That of the linked file most like the recording, which may have been renamed or converted."""

    def likeness(medium: Element) -> tuple[bool, bool]:
        stem, suffix = without_suffix(_file_name(medium))
        return name_key(stem) == name_key(Path(recording).stem), suffix in AUDIO

    medium = max(document.iter("MEDIA_DESCRIPTOR"), key=likeness, default=None)
    return 0 if medium is None else _milliseconds(medium.get("TIME_ORIGIN", "0"))


def _milliseconds(text: str) -> float:
    if not abs(value := float(text)) < 1e12:
        raise ValueError(f"the time {text}")
    return value


def _tiers(document: Element, offset: float) -> list[Tier]:
    times: dict[str, float | None] = {}
    for slot in document.iter("TIME_SLOT"):
        value = slot.get("TIME_VALUE")
        times[slot.attrib["TIME_SLOT_ID"]] = (
            (_milliseconds(value) + offset) / 1000 if value else None
        )
    elements = list(document.iter("TIER"))
    placed: dict[str, Span] = {}  # by annotation
    tiers: dict[Element, Tier] = {}
    # A tier may come before the one that it takes its times from.
    while waiting := [element for element in elements if element not in tiers]:
        ready = [element for element in waiting if _referred_to(element) <= placed.keys()]
        if not ready:
            raise ValueError(f"the references in the tier '{waiting[0].get('TIER_ID')}'")
        for element in ready:
            runs = [*_timed_runs(element, times), *_symbolic_runs(element, placed)]
            tiers[element] = _tier(element, runs, placed)
    named: list[Tier] = []
    for element in elements:
        tiers[element].name = free_name(tiers[element].name, [tier.name for tier in named])
        named.append(tiers[element])
    return named


def _referred_to(tier: Element) -> set[str]:
    return {each.attrib["ANNOTATION_REF"] for each in tier.iter("REF_ANNOTATION")}


def _timed_runs(tier: Element, times: dict[str, float | None]) -> Iterator[Run]:
    """An unaligned slot has no time, so its annotations reach to the tier's nearest that have."""
    start = 0.0
    run: list[Element] = []
    for annotation in _in_chains(list(tier.iter("ALIGNABLE_ANNOTATION")), times):
        if (own_start := times[annotation.attrib["TIME_SLOT_REF1"]]) is not None:
            if run:
                yield start, own_start, run
            start = own_start
            run = []
        run.append(annotation)
        if (end := times[annotation.attrib["TIME_SLOT_REF2"]]) is not None:
            yield start, end, run
            start = end
            run = []
    if run:
        yield start, math.inf, run


def _in_chains(annotations: list[Element], times: dict[str, float | None]) -> Iterator[Element]:
    """In the file's order, except that those which share an unaligned slot follow one another."""
    ends = {each.attrib["TIME_SLOT_REF2"] for each in annotations}
    following = {
        slot: each
        for each in annotations
        if (slot := each.attrib["TIME_SLOT_REF1"]) in ends and times[slot] is None
    }
    followers = set(following.values())
    for annotation in annotations:
        current = None if annotation in followers else annotation
        while current is not None:
            yield current
            current = following.pop(current.attrib["TIME_SLOT_REF2"], None)
    yield from following.values()


def _symbolic_runs(tier: Element, placed: dict[str, Span]) -> Iterator[Run]:
    """Each parent annotation's times, with the annotations that share them."""
    children: dict[str, list[Element]] = {}
    for annotation in tier.iter("REF_ANNOTATION"):
        children.setdefault(annotation.attrib["ANNOTATION_REF"], []).append(annotation)
    for parent, run in children.items():
        after = {each.get("PREVIOUS_ANNOTATION") or "": each for each in run}
        ordered = []
        previous = ""
        while previous in after:
            ordered.append(after.pop(previous))
            previous = ordered[-1].attrib["ANNOTATION_ID"]
        yield placed[parent].start, placed[parent].end, ordered if len(ordered) == len(run) else run


def _tier(element: Element, runs: list[Run], placed: dict[str, Span]) -> Tier:
    """A run's annotations are shown evenly spaced, as ELAN shows them, but aligned as one turn."""
    name = element.attrib["TIER_ID"].strip()
    speaker = element.get("PARTICIPANT", "").strip() or name.partition("@")[2]
    tier = Tier(name, speaker=speaker, parent=element.get("PARENT_REF", "").strip())
    spoken = []
    for start, end, run in sorted(runs, key=lambda run: run[:2]):
        labels = [each.findtext("ANNOTATION_VALUE", "") for each in run]
        spoken.append(Span(start, end, " ".join(labels)))
        step = (end - start) / len(run) if end < math.inf else 0.001
        edges = [start, *(round(start + step * n, 6) for n in range(1, len(run))), end]
        for number, annotation in enumerate(run):
            tier.spans.append(Span(edges[number], edges[number + 1], labels[number]))
            placed[annotation.attrib["ANNOTATION_ID"]] = tier.spans[-1]
    if spoken != tier.spans:
        tier.spoken = spoken
    return tier
