"""Aligned boundaries against reference ones."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from phonotrace.corpora.utterance import Span
from phonotrace.evaluation.edits import matched_pairs
from phonotrace.phones import SILENCE, class_of, without_stress

_TOLERANCES = (10, 20, 25, 50)
_AS_CMU = {"ax": "ah", "ax-h": "ah", "ix": "ih", "axr": "er", "ux": "uw", "hv": "hh", "el": "l",
           "em": "m", "en": "n", "nx": "n", "eng": "ng", "dx": "t"}  # fmt: skip
_AFFRICATES = {"dcl": "jh", "tcl": "ch"}


def comparable(phones: Sequence[Span]) -> list[Span]:
    """In the dictionary's phone set: no pauses, and each closure joined to its release."""
    spans: list[Span] = []
    closure = ""
    for span in phones:
        label = without_stress(span.label).lower()
        closed = len(label) == 3 and label.endswith("cl")
        if closure and label in (closure[0], _AFFRICATES.get(closure)):
            spans[-1] = Span(spans[-1].start, span.end, label)
        elif label != "q" and class_of(label) != SILENCE:
            spans.append(span._replace(label=label[0] if closed else _AS_CMU.get(label, label)))
        closure = label if closed else ""
    return spans


def accuracy(
    pairs: Iterable[tuple[Sequence[Span], Sequence[Span]]], prefix: str, *, ends: bool
) -> dict[str, Any]:
    """Shares of the reference onsets, and any `ends`, within each tolerance. No match is a miss."""
    errors, total = [], 0
    for reference, found in pairs:
        total += len(reference) * (1 + ends)
        labels = ([each.label.lower() for each in spans] for spans in (reference, found))
        for a, b in matched_pairs(*labels):
            errors += [reference[a].start - found[b].start, reference[a].end - found[b].end][
                : 1 + ends
            ]
    if not errors:
        return {}
    sizes = 1000 * np.abs(errors)
    within = {f"{prefix}within_{ms}ms": float(np.sum(sizes <= ms) / total) for ms in _TOLERANCES}
    return within | {
        f"{prefix}mean_ms": float(sizes.mean()),
        f"{prefix}matched": len(sizes) / total,
    }
