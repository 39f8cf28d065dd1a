"""The X-ray microbeam database: `JW11/tp005.{wav,txy}`, with a TextGrid, `.lab` or `.txt`."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import Tree, folder_of, name_of
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.transcripts.reading import read_transcript
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

_TIMED = (".textgrid", ".lab")


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for utterance in tree.recordings((".txy",)):
        utterance.speaker = folder_of(utterance, source).upper()
        task, _, take = name_of(utterance).lower().partition("_")
        utterance.columns = {"task": task, "take": take or "1"}
        utterance.articulators = tree.find(utterance.id, (".txy",))
        with utterance.recording_failure():
            if not settings.annotations:
                tree.companion(utterance, (*_TIMED, ".txt"))
            # A TextGrid has the words as well, but a `.lab` may have only phones.
            prompt = tree.find(utterance.id, (".txt",))
            if prompt and not tree.find(utterance.id, (".textgrid",)):
                words = read_transcript(source / prompt, settings.encoding)
                if not isinstance(words, str):
                    raise InputError(f"{source / prompt}: for turns, use `format: interviews`")
                utterance.text = words
            if timed := tree.find(utterance.id, _TIMED):
                tiers = annotations.read_tiers(source / timed, settings.encoding)
                annotations.attach(utterance, tiers, "automatic")
        yield utterance
