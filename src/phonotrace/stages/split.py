"""Join the experiment's corpora into one table, and divide it into folds."""

from dataclasses import asdict

from phonotrace.corpora.division import divide
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.spelling import check_labels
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
    if not any(each.corpus == 0 for each in usable):
        raise InputError(
            f"none of the utterances is usable; the first says: {utterances[len(usable)].reason}"
        )
    params = work.params
    settings = SplitSettings.parse(params["split"])
    division = divide(usable, params["roles"], params["names"], settings, params["seed"])
    folds = division.folds
    notes = division.notes
    if params["checks_labels"]:
        notes += check_labels(usable, params["distinct"])
    for note in notes:
        work.say(f"note: {note}")
    notes += [
        note for folder in work.inputs["corpora"] for note in read_json(folder / "notes.json")
    ]
    save_utterances(work.output, utterances)
    work.write_json("folds.json", {"folds": [asdict(fold) for fold in folds], "notes": notes})
