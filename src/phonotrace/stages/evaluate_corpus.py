"""The outputs of an experiment that has no models: only its utterances and features."""

from phonotrace.corpora.utterance import load_utterances
from phonotrace.stages import results
from phonotrace.stages.work import Work, read_json


def run(work: Work) -> None:
    listings: results.Listings = []
    notes = []
    for entry in results.entries(work):
        for corpus, folder in zip(entry.corpora, entry.folders("corpora"), strict=True):
            listings.append(([corpus], load_utterances(folder)))
            notes += read_json(folder / "notes.json")
    notes += results.write_utterances(work, listings)
    usable = len(
        {(corpus["name"], each.id) for (corpus,), own in listings for each in own if each.ok}
    )
    results.write_summary(
        work, f"Features of {usable} utterances. Add `models` to recognise them.", notes
    )
