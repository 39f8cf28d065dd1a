"""A corpus as one list of utterances, read without opening its audio."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import without_suffix
from phonotrace.corpora.settings import CorpusSettings, Selection
from phonotrace.corpora.tiers import Tier, name_key
from phonotrace.corpora.transcripts.turns import Transcript, notes_on, require_tiers
from phonotrace.corpora.utterance import EXCLUDED, FAILED, Utterance, matching
from phonotrace.errors import InputError, suggest
from phonotrace.resources import locate

MAX_UTTERANCES = 2_000_000


@dataclass
class Listing:
    settings: CorpusSettings
    root: Path  # what the utterances' paths are relative to
    name: str
    utterances: list[Utterance]
    tiers: dict[str, list[Tier]] = field(default_factory=dict)  # the transcripts', by audio path
    notes: list[str] = field(default_factory=list)

    def description(self) -> dict[str, object]:
        """What outputs say of the corpus."""
        settings = self.settings
        return {
            "name": self.name,
            "format": settings.format,
            "synthetic": settings.synthetic,
            "licensed": settings.traits.licensed
            if settings.licensed is None
            else settings.licensed,
        }


def list_corpus(settings: CorpusSettings) -> Listing:
    """Every input becomes an utterance: `ok`, or else `failed` or `excluded` with a reason."""
    recipe = import_module(f"phonotrace.corpora.formats.{settings.format}")
    source = locate(settings.path) if settings.path else recipe.download()
    if not source.exists():
        near = [each.name for each in source.parent.iterdir()] if source.parent.is_dir() else []
        hint = suggest(source.name, near) if near else "paths are relative to the working directory"
        raise InputError(f"{source.absolute()}: there is no such corpus; {hint}")
    utterances: list[Utterance] = []
    transcripts = []
    for found in recipe.read(settings, source):
        if isinstance(found, Transcript):
            transcripts.append(found)
            utterances += found.utterances
        else:
            utterances.append(found)
        if len(utterances) > MAX_UTTERANCES:
            raise InputError(
                f"{source}: more than {MAX_UTTERANCES:,} utterances; divide the corpus"
            )
    if not utterances:
        raise InputError(
            f"{source}: nothing here is in the `{settings.format}` format; check `path` and "
            "`format`"
        )
    require_tiers(settings.tiers or (), transcripts, "tiers")
    root = source if source.is_dir() else source.parent
    if settings.pattern:
        _read_names(utterances, settings.pattern, root)
    _number_repeats(utterances)
    for each in utterances:
        # macOS stores the accents in a folder's name apart from their letters.
        each.label = unicodedata.normalize("NFC", each.label)
    # The labels of sentences are chosen once their words have been cut out.
    apply_selection(
        utterances,
        settings.include,
        settings.exclude,
        with_labels=all(each.label for each in utterances if each.ok),
    )
    assign_channels(utterances, transcripts, settings.channel)
    for each in utterances:
        each.anonymous = each.ok and not each.speaker
        each.speaker = each.id if each.anonymous else each.speaker
    for extra, timing in ((settings.annotations, "reference"), (settings.corrections, "corrected")):
        if extra:
            annotations.attach_from(locate(extra), utterances, timing, settings)
    for each in filter(lambda each: each.speaker, utterances):
        each.speaker = settings.speaker_prefix + each.speaker
    tiers = {each.recording.path: each.tiers for each in transcripts if each.tiers}
    name = settings.name or source.resolve().stem
    return Listing(settings, root, name, utterances, tiers, notes_on(transcripts))


def assign_channels(
    utterances: list[Utterance], transcripts: list[Transcript], channel: int | dict[str, int] | None
) -> None:
    """Give the stated channel, or their tier's or speaker's, to the utterances that have none."""
    if not isinstance(channel, dict):
        for each in utterances:
            each.channel = each.channel or channel
        return
    speakers = {name_key(each.speaker): each.speaker for each in utterances if each.speaker}
    others = [name for name in channel if name_key(name) not in speakers]
    if others and not any(each.tiers for each in transcripts) and speakers:
        mend = suggest(others[0], speakers.values())
        raise InputError(f"channel: there is no speaker '{others[0]}'; {mend}")
    require_tiers(others, transcripts, "channel")
    stated = {name_key(name): number for name, number in channel.items()}
    for each in utterances:
        own = stated.get(name_key(each.tier)) or stated.get(name_key(each.speaker))
        each.channel = each.channel or own


def stop_on_failures(utterances: list[Utterance], name: str, on_error: str) -> None:
    """Raise one error that lists every problem, unless told to skip them and something is left."""
    reasons = Counter(each.reason for each in utterances if each.status == FAILED)
    if reasons and (on_error == "stop" or not any(each.ok for each in utterances)):
        raise InputError(
            "\n  ".join(
                [
                    f"{reasons.total()} of the {len(utterances)} inputs in {name} cannot be used:",
                    *reasons,
                ]
            )
            + "\nMend them, or set `on_error: skip` under `corpus` to carry on without them."
        )
    if not any(each.ok for each in utterances):
        raise InputError(f"{name}: `include` and `exclude` leave no utterance")


def _read_names(utterances: list[Utterance], pattern: str, root: Path) -> None:
    parts = re.split(r"\{([^{}]+)\}", pattern)
    expression = "(?:.*/)?" + "([^/]+?)".join(re.escape(literal) for literal in parts[::2])
    for each in filter(lambda each: each.ok, utterances):
        match = re.fullmatch(expression, without_suffix(each.path)[0], re.IGNORECASE)
        if not match:
            each.fail(f"{root / each.path}: the name does not fit the pattern {pattern}")
        for name, value in zip(parts[1::2], match.groups() if match else (), strict=False):
            if name in ("speaker", "label", "text"):
                setattr(each, name, value)
            else:
                each.columns[name] = value


def _number_repeats(utterances: list[Utterance]) -> None:
    seen: Counter[str] = Counter()
    for each in utterances:
        while seen[each.id]:
            seen[each.id] += 1
            each.id = f"{each.id}#{seen[each.id]}"
        seen[each.id] += 1


def apply_selection(
    utterances: list[Utterance],
    include: Selection | None,
    exclude: Selection | None,
    *,
    with_labels: bool,
) -> None:
    for keep, selection in ((True, include), (False, exclude)):
        for name, values in (selection or {}).items():
            if name.casefold() == "label" and not with_labels:
                continue
            for each, match in zip(
                utterances, matching(utterances, name, values, all_exist=keep), strict=True
            ):
                # A failure whose column is unknown may be one of the wanted, so it stays a failure.
                known = each.ok or any(
                    k.casefold() == name.casefold() and v for k, v in each.cells().items()
                )
                if match != keep and known:
                    each.status, each.reason = (
                        EXCLUDED,
                        f"{'include' if keep else 'exclude'}: {name}",
                    )
