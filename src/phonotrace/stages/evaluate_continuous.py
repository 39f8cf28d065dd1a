"""Word or phone error for `task: continuous`."""

import numpy as np

from phonotrace.alignment.words import spoken_labels
from phonotrace.corpora.utterance import Span
from phonotrace.evaluation.edits import edits
from phonotrace.evaluation.outcomes import Outcome, Row
from phonotrace.numerics import ragged
from phonotrace.sheets import write_csv
from phonotrace.stages import results
from phonotrace.stages.textgrids import write_textgrids
from phonotrace.stages.work import Work

Sentence = list[tuple[Span, float]]


def run(work: Work) -> None:
    entries = results.entries(work)
    tested = [_tested(entry, *each) for entry in entries for each in entry.test_sets()]
    outcomes = [outcome for outcome, _ in tested]
    results.write_results(work, outcomes)
    rows = (
        outcome.key
        | {
            "utterance": utterance.id,
            "word": span.label,
            "start": span.start,
            "end": span.end,
            "confidence": confidence,
        }
        for outcome, sentences in tested
        for utterance, sentence in zip(outcome.utterances, sentences, strict=True)
        for span, confidence in sentence
    )
    write_csv(
        work.output / "words.csv",
        rows,
        ["model", "params", "utterance", "word", "start", "end", "confidence"],
    )
    for best in results.best_of_each_model(outcomes):
        sentences = next(own for outcome, own in tested if outcome is best)
        units = best.swept.get("decoder.units", entries[0].plan["units"])
        tiers = ({units: [span for span, _ in each]} for each in sentences)
        write_textgrids(
            results.textgrid_folder(work, best),
            zip(best.utterances, tiers, strict=True),
        )


def _tested(entry: results.Entry, swept: Row, trials: np.ndarray) -> tuple[Outcome, list[Sentence]]:
    columns = [entry.read(name).round(4).tolist() for name in ("start", "end", "confidence")]
    words = [
        (Span(a, b, label), sure)
        for a, b, sure, label in zip(*columns, entry.read("label").tolist(), strict=True)
    ]
    counts = entry.read("n_words")
    sentences = [
        words[first : first + count]
        for first, count in zip(ragged.starts_of(counts)[trials], counts[trials], strict=True)
    ]
    references = [
        spoken_labels(entry.utterances[row], entry.plan["units"])
        for row in entry.read("row")[trials]
    ]
    found = [[span.label for span, _ in each] for each in sentences]
    errors = np.array(list(map(edits, references, found)))
    extras: Row = dict(
        zip(("substitutions", "deletions", "insertions"), errors.sum(axis=0).tolist(), strict=True)
    )
    known, upward, downward = entry.read("class_frames")[trials].sum(axis=0).tolist()
    if known:
        extras |= {"class_accuracy": upward / known, "class_accuracy_top_down": downward / known}
    outcome = entry.outcome(
        swept, trials, labels=list(map(" ".join, references)), predicted=list(map(" ".join, found)),
        confidence=np.array([np.mean([sure for _, sure in each] or [0]) for each in sentences]),
        trials=np.array(list(map(len, references))), errors=errors.sum(axis=1), extras=extras,
        bounded=False,
    )  # fmt: skip
    return outcome, sentences
