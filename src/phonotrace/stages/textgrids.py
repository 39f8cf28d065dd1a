"""Utterances' tiers as a TextGrid for each recording, in the corpus's own layout."""

from collections.abc import Iterable
from pathlib import Path

from phonotrace.corpora.annotations import Tiers, output_stem
from phonotrace.corpora.textgrid import write_textgrid
from phonotrace.corpora.utterance import Utterance


def write_textgrids(folder: Path, timed: Iterable[tuple[Utterance, Tiers]]) -> None:
    """Where a recording has several speakers, each gets tiers such as `NAME - words`."""
    recordings: dict[str, list[tuple[Utterance, Tiers]]] = {}
    for utterance, tiers in timed:
        recordings.setdefault(utterance.path, []).append((utterance, tiers))
    taken: set[str] = set()
    for path, own in recordings.items():
        several, merged = len({each.speaker for each, _ in own}) > 1, {}  # type: bool, Tiers
        for utterance, tiers in own:
            for name, spans in tiers.items():
                merged.setdefault(f"{utterance.speaker} - {name}" if several else name, []).extend(
                    spans
                )
        stem = output_stem(path)
        stem += Path(path).suffix * (stem in taken)
        taken.add(stem)
        write_textgrid(folder / f"{stem}.TextGrid", merged, own[0][0].duration)
