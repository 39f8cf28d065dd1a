"""Telling the tiers that hold speakers' turns from notes, translations, words and phones."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from statistics import median

from phonotrace.corpora.codes import header_words
from phonotrace.corpora.tiers import Tier
from phonotrace.corpora.utterance import Span

# A tier with one of these names is not named for its speaker.
_GENERIC = {
    "word", "phone", "segment", "text", "utterance", "sentence", "transcript", "transcription",
    "ort", "default", "tx",
}  # fmt: skip
# A word in a tier's name, in the singular, that shows what else it holds.
_OTHER_CONTENT = {
    "notes": {
        "note", "comment", "remark", "memo", "nt", "nota", "notiz", "notizen", "kommentar",
        "kommentare", "commentaire", "comentario", "comentário", "commenti",
    },
    "a translation": {
        "translation", "transl", "ft", "gloss", "glosse", "gls", "traduction", "traducción",
        "traduccion", "tradução", "traduzione", "übersetzung", "vertaling", "перевод",
    },
    "words or phones": {
        "word", "phone", "phoneme", "phonetic", "ipa", "sampa", "syllable", "vowel", "morph",
        "morpheme", "token", "mau", "kan",
    },
    "annotation": {
        "noise", "background", "event", "gesture", "gaze", "topic", "style", "task", "code",
        "coding", "tone", "tobi", "intonation", "misc", "segnum", "untranscribed",
    },
}  # fmt: skip
_COMMENTS = re.compile(r"(?:\s*(?:\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>))+")
_NEARLY_ALL = 0.9
_PHONE_SECONDS = 0.12
_ENOUGH_TO_TELL = 3


def is_generic(name: str) -> bool:
    return name.casefold().removesuffix("s") in _GENERIC


def not_speech(tiers: Sequence[Tier]) -> dict[str, str]:
    """Why each tier that seems not to hold a speaker's turns seems so, by its name.

    A tier in doubt counts as speech, since a lost speaker is worse than a needless one.
    """
    reasons = {tier.name: reason for tier in tiers if (reason := _by_itself(tier))}
    candidates = [tier for tier in tiers if tier.name not in reasons]
    parents = {tier.name: tier.parent for tier in tiers}
    for tier in candidates:
        # Toolbox and FLEx hang the transcription below a tier of reference numbers.
        if _is_numbering(tier) and any(other.parent == tier.name for other in candidates):
            reasons[tier.name] = "it numbers the turns"
    candidates = [tier for tier in candidates if tier.name not in reasons]
    # Of tiers that describe the same turns, the first in this order is taken to be the speech.
    candidates.sort(
        key=lambda tier: (
            len(_ancestors(tier.name, parents)),
            not any(map(is_generic, header_words(tier.name))),
            _has_single_words(tier.labelled),
        )
    )
    speech: list[Tier] = []
    for tier in candidates:
        relations = (_relation(tier, other, parents) for other in speech)
        if not tier.is_speech and (reason := next(filter(None, relations), "")):
            reasons[tier.name] = reason
        else:
            speech.append(tier)
    return reasons


def _by_itself(tier: Tier) -> str:
    spans = tier.labelled
    if tier.points:
        return "it holds points"
    if not tier.turns:
        return "it is empty"
    if tier.is_speech:
        return ""
    # After `@` comes a speaker's name.
    words = {word.removesuffix("s") for word in header_words(tier.name.partition("@")[0])}
    for content, names in _OTHER_CONTENT.items():
        if words & {name.removesuffix("s") for name in names}:
            return f"it is named like {content}"
    if all(_COMMENTS.fullmatch(span.label) for span in spans):
        return "it holds only comments"
    seconds = median(span.end - span.start for span in spans)
    if len(spans) >= _ENOUGH_TO_TELL and _has_single_words(spans) and seconds < _PHONE_SECONDS:
        return "its intervals are as short as phones"
    return ""


def _relation(tier: Tier, speech: Tier, parents: dict[str, str]) -> str:
    """How a tier merely describes one that is speech, if it does."""
    if speech.name in _ancestors(tier.name, parents):
        return f"it depends on '{speech.name}'"
    spans = tier.labelled
    turns = sorted(speech.labelled)
    shared = len({span[:2] for span in spans} & {turn[:2] for turn in turns})
    siblings = tier.parent and tier.parent == speech.parent
    if shared >= _NEARLY_ALL * max(len(spans), len(turns)) and (
        siblings or shared >= _ENOUGH_TO_TELL
    ):
        return f"it has the same times as '{speech.name}'"
    if _has_single_words(spans) and _divides(spans, turns):
        return f"it divides the turns of '{speech.name}'"
    return ""


def _divides(spans: list[Span], turns: list[Span]) -> bool:
    """Whether these lie within the turns, about one to a word or more. A listener says far less."""
    owners = []
    for span in spans:
        middle = (span.start + span.end) / 2
        place = bisect_right(turns, middle, key=lambda turn: turn.start) - 1
        if place >= 0 and middle < turns[place].end:
            owners.append(turns[place])
    words = sum(len(turn.label.split()) for turn in set(owners))
    within = len(owners) >= _NEARLY_ALL * len(spans)
    return within and len(owners) >= max(0.8 * words, _ENOUGH_TO_TELL)


def _ancestors(name: str, parents: dict[str, str]) -> list[str]:
    ancestors: list[str] = []
    while (name := parents.get(name, "")) and name not in ancestors:
        ancestors.append(name)
    return ancestors


def _has_single_words(spans: list[Span]) -> bool:
    return sum(len(span.label.split()) == 1 for span in spans) >= _NEARLY_ALL * len(spans)


def _is_numbering(tier: Tier) -> bool:
    return all(re.fullmatch(r"\S*\d\S*", span.label) for span in tier.labelled)
