"""Ready features, with a row a token."""

from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.formats.manifest import other_columns
from phonotrace.corpora.settings import CorpusSettings
from phonotrace.corpora.tables import header_key, read_table
from phonotrace.corpora.utterance import Utterance


def read(settings: CorpusSettings, source: Path) -> Iterator[Utterance]:
    names = settings.columns or ()
    table = read_table(source, [settings.label, settings.speaker, *names])
    label, speaker = header_key(settings.label), header_key(settings.speaker)
    numbers = table.numbers([header_key(name) for name in names])
    for number, (row, values) in enumerate(zip(table.rows, numbers, strict=True), 1):
        columns = other_columns(table, row, {"label", "speaker", "utterance", "path", "text"})
        utterance = Utterance(
            row.cells.get("utterance") or str(number), "", row.cells[speaker], row.cells[label],
            columns=columns, values=values,
        )  # fmt: skip
        if row.problem:
            utterance.fail(row.problem)
        elif not (utterance.speaker and utterance.label):
            utterance.fail(
                f"{row.where}: the label or speaker is empty; fill it in or delete the row"
            )
        elif all(value is None for value in values):
            utterance.status, utterance.reason = "excluded", f"{row.where}: every feature is empty"
        yield utterance
