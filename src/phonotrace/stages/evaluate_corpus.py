"""The outputs of an experiment that has no models: only its utterances and features."""

from phonotrace.corpora.utterance import load_utterances
from phonotrace.stages import results
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    utterances = load_utterances(work.input("corpora0"))
    notes = results.write_utterances(work, utterances)
    usable = sum(each.ok for each in utterances)
    results.write_summary(
        work, f"Features of {usable} utterances. Add `models` to recognise them.", notes
    )
