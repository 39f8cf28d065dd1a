"""A finished experiment's tables and arrays."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from phonotrace import store
from phonotrace.errors import InputError, suggest
from phonotrace.sheets import header_of, read_csv

# These tables carry the corpus's own columns, which stay text, so that speaker 01 is not speaker 1
# and the word NA is not missing. Only the columns named here are numbers.
_NUMBER_COLUMNS = {
    "utterances": (),
    "predictions": ("confidence",),
    "echoes": ("frames", "intensity", "log_intensity"),
    "echo_frames": ("time", "intensity", "log_intensity"),
    "words": ("start", "end", "confidence"),
    "phones": ("start", "end", "confidence", "word_number"),
    "untranscribed": ("start", "end"),
}
# In the other tables, these are text even where they look like numbers.
_TEXT_COLUMNS = {
    "model", "kind", "params", "other_model", "other_params", "note", "utterance", "class",
    "label", "predicted", "column", "value", "from", "to",
}  # fmt: skip


@dataclass(frozen=True)
class Experiment:
    folder: Path

    @property
    def metrics(self) -> pd.DataFrame:
        return self.table("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.csv"))

    @property
    def stores(self) -> list[str]:
        paths = (
            path
            for pattern in ("*.zarr", "*/*.zarr", "models/*/*.zarr")
            for path in self.folder.glob(pattern)
        )
        return sorted(str(path.relative_to(self.folder))[:-5] for path in paths)

    def table(self, name: str) -> pd.DataFrame:
        """One of `tables`."""
        if name not in self.tables:
            raise InputError(f"{self.folder} has no table '{name}'; {suggest(name, self.tables)}")
        table = pd.DataFrame(read_csv(self.folder / f"{name}.csv"))
        for column in self._number_columns(name, list(table)):
            # A column such as `chosen_power` lists several values where the folds differ.
            with suppress(ValueError):
                table[column] = pd.to_numeric(table[column])
        return table

    def _number_columns(self, name: str, header: list[str]) -> list[str]:
        if name not in _NUMBER_COLUMNS:
            return [column for column in header if column not in _TEXT_COLUMNS]
        numbers = set(_NUMBER_COLUMNS[name])
        if "path" in header:  # a table of features has no audio, so any times are the user's
            numbers |= {"start", "end"}
        if name in ("echoes", "echo_frames"):
            corpus_columns = header_of(read_csv(self.folder / "utterances.csv"))
            numbers |= {
                column
                for column in header
                if column.startswith("echo_")
                and (column not in corpus_columns or f"corpus_{column}" in header)
            }
        return [column for column in header if column in numbers]

    def arrays(self, name: str = "features") -> Any:
        """One of `stores`, as an `xarray.Dataset`."""
        if name not in self.stores:
            raise InputError(f"{self.folder} has no store '{name}'; {suggest(name, self.stores)}")
        return store.open_dataset(self.folder / f"{name}.zarr")

    def frames(self, utterance: str, store: str = "features", array: str = "features") -> Any:
        """One utterance's rows of an array, as an `xarray.DataArray`."""
        return utterance_rows(self.arrays(store), array, utterance)


def open_experiment(folder: Path | str) -> Experiment:
    """`folder` is `results/NAME`."""
    if not (Path(folder) / "utterances.csv").is_file():
        raise InputError(
            f"{folder}: these are not an experiment's results; give results/NAME after a run"
        )
    return Experiment(Path(folder))


def utterance_rows(dataset: Any, array: str, utterance: str) -> Any:
    if array not in dataset.variables:
        raise InputError(
            f"there is no array '{array}'; {suggest(array, map(str, dataset.variables))}"
        )
    names = dataset["utterance"].values.tolist() if "utterance" in dataset.variables else []
    if utterance not in names:
        raise InputError(f"there is no utterance '{utterance}'; {suggest(utterance, names)}")
    place, values = names.index(utterance), dataset[array]
    counts = next(
        (each for each in dataset.values() if each.attrs.get("sample_dimension") == values.dims[0]),
        None,
    )
    if counts is None:
        return values[place].load()
    first = int(counts[:place].sum())
    return values[first : first + int(counts[place])].load()
