"""Join the experiment's corpora into one table, and divide it into folds."""

from collections import Counter
from dataclasses import asdict

from phonotrace.corpora.division import divide
from phonotrace.corpora.inspection import long_tokens
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.spelling import check_labels
from phonotrace.corpora.splits import Fold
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
    if params["words"]:
        notes += check_labels(usable, params["distinct"])
        notes += _untrain_long_tokens(usable, folds)
    for note in notes:
        work.say(f"note: {note}")
    notes += [
        note for folder in work.inputs["corpora"] for note in read_json(folder / "notes.json")
    ]
    save_utterances(work.output, utterances)
    work.write_json("folds.json", {"folds": [asdict(fold) for fold in folds], "notes": notes})


def _untrain_long_tokens(usable: list[Utterance], folds: list[Fold]) -> list[str]:
    """Keep tokens that would outweigh the others out of training, and give any note on that."""
    dropped: set[str] = set()
    for fold in folds:
        stray: set[int] = set()
        for corpus in {usable[i].corpus for i in fold.train}:
            own = [usable[i] for i in fold.train if usable[i].corpus == corpus]
            long, _ = long_tokens(own)
            totals = Counter(each.transcript for each in own)
            counts = Counter(each.transcript for each in long)
            # Where most of a label's tokens are long, it is a long phrase.
            phrases = {label for label, n in counts.items() if n > max(totals[label] / 2, 1)}
            stray |= {id(each) for each in long if each.transcript not in phrases}
        dropped |= {usable[i].id for i in fold.train if id(usable[i]) in stray}
        fold.train = [i for i in fold.train if id(usable[i]) not in stray]
    if not dropped:
        return []
    return [
        f"{len(dropped)} tokens, such as {min(dropped)}, are too long to be one of the words, and "
        "were not trained on."
    ]
