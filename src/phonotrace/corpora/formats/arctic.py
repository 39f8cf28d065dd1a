"""CMU ARCTIC: `VOICE/{wav,lab,etc/txt.done.data}`, for one voice or several."""

import re
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora import annotations
from phonotrace.corpora.files import AUDIO, Tree
from phonotrace.corpora.labels import read_labels
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance
from phonotrace.text import read_lines

_PROMPTS = "etc/txt.done.data"


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    tree, listed = Tree(source), set()
    for prompts in tree.named(_PROMPTS):
        voice = prompts[: -len(_PROMPTS)]
        speaker = re.sub(r"^cmu_\w\w_|_arctic$", "", (source / voice).resolve().name)
        for number, line in read_lines(source / prompts, settings.encoding):
            match = re.fullmatch(r'\(\s*(\S+)\s+"(.*)"\s*\)', line)
            if not match:
                yield Utterance(f"{prompts}:{number}").fail(
                    f'{source / prompts}, line {number}: expected ( name "text" )'
                )
                continue
            path = tree.find(f"{voice}wav/{match[1]}", AUDIO)
            listed.add(path)
            text = match[2].replace('\\"', '"')
            utterance = Utterance(
                f"{speaker}/{match[1]}", path, speaker, text=text, columns={"sentence": match[1]}
            )
            if not path:
                utterance.fail(f"{source / voice}: wav/ has no audio for {match[1]}")
            if labels := tree.find(f"{voice}lab/{match[1]}", (".lab",)):
                with utterance.recording_failure():
                    annotations.attach(
                        utterance,
                        read_labels(source / labels, encoding=settings.encoding),
                        "automatic",
                    )
            yield utterance
    for unlisted in tree.recordings() if listed else ():
        if unlisted.path not in listed:
            unlisted.status, unlisted.reason = "excluded", f"not in {_PROMPTS}"
            yield unlisted
