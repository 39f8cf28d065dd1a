"""Audio beside a `.lab` or `.txt` of the same name; a folder a speaker."""

import re
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import TRACKS, Tree, folder_of, split_from_folders
from phonotrace.corpora.labels import read_labels
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.text import read_text


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for utterance in tree.recordings((".lab",)):
        utterance.speaker = folder_of(utterance, source) if "/" in utterance.id else ""
        utterance.articulators = tree.find(utterance.id, TRACKS)
        split_from_folders(utterance, source)
        with utterance.recording_failure():
            path = tree.companion(utterance, (".txt", ".lab"))
            text = read_text(path, settings.encoding)
            if path.suffix.lower() == ".lab" and re.search(
                r"^#\s*$|\A\s*[\d.]+\s+[\d.]+\s+\S+.*\n\s*[\d.]+\s", text, re.M
            ):
                annotations.attach(utterance, read_labels(path, encoding=settings.encoding))
            elif not text.strip():
                raise InputError(f"{path}: the transcript is empty")
            else:
                utterance.text = " ".join(text.split())
                utterance.label = utterance.text if " " not in utterance.text else ""
        yield utterance
