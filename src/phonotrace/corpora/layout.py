"""Arranging a recording's tiers for a TextGrid, where no tier's intervals may overlap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from phonotrace.corpora.labels import Tiers
from phonotrace.corpora.tiers import Tier, free_name, name_key
from phonotrace.corpora.utterance import Span, Utterance


def by_speaker(timed: Sequence[tuple[Utterance, Tiers]]) -> Tiers:
    """Join the tiers of one recording's utterances. Several speakers get `NAME - words` and so on.

    An utterance that would cover part of the same speaker's other one goes on further tiers, such
    as `NAME overlap - words`. These come last, so that the speakers keep their places.
    """
    layers: dict[str, list[Tiers]] = {utterance.speaker: [] for utterance, _ in timed}
    for utterance, tiers in sorted(timed, key=lambda pair: _first_time(pair[1])):
        own = layers[utterance.speaker]
        layer = next((layer for layer in own if _fits_after(layer, tiers)), None)
        if layer is None:
            own.append(layer := {})
        for name, spans in tiers.items():
            layer.setdefault(name, []).extend(spans)
    joined: Tiers = {}
    for depth in range(max(map(len, layers.values()))):
        for speaker, own in layers.items():
            if depth < len(own):
                several = len(layers) > 1 or depth > 0
                prefix = f"{layer_name(speaker, depth)} - " if several else ""
                joined |= {prefix + name: spans for name, spans in own[depth].items()}
    return joined


def layer_name(speaker: str, depth: int) -> str:
    if depth == 0:
        return speaker
    return f"{speaker} overlap" if depth == 1 else f"{speaker} overlap {depth}"


def _first_time(tiers: Tiers) -> float:
    return min((spans[0].start for spans in tiers.values() if spans), default=0.0)


def _fits_after(layer: Tiers, tiers: Tiers) -> bool:
    """Whether the tiers can follow those of the layer, losing at most half of their first span."""
    return all(
        (spans[0].start + spans[0].end) / 2 >= layer[name][-1].end
        for name, spans in tiers.items()
        if spans and layer.get(name)
    )


def beside(own: Sequence[Tier], computed: Sequence[Tier], duration: float) -> list[Tier]:
    """The user's tiers in their own order, then the computed ones, all with different names.

    Corrections are found by the computed tiers' names, so it is the user's tier that gives way,
    as `words (original)`.
    """
    reserved = {name_key(tier.name).removesuffix("s") for tier in computed}
    divided = [list(_for_praat(tier, duration)) for tier in own]
    firsts = [parts[0] for parts in divided]
    kept: list[Tier] = []
    for tier in [*firsts, *(part for parts in divided for part in parts[1:])]:
        clashes = name_key(tier.name).removesuffix("s") in reserved
        name = f"{tier.name} (original)" if clashes else tier.name
        kept.append(replace(tier, name=free_name(name, [each.name for each in kept])))
    return [*kept, *computed]


def _for_praat(tier: Tier, duration: float) -> Iterator[Tier]:
    """The tier, then further ones for its overlaps and for its annotations that have no length."""
    layers: list[list[Span]] = [[]]
    points: dict[float, list[str]] = {}
    for start, end, label in sorted(tier.spans, key=lambda span: span.start):
        if end == math.inf:
            end = duration
        if end <= start:
            if label or tier.points:
                points.setdefault(start, []).append(label)
            continue
        # Other programs' rounding makes neighbours overlap by a hair.
        free = (layer for layer in layers if not layer or layer[-1].end < min(start + 1e-6, end))
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append(Span(max(start, layer[-1].end) if layer else start, end, label))
    # Praat keeps only one point at a time.
    marks = [Span(time, time, " | ".join(labels)) for time, labels in points.items()]
    if tier.points:
        yield Tier(tier.name, marks, points=True)
        return
    for depth, layer in enumerate(layers):
        yield Tier(layer_name(tier.name, depth), layer)
    if marks:
        yield Tier(f"{tier.name} (no length)", marks, points=True)
