"""A finished experiment's tables and arrays."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from phonotrace import store
from phonotrace.errors import InputError, suggest
from phonotrace.sheets import header_of, read_csv

if TYPE_CHECKING:
    import xarray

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
    """The published results of one experiment, as `open_experiment` gives them.

    Attributes
    ----------
    folder : Path
        The folder ``results/NAME``.
    """

    folder: Path

    @property
    def metrics(self) -> pd.DataFrame:
        """The table of error rates, with one row per model and swept value."""
        return self.table("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        """The table of answers, with one row per tested utterance, model and swept value."""
        return self.table("predictions")

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return sorted(path.stem for path in self.folder.glob("*.csv"))

    @property
    def stores(self) -> list[str]:
        """The names that `arrays` takes."""
        patterns = ("*.zarr", "*/*.zarr", "models/*/*.zarr")
        paths = (path for pattern in patterns for path in self.folder.glob(pattern))
        return sorted(str(path.relative_to(self.folder)).removesuffix(".zarr") for path in paths)

    def table(self, name: str) -> pd.DataFrame:
        """Read one of the experiment's tables.

        Parameters
        ----------
        name : str
            One of `tables`, such as ``"echoes"``.

        Returns
        -------
        pandas.DataFrame
            Measures are numbers, with times in seconds. Labels, speakers and the corpus's own
            columns stay text.
        """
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

    def arrays(self, name: str = "features") -> "xarray.Dataset":
        """Open one of the experiment's stores.

        Parameters
        ----------
        name : str
            One of `stores`, such as ``"memory"``.

        Returns
        -------
        xarray.Dataset
            Its arrays are read from disk when they are used. The frames of all utterances are
            stacked in one array, with a count for each utterance beside it.
        """
        if name not in self.stores:
            raise InputError(f"{self.folder} has no store '{name}'; {suggest(name, self.stores)}")
        return store.open_dataset(self.folder / f"{name}.zarr")

    def frames(
        self, utterance: str, store: str = "features", array: str = "features"
    ) -> "xarray.DataArray":
        """Read one utterance's rows of an array.

        Parameters
        ----------
        utterance : str
            Its id, as in the table ``utterances``.
        store : str
            One of `stores`.
        array : str
            The name of an array in that store.

        Returns
        -------
        xarray.DataArray
            By default, the unnormalised features, of shape (frame, feature).
        """
        return utterance_rows(self.arrays(store), array, utterance)


def open_experiment(folder: Path | str) -> Experiment:
    """Open the results of a finished experiment.

    Parameters
    ----------
    folder : path-like
        The folder ``results/NAME``, or a copy of it.

    Returns
    -------
    Experiment
        Its tables and stores, which are read when they are asked for.

    Raises
    ------
    InputError
        If the folder does not hold an experiment's results.

    Examples
    --------
    >>> study = open_experiment("results/study")  # doctest: +SKIP
    >>> study.metrics[["model", "error_rate"]]  # doctest: +SKIP
    """
    if not (Path(folder) / "utterances.csv").is_file():
        raise InputError(
            f"{folder}: these are not an experiment's results; give results/NAME after a run"
        )
    return Experiment(Path(folder))


def utterance_rows(dataset: "xarray.Dataset", array: str, utterance: str) -> "xarray.DataArray":
    """One utterance's rows of a stacked array, or its one row of an array by utterance."""
    if array not in dataset.variables:
        raise InputError(
            f"there is no array '{array}'; {suggest(array, map(str, dataset.variables))}"
        )
    names = dataset["utterance"].values.tolist() if "utterance" in dataset.variables else []
    if utterance not in names:
        raise InputError(f"there is no utterance '{utterance}'; {suggest(utterance, names)}")
    place = names.index(utterance)
    values = dataset[array]
    counts_of = {each.attrs.get("sample_dimension"): each for each in dataset.values()}
    counts = counts_of.get(values.dims[0])
    if counts is None:
        return values[place].load()
    first = int(counts[:place].sum())
    return values[first : first + int(counts[place])].load()
