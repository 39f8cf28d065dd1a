"""One folder a label: `[train|test/]LABEL/[SPEAKER/]FILE`."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    for utterance in Tree(source).recordings():
        folders = utterance.id.split("/")[:-1]
        if len(folders) > 1 and folders[0].lower() in ("train", "test", "dev"):
            utterance.columns["split"] = folders.pop(0).lower()
        if folders:
            utterance.label, utterance.speaker = folders[0], "/".join(folders[1:2])
        elif "{label}" not in (settings.pattern or ""):
            utterance.fail(f"{source / utterance.path}: move it into a folder named for its label")
        yield utterance
