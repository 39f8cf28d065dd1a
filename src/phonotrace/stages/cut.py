"""Words as tokens, cut from timed sentences."""

from collections.abc import Iterator
from dataclasses import replace

from phonotrace.alignment.readings import is_letter
from phonotrace.corpora.inspection import note_on_long_tokens
from phonotrace.corpora.listing import apply_selection
from phonotrace.corpora.utterance import EXCLUDED, Utterance, load_utterances, save_utterances
from phonotrace.stages.work import Work


def run(work: Work) -> None:
    tokens = [token for each in load_utterances(work.input("corpus")) for token in _tokens(each)]
    include, exclude = (
        {
            name: values
            for name, values in (work.params[key] or {}).items()
            if name.casefold() == "label"
        }
        for key in ("include", "exclude")
    )
    apply_selection(tokens, include, exclude, with_labels=True)
    save_utterances(work.output, tokens)
    work.write_notes(note_on_long_tokens(tokens), work.input("corpus"))


def _tokens(sentence: Utterance) -> Iterator[Utterance]:
    if sentence.ok and sentence.doubt:
        sentence.status, sentence.reason = EXCLUDED, sentence.doubt
    if sentence.unaligned or not sentence.words:
        sentence.fail(sentence.unaligned or "it has no words")
    if not sentence.ok:
        yield sentence
        return
    for number, (start, end, word) in enumerate(sentence.words, 1):
        yield replace(
            sentence,
            id=f"{sentence.id}#{number}",
            label=word[0].upper() if is_letter(word) else word,
            text="",
            start=round(start, 4),
            end=min(round(end, 4), sentence.duration),
            words=[],
            phones=[],
        )
