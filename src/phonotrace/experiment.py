"""A finished experiment's tables and arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from phonotrace import store
from phonotrace.errors import InputError, suggest
from phonotrace.sheets import read_csv

# Everything else is text, so that speaker 01 is not speaker 1, and the word NA is not missing.
_NUMBERS = {
    "trials",
    "errors",
    "error_rate",
    "confidence",
    "start",
    "end",
    "time",
    "count",
    "frames",
    "intensity",
    "log_intensity",
    "word_number",
}
_NAMES = {
    "model",
    "kind",
    "params",
    "other_model",
    "other_params",
    "note",
    "class",
    "label",
    "predicted",
    "column",
    "value",
}
_WITH_CORPUS_COLUMNS = {
    "predictions",
    "utterances",
    "echoes",
    "echo_frames",
    "words",
    "phones",
    "events",
    "transitions",
}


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
        for column in table:
            measured = column in _NUMBERS or str(column).startswith("echo_")
            if measured or (name not in _WITH_CORPUS_COLUMNS and column not in _NAMES):
                table[column] = pd.to_numeric(table[column], errors="coerce")
        return table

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
