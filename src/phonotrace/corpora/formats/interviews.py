"""Recordings beside timed transcripts of any format. Each turn is an utterance."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import AUDIO, TRACKS, Tree, folder_of, without_suffix
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tiers import name_key
from phonotrace.corpora.transcripts.reading import PLAIN, TIMED, linked_media
from phonotrace.corpora.transcripts.turns import PASSED_OVER, Transcript, transcribe
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

_SUFFIXES = (*TIMED, *PLAIN, ".tsv")


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance | Transcript]:
    tree = Tree(source)
    faults = _follow_links(tree, settings.encoding)
    for recording in tree.recordings(TIMED):
        if recording.id in faults:
            recording.reason = faults[recording.id]
        yield transcribed(recording, tree, _SUFFIXES, settings)


def transcribed(
    recording: Utterance, tree: Tree, suffixes: tuple[str, ...], settings: CorpusSettings
) -> Utterance | Transcript:
    """The recording's transcript, which has the first of the suffixes; or the failed recording."""
    recording.speaker = folder_of(recording, tree.root) if "/" in recording.id else recording.id
    recording.articulators = tree.find(recording.id, TRACKS)
    if recording.ok:
        with recording.recording_failure():
            transcript = transcribe(recording, tree.companion(recording, suffixes), settings)
            used, *others = filter(None, (tree.find(recording.id, (each,)) for each in suffixes))
            transcript.remarks += [(PASSED_OVER, f"{used} and not {other}") for other in others]
            return transcript
    return recording


def _follow_links(tree: Tree, encoding: str | None) -> dict[str, str]:
    """Put each transcript that has no audio of its own name with the recording that it links to.

    Gives, by stem, why any could not be put with one.
    """
    recordings: dict[str, list[str]] = {}
    for stem, files in tree.stems.items():
        if not files.keys().isdisjoint(AUDIO):
            recordings.setdefault(name_key(posixpath.basename(stem)), []).append(stem)
    faults = {}
    for stem, files in list(tree.stems.items()):
        suffix = next((suffix for suffix in (".eaf", ".cha") if suffix in files), "")
        if not suffix or tree.find(stem, AUDIO):
            continue
        try:
            path = tree.root / files[suffix]
            linked = _linked(path, posixpath.dirname(stem), recordings, encoding)
            if taken := tree.stems[linked].get(suffix):
                raise InputError(f"{path}: its recording is also that of {taken}; keep only one")
        except InputError as error:
            faults[stem] = str(error)
        else:
            tree.stems[linked] = files | tree.stems[linked]
            del tree.stems[stem]
    return faults


def _linked(path: Path, folder: str, recordings: dict[str, list[str]], encoding: str | None) -> str:
    """The stem of the one recording that the transcript names, in its own folder if it is there."""
    names = linked_media(path, encoding)
    keys = {name_key(key) for name in names for key in (name, without_suffix(name)[0])}
    found = sorted(stem for key in keys for stem in recordings.get(key, []))
    found = [stem for stem in found if posixpath.dirname(stem) == folder] or found
    if len(found) > 1:
        raise InputError(
            f"{path}: it could be for any of {', '.join(found)}; name it like one of them. If each "
            "speaker has a file, join them as the channels of one"
        )
    if not found:
        links = f", nor the {' or '.join(names)} that it links to" if names else ""
        raise InputError(f"{path}: there is no audio file of that name{links}")
    return found[0]
