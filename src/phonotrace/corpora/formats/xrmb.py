"""The X-ray microbeam database: `JW11/tp005.{wav,txy}`, with any TextGrid or `.txt`."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import Tree, folder_of, name_of
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.text import read_text


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for utterance in tree.recordings((".txy",)):
        utterance.speaker = folder_of(utterance, source).upper()
        task, _, take = name_of(utterance).lower().partition("_")
        utterance.columns = {"task": task, "take": take or "1"}
        utterance.articulators = tree.find(utterance.id, (".txy",))
        with utterance.recording_failure():
            path = tree.companion(utterance, (".textgrid", ".txt"))
            if path.suffix.lower() == ".txt":
                utterance.text = " ".join(read_text(path, settings.encoding).split())
            else:
                annotations.attach(
                    utterance, annotations.read_tiers(path, settings.encoding), "automatic"
                )
        yield utterance
