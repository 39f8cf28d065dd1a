"""Utterances' tiers as a TextGrid for each recording, in the corpus's own layout."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from phonotrace.corpora.annotations import Tiers, output_stem
from phonotrace.corpora.layout import by_speaker
from phonotrace.corpora.textgrid import write_textgrid
from phonotrace.corpora.utterance import Utterance

Result = TypeVar("Result")


def write_textgrids(folder: Path, timed: Iterable[tuple[Utterance, Tiers]]) -> None:
    for name, own in by_recording(timed):
        write_textgrid(folder / name, by_speaker(own), own[0][0].duration)


def by_recording(
    results: Iterable[tuple[Utterance, Result]],
) -> Iterator[tuple[str, list[tuple[Utterance, Result]]]]:
    """The name of each recording's TextGrid, with the results that belong in it."""
    recordings: dict[str, list[tuple[Utterance, Result]]] = {}
    for utterance, result in results:
        recordings.setdefault(utterance.path, []).append((utterance, result))
    taken: set[str] = set()
    for path, own in recordings.items():
        stem = output_stem(path)
        if stem in taken:
            stem += Path(path).suffix
        taken.add(stem)
        yield f"{stem}.TextGrid", own
