"""MOCHA-TIMIT: `SPEAKER_NNN.{wav,lab,ema}`."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import Tree, parse_name
from phonotrace.corpora.labels import read_labels
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for utterance in tree.recordings((".ema", ".lab")):
        with utterance.recording_failure():
            name = parse_name(utterance, source, r"(.+)_(\d+)", "fsew0_001.wav")
            utterance.speaker, utterance.columns["sentence"] = name[1].lower(), name[2]
            utterance.articulators = tree.find(utterance.id, (".ema",))
            if not settings.annotations or tree.find(utterance.id, (".lab",)):
                labels = tree.companion(utterance, (".lab",))
                annotations.attach(utterance, read_labels(labels, 1, settings.encoding))
        yield utterance
