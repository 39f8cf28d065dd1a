"""Join the experiment's corpora into one table, and divide it into folds."""

from dataclasses import asdict

from phonotrace.corpora import splits
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.utterance import Utterance, load_utterances, save_utterances
from phonotrace.errors import InputError
from phonotrace.stages.work import Work, read_json


def run(work: Work) -> None:
    utterances: list[Utterance] = []
    for number, folder in enumerate(work.inputs["corpora"]):
        for each in load_utterances(folder):
            each.corpus = number
            if each.unaligned and not work.params["tests_unaligned"]:
                each.fail(each.unaligned)
            utterances.append(each)
    # Folds index the usable utterances, so those come first.
    utterances.sort(key=lambda each: not each.ok)
    usable = [each for each in utterances if each.ok]
    own = [each for each in usable if each.corpus == 0]
    if not own:
        raise InputError(
            f"none of the utterances is usable; the first says: {utterances[0].reason}"
        )
    settings = splits.resolved(SplitSettings.parse(work.params["split"]), own)
    if own[0].held_out_in is None:
        splits.mark(own, settings, work.params["seed"])
    folds = splits.make_folds(own, settings, work.params["seed"])
    role_of = [work.params["roles"][each.corpus] for each in usable]
    _add_corpora(
        folds,
        *([i for i, role in enumerate(role_of) if role == wanted] for wanted in ("train", "test")),
    )
    for fold in folds:
        fold.train = [i for i in fold.train if not (usable[i].doubt or usable[i].unaligned)]
    notes = splits.notes_on(usable, folds, splits.remove_leaks(usable, folds))
    for note in notes:
        work.say(f"note: {note}")
    notes += [
        note for folder in work.inputs["corpora"] for note in read_json(folder / "notes.json")
    ]
    save_utterances(work.output, utterances)
    work.write_json("folds.json", {"folds": [asdict(fold) for fold in folds], "notes": notes})


def _add_corpora(folds: list[splits.Fold], training: list[int], testing: list[int]) -> None:
    if testing and len(folds) > 1:
        folds.append(splits.Fold("all", sorted({i for fold in folds for i in fold.train}), []))
    folds[-1].test += testing
    for fold in folds:
        fold.train += training
