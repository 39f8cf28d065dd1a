"""Transcripts that give a line to each turn, with its speaker and perhaps its times."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from phonotrace.corpora.tiers import UNNAMED, Tier, name_key
from phonotrace.corpora.utterance import Span

# Such as `Lee: `, `SPEAKER 2: ` or `[SPEAKER_00]: `.
_SPEAKER_LABEL = re.compile(r"\s*\[?([^\W\d_][\w.'’-]*(?: [\w.'’()-]+){0,3})\]?:\s+(.*)", re.S)
_LEAST_SECONDS_PER_WORD = 0.15


@dataclass
class Line:
    speaker: str
    written: str
    spoken: str
    times: tuple[float, float] | None = None
    annotations: dict[str, str] = field(default_factory=dict)  # by the name of their kind


def speaker_labels(texts: Sequence[str]) -> list[tuple[str, str]]:
    """Each text's speaker, or else nothing, and the rest of it.

    Words before a colon name a speaker if most texts begin that way, or if they do so repeatedly.
    """
    matches = [_SPEAKER_LABEL.fullmatch(text) for text in texts]
    counts = Counter(match[1] for match in matches if match and not match[1].islower())
    usual = len(texts) > 1 and 2 * counts.total() > len(texts)
    names = {name for name, count in counts.items() if usual or count > 2}
    return [
        (match[1], match[2]) if match and match[1] in names else ("", text)
        for match, text in zip(matches, texts, strict=True)
    ]


def tiers_of_lines(lines: Sequence[Line]) -> list[Tier]:
    """A tier for each speaker, and one for each kind of annotation on their lines."""
    tiers: dict[str, Tier] = {}
    for line in _with_times(lines):
        start, end = line.times or (0.0, 0.0)
        speaker = line.speaker or UNNAMED
        tier = tiers.setdefault(name_key(speaker), Tier(speaker, is_speech=True))
        name = tier.name
        tier.spans.append(Span(start, end, line.written))
        tier.spoken = tier.spoken or []
        tier.spoken.append(Span(start, end, line.spoken))
        for kind, text in line.annotations.items():
            dependent = tiers.setdefault(f"{kind}@{name}", Tier(f"{kind}@{name}", parent=name))
            dependent.spans.append(Span(start, end, text))
    return list(tiers.values())


def _with_times(lines: Sequence[Line]) -> list[Line]:
    """Lines without times become one turn, in the gap between the timed lines around them.

    Where the gap is too short for their words, a neighbour's times must cover them, so they join
    that neighbour.
    """
    runs = [list(run) for _, run in groupby(lines, key=lambda line: line.times is None)]
    placed: list[Line] = []
    for number, run in enumerate(runs):
        if run[0].times:
            placed += run
            continue
        before = placed[-1] if placed else None
        following = runs[number + 1] if number + 1 < len(runs) else []
        start = before.times[1] if before and before.times else 0.0
        end = following[0].times[0] if following and following[0].times else math.inf
        words = sum(len(line.spoken.split()) for line in run)
        speakers = {line.speaker for line in run if line.spoken}
        has_room = end - start >= _LEAST_SECONDS_PER_WORD * words
        if not has_room and following and speakers == {following[0].speaker}:
            own_end = following[0].times[1] if following[0].times else end
            following[0] = _joined([*run, following[0]], min(start, end), own_end)
        elif not has_room and before and before.times and speakers == {before.speaker}:
            placed[-1] = _joined([before, *run], before.times[0], max(start, end))
        else:
            placed.append(_joined(run, start, max(start, end)))
    return placed


def _joined(lines: Sequence[Line], start: float, end: float) -> Line:
    """Nothing says when each speaker begins, so the lines of several belong to `Kim+Lee`."""
    speakers = sorted({line.speaker for line in lines if line.spoken}) or [lines[0].speaker]
    several = len({line.speaker for line in lines}) > 1
    written = [f"{line.speaker}: {line.written}" if several else line.written for line in lines]
    annotations: dict[str, list[str]] = {}
    for line in lines:
        for kind, text in line.annotations.items():
            annotations.setdefault(kind, []).append(text)
    return Line(
        "+".join(speakers),
        " ".join(written),
        " ".join(line.spoken for line in lines if line.spoken),
        (start, end),
        {kind: " ".join(texts) for kind, texts in annotations.items()},
    )


def dialogue_lines(text: str) -> list[Line]:
    """The lines of a script such as `Lee: …`, `Kim: …`; none if the text is not one."""
    labelled = speaker_labels([line for line in text.split("\n") if line.strip()])
    if not labelled or not labelled[0][0]:
        return []
    lines: list[Line] = []
    for speaker, words in labelled:
        lines.append(Line(speaker or lines[-1].speaker, words, words))
    return lines
