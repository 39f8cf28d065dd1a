"""Audio beside a transcript of the same name, usually plain text; a folder a speaker."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import TRACKS, Tree, folder_of, split_from_folders
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.transcripts.reading import PLAIN, TIMED
from phonotrace.corpora.transcripts.turns import Transcript, transcribe
from phonotrace.corpora.utterance import Utterance


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance | Transcript]:
    tree = Tree(source)
    for utterance in tree.recordings((".lab",)):
        utterance.speaker = folder_of(utterance, source) if "/" in utterance.id else ""
        utterance.articulators = tree.find(utterance.id, TRACKS)
        split_from_folders(utterance, source)
        path = None
        with utterance.recording_failure():
            # `annotations` may be all that a recording has.
            if not settings.annotations or tree.find(utterance.id, PLAIN):
                path = tree.companion(utterance, (*PLAIN, *TIMED, ".tsv"))
        yield transcribe(utterance, path, settings) if path and utterance.ok else utterance
