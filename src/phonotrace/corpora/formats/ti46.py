"""TI-46: `{ti20,ti_alpha}/{train,test}/SPEAKER/WWSSNNtK.wav`."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import Tree, parse_name
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.utterance import Utterance

_COMMANDS = {"en": "enter", "er": "erase", "go": "go", "hp": "help", "no": "no", "rb": "rubout",
             "rp": "repeat", "sp": "stop", "st": "start", "ys": "yes"}  # fmt: skip
_NAME = rf"(0[0-9a-z]|{'|'.join(_COMMANDS)})([fm][1-8])(s[e1-8])t(\d)"


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    for utterance in Tree(source).recordings():
        with utterance.recording_failure():
            name = parse_name(utterance, source, _NAME, "0af1set0.wav")
            word, utterance.speaker, session, take = map(str.lower, name.groups())
            utterance.id, utterance.label = name[0].lower(), _COMMANDS.get(word, word[1].upper())
            utterance.columns = {
                "vocabulary": "ti_alpha" if word[0] == "0" and word[1].isalpha() else "ti20",
                "sex": utterance.speaker[0],
                "session": session,
                "take": take,
                "split": "train" if session == "se" else "test",
            }
        yield utterance
