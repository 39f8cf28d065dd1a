"""`phonotrace inspect`: what a result is, and where it came from."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import store
from phonotrace.errors import InputError, suggest
from phonotrace.experiment import open_experiment, utterance_rows
from phonotrace.plan import jobs

_PLOTTED_ROWS = 2000


def inspect(options: Namespace) -> None:
    path = Path(options.path)
    job = next(
        (each for each in (path.resolve(), *path.resolve().parents) if jobs.recorded(each)),
        None,
    )
    if (path / "zarr.json").is_file():
        _show_store(path, options)
    elif options.output:
        raise InputError(f"{path}: --plot draws from a store; give a folder ending in .zarr")
    elif job:
        print(
            "\n".join(
                f"{each.name}" for each in sorted(path.iterdir() if path.is_dir() else [path])
            )
        )
    else:
        experiment = open_experiment(path)
        print((path / "summary.txt").read_text("utf-8"))
        print(
            f"tables: {', '.join(experiment.tables)}\nstores: "
            f"{', '.join(f'{name}.zarr' for name in experiment.stores)}"
        )
    if job and not options.array:
        record = jobs.provenance(job)
        print(
            f"\nmade by {record['stage']}/{record['key']} in {record['seconds']} s, with "
            f"{json.dumps(record['versions'])}"
        )
        print(f"parameters: {json.dumps(record['params'], ensure_ascii=False)[:4000]}")
        print(f"from: {', '.join(list(jobs.ancestry([job]))[:-1]) or 'the corpus itself'}")


def _show_store(path: Path, options: Namespace) -> None:
    dataset = store.open_dataset(path)
    name = options.array or ("features" if options.utterance or options.output else "")
    if not name:
        for key, array in sorted(dataset.variables.items()):
            print(_shape(key, array))
        print(
            *(
                f"{key}: {json.dumps(value, ensure_ascii=False)[:400]}"
                for key, value in dataset.attrs.items()
            ),
            sep="\n",
        )
        return
    if name not in dataset.variables:
        raise InputError(
            f"{path} has no array '{name}'; {suggest(name, map(str, dataset.variables))}"
        )
    array = utterance_rows(dataset, name, options.utterance) if options.utterance else dataset[name]
    first = np.atleast_1d(array[:_PLOTTED_ROWS].values if array.ndim else array.values)
    print(_shape(name, array), np.array2string(first, precision=3, suppress_small=True), sep="\n")
    if options.output:
        _plot(first, array, Path(options.output))


def _shape(name: str, array: Any) -> str:
    axes = ", ".join(f"{axis}: {size}" for axis, size in array.sizes.items())
    return f"{name}({axes}) {array.dtype.name}"


def _plot(values: np.ndarray, array: Any, path: Path) -> None:
    from matplotlib.figure import Figure

    if values.dtype.kind not in "biuf" or path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--plot draws an array of numbers, into a .png, .svg or .pdf file")
    figure = Figure((8, 3.5), layout="constrained")
    axes = figure.add_subplot(title=str(array.name), xlabel=array.dims[0] if array.ndim else "")
    if values.ndim == 1:
        axes.plot(values)
    else:
        figure.colorbar(
            axes.imshow(
                values.reshape(len(values), -1).T,
                origin="lower",
                aspect="auto",
                interpolation="nearest",
            )
        )
        axes.set_ylabel(" × ".join(array.dims[1:]))
    figure.savefig(path)
