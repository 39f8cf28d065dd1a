"""Dividing utterances into folds of training and test tokens."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from phonotrace.corpora.settings import SplitSettings, TrainSettings
from phonotrace.corpora.utterance import Utterance, column, selected
from phonotrace.errors import InputError

MAX_FOLDS = 200
# Values of `Utterance.held_out_in` that name no fold.
TRAIN_ONLY, UNUSED = "\0train", "\0unused"
_GIVEN = {"train": TRAIN_ONLY, "training": TRAIN_ONLY, "test": "test", "testing": "test"}
_GIVEN |= dict.fromkeys(("dev", "val", "valid", "validation", "development", "unused"), UNUSED)


@dataclass
class Fold:
    name: str
    train: list[int]
    test: list[int]


def resolved(settings: SplitSettings, utterances: Sequence[Utterance]) -> SplitSettings:
    """With no method chosen: the given sets, else speakers in up to ten folds, else five folds."""
    if settings.given or settings.by or settings.folds or settings.test:
        return settings
    if any("split" in each.columns for each in utterances):
        return replace(settings, given=True)
    speakers = len({each.speaker for each in utterances})
    if speakers > 1:
        return replace(settings, by="speaker", folds=10 if speakers > 10 else None)
    return replace(settings, folds=5)


def follows_protocol(utterances: Sequence[Utterance], settings: SplitSettings) -> bool:
    """Whether the split asks for a corpus's standard test set, or a part such as TIMIT's core."""
    if settings.given:
        return True
    if not {name.strip().casefold() for name in settings.test or {}} & {"core", "split"}:
        return False
    matches = selected(utterances, settings.test)
    sets = {each.standard_set for each, match in zip(utterances, matches, strict=True) if match}
    return "test" in sets and "train" not in sets


def is_given_test(utterance: Utterance) -> bool:
    """Whether the utterance's corpus keeps it from training, under its own split."""
    given = _GIVEN.get(utterance.columns.get("split", "").lower())
    return given == "test" or utterance.standard_set in ("test", "unused")


def assign(utterances: Sequence[Utterance], settings: SplitSettings, seed: int) -> list[str]:
    """The fold that tests each utterance, or TRAIN_ONLY or UNUSED."""
    if settings.given:
        if not any("split" in each.columns for each in utterances):
            raise InputError(
                "split: this corpus has no given sets; add a `split` column, or use {by: speaker}"
            )
        names = [name.lower() for name in column(utterances, "split")]
        if unknown := set(names) - _GIVEN.keys():
            raise InputError(
                f"split: the `split` column holds '{min(unknown)}'; use train, test or dev"
            )
        return [
            _GIVEN[each.standard_set or name] for each, name in zip(utterances, names, strict=True)
        ]
    if settings.test:
        matches = selected(utterances, settings.test)
        if not follows_protocol(utterances, settings):
            return ["test" if match else TRAIN_ONLY for match in matches]
        # The rest of the standard test set is neither tested nor trained on.
        sets = {("test", True): "test", ("train", False): TRAIN_ONLY}
        return [
            sets.get((each.standard_set, match), UNUSED)
            for each, match in zip(utterances, matches, strict=True)
        ]
    values = column(utterances, settings.by or "utterance")
    if "" in values:
        raise InputError(
            f"split: {utterances[values.index('')].id} has no {settings.by}; fill it in"
        )
    distinct = sorted(set(values))
    if len(distinct) < (settings.folds or 2):
        raise InputError(
            f"split: {settings.by or 'utterance'} has only {len(distinct)} values; use fewer "
            "`folds` or another column"
        )
    if not settings.folds:
        return values
    # Dealing label by label spreads each over the folds when a value has just one.
    label_of = dict(zip(values, (each.label for each in utterances), strict=True))
    random.Random(seed).shuffle(distinct)
    distinct.sort(key=label_of.__getitem__)
    fold_of = {value: str(place % settings.folds + 1) for place, value in enumerate(distinct)}
    return [fold_of[value] for value in values]


def mark(utterances: Sequence[Utterance], settings: SplitSettings, seed: int) -> None:
    """Give each utterance its `held_out_in`."""
    for each, fold in zip(utterances, assign(utterances, settings, seed), strict=True):
        each.held_out_in = fold


def make_folds(utterances: Sequence[Utterance], settings: SplitSettings, seed: int) -> list[Fold]:
    """Folds of indices into `utterances`, each of which already has its `held_out_in`."""
    train = settings.train or TrainSettings()
    allowed = selected(utterances, train.include)
    trainable = [
        i for i, each in enumerate(utterances) if allowed[i] and each.held_out_in != UNUSED
    ]
    tested = [
        i for i, each in enumerate(utterances) if each.held_out_in not in (TRAIN_ONLY, UNUSED)
    ]
    if not tested:
        raise InputError("split: there is nothing to test; no utterance is in the test set")
    if settings.test_tokens:
        ranks = _ranks(utterances, tested, seed)
        tested = sorted(sorted(tested, key=ranks.__getitem__)[: settings.test_tokens])
    groups = (
        column(utterances, settings.hold_out)
        if settings.hold_out
        else [str(each.held_out_in) for each in utterances]
    )
    names = sorted(
        {groups[i] for i in tested}, key=lambda name: (len(name) if name.isdigit() else 0, name)
    )
    if len(names) > MAX_FOLDS:
        raise InputError(
            f"split: {len(names)} folds is past the limit of {MAX_FOLDS}; set `folds: 10`"
        )
    folds = []
    for name in names:
        rest = [i for i in trainable if groups[i] != name]
        if settings.hold_out:
            rest = [i for i in rest if utterances[i].held_out_in == TRAIN_ONLY]
        if train.per_label != "all":
            ranks = _ranks(utterances, rest, seed)
            rest = [i for i in rest if ranks[i][0] < train.per_label]
        folds.append(Fold(name, rest, [i for i in tested if groups[i] == name]))
    return folds


def _ranks(
    utterances: Sequence[Utterance], among: Iterable[int], seed: int
) -> dict[int, tuple[int, float]]:
    """Each token's seeded place within its label, speakers taking turns, and a tie-breaker."""
    rng = random.Random(seed)
    lots = {i: rng.random() for i in among}
    taken: Counter[object] = Counter()

    def next_place(group: object) -> int:
        taken[group] += 1
        return taken[group] - 1

    turn = {
        i: next_place((utterances[i].label, utterances[i].speaker))
        for i in sorted(lots, key=lots.__getitem__)
    }
    return {
        i: (next_place(utterances[i].label), lots[i]) for i in sorted(turn, key=turn.__getitem__)
    }


def remove_leaks(utterances: Sequence[Utterance], folds: list[Fold]) -> set[int]:
    """Take out of each fold's training any copy of a token that it tests, and return those."""
    removed = set()
    sources = [_source(each) for each in utterances]
    for fold in folds:
        tested: dict[object, list[Utterance]] = {}
        for i in filter(sources.__getitem__, fold.test):
            tested.setdefault(sources[i], []).append(utterances[i])
        leaks = {
            i
            for i in fold.train
            if any(_is_copy(utterances[i], other) for other in tested.get(sources[i], ()))
        }
        fold.train = [i for i in fold.train if i not in leaks]
        removed |= leaks
        if not fold.train:
            cause = (
                "every training token is a copy of a test token"
                if leaks
                else "there is nothing to train on"
            )
            raise InputError(f"split: in the fold '{fold.name}' {cause}; choose another split")
    return removed


def _source(utterance: Utterance) -> tuple[object, ...]:
    """What a token shares with its copies: its recording, or its row of a table."""
    if utterance.values:
        return (utterance.speaker, utterance.label, *utterance.values)
    return (utterance.digest, utterance.channel or 1) if utterance.digest else ()


def _is_copy(one: Utterance, other: Utterance) -> bool:
    if one.values:  # within one table, two tokens may well measure the same
        return one.corpus != other.corpus
    (a, b), (c, d) = one.span, other.span
    return min(b, d) - max(a, c) >= 0.8 * min(b - a, d - c)


def untrained_labels(utterances: Sequence[Utterance], folds: list[Fold]) -> list[str]:
    """The labels that some fold tests but never trains on."""
    missing: set[str] = set()
    for fold in folds:
        missing |= {utterances[i].label for i in fold.test} - {
            utterances[i].label for i in fold.train
        }
    return sorted(missing - {""})


def notes_on(usable: Sequence[Utterance], folds: list[Fold], leaks: set[int]) -> list[str]:
    notes = []
    if leaks:
        notes.append(
            f"{len(leaks)} tokens, such as {usable[min(leaks)].id}, have the same "
            f"{'features' if usable[min(leaks)].values else 'audio'} as a test token, "
            "and were kept out of its fold's training."
        )
    if missing := untrained_labels(usable, folds):
        notes.append(
            f"Tested in a fold that has no training token of them: {', '.join(missing[:20])}."
        )
    if any(each.anonymous for each in usable):
        notes.append(
            "Where speakers are unknown, each recording counts as a speaker of its own. One voice "
            "may then be in both training and test, and the interval may be too narrow."
        )
    return notes
