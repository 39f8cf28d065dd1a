"""Speech Commands: `WORD/SPEAKER_nohash_N.wav`, with its test and validation lists."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree, folder_of, parse_name, without_suffix
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.text import read_lines


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    lists = {
        name: tree.find(f"{stem}_list", (".txt",))
        for name, stem in (("dev", "validation"), ("test", "testing"))
    }
    splits = {
        without_suffix(line.replace("\\", "/"))[0]: name
        for name, path in lists.items()
        if path
        for _, line in read_lines(source / path, settings.encoding)
    }
    for utterance in tree.recordings():
        utterance.label = folder_of(utterance, source)
        if utterance.label == "_background_noise_":
            utterance.status, utterance.reason = "excluded", "background noise, not a word"
        with utterance.recording_failure():
            name = parse_name(utterance, source, r"(.+)_nohash_(\d+)", "0a7c2a8d_nohash_0.wav")
            utterance.speaker, utterance.columns["take"] = name.groups()
        if splits:
            utterance.columns["split"] = splits.get(utterance.id, "train")
        yield utterance
