"""Recordings beside TextGrids. Each labelled interval of the chosen tiers is an utterance."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree
from phonotrace.corpora.formats.interviews import transcribed
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.transcripts.turns import Transcript
from phonotrace.corpora.utterance import Utterance


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance | Transcript]:
    tree = Tree(source)
    for recording in tree.recordings((".textgrid",)):
        yield transcribed(recording, tree, (".textgrid",), settings)
