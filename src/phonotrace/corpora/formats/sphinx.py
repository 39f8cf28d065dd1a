"""CMU Sphinx: `etc/NAME_{train,test}.{fileids,transcription}`, with audio under `wav/`."""

import re
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import (
    AUDIO,
    Tree,
    folder_of,
    name_of,
    without_suffix,
)
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.text import read_lines


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree, listed = Tree(source), set()
    for index in sorted(tree.named(".fileids"), key=lambda path: "test" in path.lower()):
        stem = without_suffix(index)[0]
        transcription = source / (tree.find(stem, (".transcription",)) or f"{stem}.transcription")
        lines = (
            re.fullmatch(r"(.*)\(([^()]+)\)", line)
            for _, line in read_lines(transcription, settings.encoding)
        )
        texts = {line[2].rpartition("/")[2]: line[1] for line in lines if line}
        for _, entry in read_lines(source / index, settings.encoding):
            path = tree.find(f"wav/{entry}", AUDIO) or tree.find(entry, AUDIO)
            listed.add(path)
            utterance = Utterance(entry, path)
            utterance.speaker = folder_of(utterance, source) if "/" in entry else ""
            utterance.columns["split"] = "test" if stem.lower().endswith("test") else "train"
            words = re.sub(
                r"</?s>|<sil>|\+\+\w+\+\+|\(\d+\)", "", texts.get(name_of(utterance), "")
            )
            utterance.text = " ".join(words.split())
            if not path:
                utterance.fail(f"{source / index}: there is no audio for {entry} under wav/")
            elif name_of(utterance) not in texts:
                utterance.fail(f"{transcription}: no line ends with ({name_of(utterance)})")
            yield utterance
    for unlisted in tree.recordings() if listed else ():
        if unlisted.path not in listed:
            unlisted.status, unlisted.reason = "excluded", "in no .fileids list"
            yield unlisted
