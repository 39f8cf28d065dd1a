"""The folds of a whole experiment: its own corpus, with those of `train_on` and `test_on`.

Whatever a fold holds out of the experiment's own corpus is held out of the others too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from phonotrace.corpora import splits
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.splits import TRAIN_ONLY, UNUSED, Fold
from phonotrace.corpora.tables import header_key
from phonotrace.corpora.utterance import Utterance, column
from phonotrace.errors import InputError

_OTHER_PEOPLE = "If they are other people, give that corpus a `speaker_prefix`."


@dataclass
class Division:
    folds: list[Fold]
    notes: list[str]
    # For each utterance that some fold bars though it may not test it, what it is barred for.
    barred_for: dict[int, str] = field(default_factory=dict)


@dataclass
class _HeldOut:
    """What one fold holds out."""

    speakers: set[str]  # those whom it tests, and who have nothing to train on in its corpus
    values: set[str]  # of the column of `by` or `hold_out`


def divide(
    utterances: Sequence[Utterance],
    roles: Sequence[str],
    names: Sequence[str],
    settings: SplitSettings,
    seed: int,
) -> Division:
    """Folds of indices into `utterances`, which are usable, and begin with the experiment's own.

    `roles` and `names` are by corpus. A role is `split`, `train` or `test`.
    """
    return _Divider(utterances, roles, names, settings, seed).division()


def split_columns(settings: SplitSettings) -> list[str]:
    """The columns whose values the split holds out."""
    return [name for name in (settings.by, settings.hold_out, *(settings.test or {})) if name]


class _Divider:
    def __init__(
        self,
        utterances: Sequence[Utterance],
        roles: Sequence[str],
        names: Sequence[str],
        settings: SplitSettings,
        seed: int,
    ) -> None:
        self.utterances = utterances
        self.names = names
        self.own = [each for each in utterances if each.corpus == 0]
        self.settings = splits.resolved(settings, self.own)
        if self.own[0].held_out_in is None:
            splits.mark(self.own, self.settings, seed)
        self.folds = splits.make_folds(self.own, self.settings, seed)
        self.further_training = [i for i, u in enumerate(utterances) if roles[u.corpus] == "train"]
        self.further_tests = [i for i, u in enumerate(utterances) if roles[u.corpus] == "test"]
        self.speakers = self._cells("speaker")
        self.values = self._cells(self.settings.by or self.settings.hold_out or "")
        self.held_out = [self._held_out_by(fold) for fold in self.folds]
        self.notes: list[str] = []
        self.barred_for: dict[int, str] = {}

    def division(self) -> Division:
        if self.settings.hold_out:
            tested = {fold.name for fold in self.folds}
            self.barred_for |= {
                i: self.values[i] for i in range(len(self.own)) if self.values[i] in tested
            }
        if self.further_tests and self._tests_new_speakers():
            # A `test_on` speaker of a held-out dialect, say, is held out along with the dialect.
            for held_out in self.held_out:
                joining = [i for i in self.further_tests if self.values[i] in held_out.values]
                held_out.speakers |= {self.speakers[i] for i in joining} - {""}
        if self.further_training:
            self._add_training()
        if self.further_tests:
            self._add_tests()
        if len(self.names) > 1:
            self._note_leading_zeros()
        for fold in self.folds:
            trainable = ((i, self.utterances[i]) for i in fold.train)
            fold.train = [i for i, each in trainable if not (each.doubt or each.unaligned)]
        copies = splits.remove_leaks(self.utterances, self.folds)
        self.barred_for = {i: self.utterances[i].digest for i in copies} | self.barred_for
        notes = self.notes + splits.notes_on(self.utterances, self.folds, copies)
        return Division(self.folds, notes, self.barred_for)

    def _cells(self, name: str) -> list[str]:
        """A column of all the corpora; empty where it is unknown."""
        cells = column(self.utterances, name, required=False)
        if header_key(name) != "speaker":
            return cells
        pairs = zip(self.utterances, cells, strict=True)
        return ["" if each.anonymous else cell for each, cell in pairs]

    def _held_out_by(self, fold: Fold) -> _HeldOut:
        """This goes by the split before any thinning, which holds nothing out."""
        tested, trainable = [], []
        for i, each in enumerate(self.own):
            if self.settings.hold_out and self.values[i] == fold.name:
                tested.append(i)
            elif each.held_out_in == TRAIN_ONLY:
                trainable.append(i)
            elif not self.settings.hold_out and each.held_out_in != UNUSED:
                (tested if each.held_out_in == fold.name else trainable).append(i)
        speakers = {self.speakers[i] for i in tested} - {self.speakers[i] for i in trainable}
        return _HeldOut(speakers - {""}, {self.values[i] for i in tested} - {""})

    def _holds_out(self, held_out: _HeldOut, i: int) -> bool:
        return self.speakers[i] in held_out.speakers or self.values[i] in held_out.values

    def _add_training(self) -> None:
        in_test_set = self._in_test_set()
        barred = set(in_test_set)
        for fold, held_out in zip(self.folds, self.held_out, strict=True):
            for i in self.further_training:
                if self._holds_out(held_out, i):
                    barred.add(i)
                elif i not in in_test_set:
                    fold.train.append(i)
        # No fold trains on the test set, so its members need not be told apart.
        held_speakers = set().union(*(held_out.speakers for held_out in self.held_out))
        for i in barred:
            speaker = self.speakers[i] if self.speakers[i] in held_speakers else ""
            self.barred_for[i] = "test" if i in in_test_set else f"{speaker}/{self.values[i]}"
        for corpus in sorted({self.utterances[i].corpus for i in self.further_training}):
            members = [i for i in self.further_training if self.utterances[i].corpus == corpus]
            self._require_columns([i for i in members if self.speakers[i] not in held_speakers])
            self._note_barred(members, barred, held_speakers)

    def _in_test_set(self) -> set[int]:
        """The further training utterances that `given` or `test` would have put in the test set."""
        found = set()
        if self.settings.test:
            found = set(self.further_training)
            tested = [i for i, each in enumerate(self.own) if each.held_out_in == "test"]
            for name, wanted in self.settings.test.items():
                cells = self._cells(name)
                values = {*wanted, *(cells[i] for i in tested)} - {""}
                found = {i for i in found if cells[i] in values}
        if splits.follows_protocol(self.own, self.settings):
            found |= {i for i in self.further_training if splits.is_given_test(self.utterances[i])}
        return found

    def _require_columns(self, members: list[int]) -> None:
        """Where a corpus lacks a column that is held out, it must have other speakers."""
        tested = {self.speakers[i] for fold in self.folds for i in fold.test} - {""}
        for name in split_columns(self.settings):
            cells = self._cells(name)
            if not (unknown := [i for i in members if not cells[i]]):
                continue
            corpus = self.names[self.utterances[unknown[0]].corpus]
            if shared := tested & {self.speakers[i] for i in unknown}:
                raise InputError(
                    f"train_on: the split holds out by {name}, which {corpus} does not give for "
                    f"the tested speakers {_some(shared)}; add that column. {_OTHER_PEOPLE}"
                )
            self.notes.append(
                f"{corpus} gives no {name} for {len(unknown)} utterances, so the split cannot hold "
                "them out by it."
            )

    def _note_barred(self, members: list[int], barred: set[int], held_speakers: set[str]) -> None:
        if not (count := len(barred.intersection(members))):
            return
        note = (
            f"{count} of the {len(members)} utterances in "
            f"{self.names[self.utterances[members[0]].corpus]} belong to what the split holds out, "
            "so each is kept from the training of the fold that holds it out."
        )
        if shared := held_speakers & {self.speakers[i] for i in members}:
            note += f" Its speakers {_some(shared)} are taken to be those tested. {_OTHER_PEOPLE}"
        self.notes.append(note)

    def _add_tests(self) -> None:
        """Test each utterance in the fold that holds it out, or else with all the training data."""
        rest = self.further_tests
        for fold, held_out in zip(self.folds, self.held_out, strict=True):
            fold.test += [i for i in rest if self._holds_out(held_out, i)]
            rest = [i for i in rest if not self._holds_out(held_out, i)]
        if not rest:
            return
        training = sorted({i for fold in self.folds for i in fold.train})
        shared = {self.speakers[i] for i in rest} & {self.speakers[i] for i in training} - {""}
        if shared and self._tests_new_speakers():
            self._add_fold_without(shared, training, rest)
            return
        if shared:
            self.notes.append(
                f"The `test_on` speakers {_some(shared)} are also trained on, as the split allows."
            )
        if len(self.folds) > 1:
            self.folds.append(Fold("all", training, []))
        self.folds[-1].test += rest

    def _tests_new_speakers(self) -> bool:
        return all(
            self.speakers[i] in held_out.speakers
            for fold, held_out in zip(self.folds, self.held_out, strict=True)
            for i in fold.test
            if i < len(self.own)
        )

    def _add_fold_without(self, speakers: set[str], training: list[int], tests: list[int]) -> None:
        kept = [i for i in training if self.speakers[i] not in speakers]
        if not kept:
            raise InputError(
                f"test_on: the split tests new speakers, but every training speaker "
                f"({_some(speakers)}) is in `test_on` too; use `split: {{by: speaker}}`. "
                f"{_OTHER_PEOPLE}"
            )
        for i in set(training).difference(kept):
            self.barred_for[i] = f"{self.barred_for.get(i, '')}/test_on"
        self.folds.append(Fold("test_on", kept, tests))
        self.notes.append(
            f"The speakers {_some(speakers)} are in `test_on`, so it is tested by a model trained "
            f"without them. {_OTHER_PEOPLE}"
        )

    def _note_leading_zeros(self) -> None:
        """01 is not 1, but a spreadsheet may have made one corpus's 01 into the other's 1."""
        own = set(self.speakers[: len(self.own)])
        others = set(self.speakers[len(self.own) :])
        by_number = {_without_zeros(name): name for name in sorted(own - others)}
        for name in sorted(others - own):
            if twin := by_number.get(_without_zeros(name)):
                self.notes.append(
                    f"The speakers '{twin}' and '{name}' count as two people. If they are one, "
                    "spell them alike in both corpora."
                )
                return


def _without_zeros(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:8]) + (", …" if len(names) > 8 else "")
