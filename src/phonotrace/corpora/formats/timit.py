"""TIMIT: `{train,test}/drN/SPEAKER/SENTENCE`, or the sample's `drN-SPEAKER/SENTENCE`."""

import re
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import Tree, folder_of, name_of, split_from_folders
from phonotrace.corpora.labels import read_spans
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.phones import fold_timit
from phonotrace.text import read_text

_RATE = 16_000
_CORE_TEST = {
    "mdab0", "mwbt0", "felc0", "mtas1", "mwew0", "fpas0", "mjmp0", "mlnt0", "fpkt0", "mlll0",
    "mtls0", "fjlm0", "mbpm0", "mklt0", "fnlp0", "mcmj0", "mjdh0", "fmgd0", "mgrt0", "mnjm0",
    "fdhc0", "mjln0", "mpam0", "fmld0",
}  # fmt: skip


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree = Tree(source)
    for utterance in tree.recordings((".phn",)):
        dialect, _, utterance.speaker = folder_of(utterance, source).lower().rpartition("-")
        sentence = name_of(utterance).lower()
        core = utterance.speaker in _CORE_TEST and not sentence.startswith("sa")
        utterance.columns = {
            "dialect": dialect or folder_of(utterance, source, 2).lower(),
            "sentence": sentence,
            "sex": utterance.speaker[:1],
            "core": "yes" if core else "no",
        }
        split_from_folders(utterance, source)
        if sentence.startswith("sa"):  # every speaker reads these two, so neither side may use them
            utterance.standard_set = "unused"
        else:
            utterance.standard_set = "test" if core else utterance.columns.get("split", "train")
        with utterance.recording_failure():
            prompt = read_text(tree.companion(utterance, (".txt",)), settings.encoding)
            utterance.text = re.sub(r"^\s*\d+\s+\d+", "", prompt).strip()
            phones, words = (
                _spans(tree, utterance, suffix, settings.encoding) for suffix in (".phn", ".wrd")
            )
            folded = [
                s._replace(label=fold_timit(s.label.lower(), settings.phones)) for s in phones
            ]
            annotations.attach(
                utterance, {"phones": [s for s in folded if s.label], "words": words}
            )
        yield utterance


def _spans(tree: Tree, utterance: Utterance, suffix: str, encoding: str | None) -> list[Span]:
    found = tree.find(utterance.id, (suffix,))
    return read_spans(tree.root / found, _RATE, encoding) if found else []
