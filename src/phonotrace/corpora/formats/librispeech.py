"""LibriSpeech: `SUBSET/SPEAKER/CHAPTER/`, with one `.trans.txt` a chapter."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree, folder_of, parse_name
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.text import read_lines


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    texts = {
        posixpath.join(posixpath.dirname(path), line.split()[0]): " ".join(line.split()[1:])
        for path in tree.named(".trans.txt")
        for _, line in read_lines(source / path, settings.encoding)
    }
    for utterance in tree.recordings():
        utterance.text = texts.pop(utterance.id, "")
        with utterance.recording_failure():
            name = parse_name(utterance, source, r"(\d+)-(\d+)-\d+", "19-198-0000.flac")
            subset = folder_of(utterance, source, 3)
            utterance.speaker, utterance.columns = name[1], {"chapter": name[2], "subset": subset}
            if (split := subset.partition("-")[0]) in ("train", "dev", "test"):
                utterance.columns["split"] = split
        if not utterance.text:
            utterance.fail(
                f"{source / utterance.path}: its chapter's .trans.txt has no line for it"
            )
        yield utterance
    for stem, text in texts.items():
        yield Utterance(stem, text=text).fail(
            f"{source / stem}: transcribed, but there is no audio file"
        )
