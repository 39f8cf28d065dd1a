"""`phonotrace export`: one of an experiment's models, as a store that stands alone."""

import json
import re
import shutil
from argparse import Namespace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from phonotrace import persistence, store
from phonotrace.errors import InputError, suggest
from phonotrace.evaluation.outcomes import swept_text
from phonotrace.plan import cache, jobs
from phonotrace.plan.graph import slug
from phonotrace.plan.publication import RECORDS, STORES
from phonotrace.recognizer import Recognizer
from phonotrace.sheets import read_csv
from phonotrace.stages import fitted
from phonotrace.stages.results import Entry
from phonotrace.stages.work import read_json

# An experiment's run: its `model`, its `swept` values and, where known, its other settings.
Run = dict[str, Any]


def export(options: Namespace) -> None:
    folder = Path(options.experiment)
    published = jobs.published(folder)
    with TemporaryDirectory() as scratch:
        if published and _is_cached(published[0]):
            recognizer = _from_jobs(published[0], options)
        elif published and (folder / STORES).is_file():
            _rebuild_cache(folder, Path(scratch))
            recognizer = _from_jobs(Path(scratch, *published[0].parts[-2:]), options)
        elif (folder / "metrics.csv").is_file():
            recognizer = _from_fold_models(folder, options)
        else:
            raise InputError(
                f"{folder}: these are not an experiment's results; give results/NAME after a run"
            )
        persistence.save(recognizer, options.output)
    print(options.output)


def choose(runs: list[Run], model: str, choices: list[str]) -> Run:
    """The one run of this model that has every `KEY=VALUE` of `choices`."""
    own = [run for run in runs if model and run["model"] == model]
    if not own:
        raise InputError(
            f"there is no model '{model}'; {suggest(model, {run['model'] for run in runs})}"
        )
    matches = [run for run in own if all(_has(run, choice) for choice in choices)]
    if len(matches) == 1:
        return matches[0]
    if not own[0]["swept"]:
        raise InputError(f"'{model}' was not swept, nor run with {' '.join(choices)}; omit --set")
    raise InputError(
        f"'{model}' was swept; choose one with --set, from: "
        f"{'; '.join(swept_text(run['swept']) for run in own)}"
    )


def _has(run: Run, choice: str) -> bool:
    """A key may be given in full, as in the config and `params`, or by its last parts alone."""
    key, _, text = (part.strip() for part in choice.partition("="))
    key = key.removeprefix("models.").removeprefix(f"{run['model']}.")
    features = {f"features.{name}": value for name, value in run.get("features", {}).items()}
    for known in (run["swept"], features | run.get("settings", {})):
        names = [key] if key in known else [name for name in known if name.endswith(f".{key}")]
        if names:
            return any(_is_written_as(known[name], text) for name in names)
    return False


def _is_written_as(value: Any, text: str) -> bool:
    if swept_text({"": value}) == f"={text}":
        return True
    if isinstance(value, list):
        items = re.split(r"[+,]", text.strip("[]"))
        return len(items) == len(value) and all(map(_is_written_as, value, map(str.strip, items)))
    try:
        return bool(json.loads(text) == value)
    except ValueError:
        return False


def _is_cached(evaluation: Path) -> bool:
    record = jobs.recorded(evaluation)
    return record is not None and all(
        cache.is_whole(evaluation.parents[1] / name)
        for role, names in record["inputs"].items()
        if role.startswith(("split", "features", "trained"))
        for name in names
    )


def _rebuild_cache(folder: Path, root: Path) -> None:
    """Lay out a copy of the results as the cache that they came from."""
    shutil.copytree(folder / RECORDS, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # A read-only copy's folders would be read-only here too.
    for path in (root, *root.rglob("*/")):
        path.chmod(0o700)
    for name, origin in read_json(folder / STORES).items():
        if (folder / name).is_symlink() and not (folder / name).exists():
            raise InputError(
                f"{folder / name} is a link into a cache that is gone; run the experiment again, "
                "or copy its results with `cp -rL`"
            )
        (root / origin).parent.mkdir(parents=True, exist_ok=True)
        try:
            (root / origin).symlink_to((folder / name).absolute())
        except OSError:
            shutil.copytree(folder / name, root / origin)


def _from_jobs(evaluation: Path, options: Namespace) -> Recognizer:
    job = jobs.provenance(evaluation)
    inputs = {
        role: [evaluation.parents[1] / name for name in names]
        for role, names in job["inputs"].items()
    }
    run = choose(job["params"]["runs"], options.model, options.set)
    entry = Entry(run, inputs, job["params"]["corpora"])
    if not options.fold:
        return fitted.of_all_folds(entry, allow_import=options.allow_import)
    folds = [fold["name"] for fold in read_json(entry.folders("split")[0] / "folds.json")["folds"]]
    _require_fold(options.fold, folds)
    return fitted.of_fold(entry, folds.index(options.fold), allow_import=options.allow_import)


def _require_fold(fold: str, folds: list[str]) -> None:
    if fold not in folds:
        raise InputError(f"there is no fold '{fold}'; {suggest(fold, folds)}")


def _from_fold_models(folder: Path, options: Namespace) -> Recognizer:
    """Find a fold's model by its name, in results that have no record of their jobs."""
    runs: list[Run] = []
    for row in read_csv(folder / "metrics.csv"):
        swept = json.loads(row.get("params") or "{}")
        swept.pop("test_on", None)
        if (run := {"model": row.get("model", ""), "swept": swept}) not in runs:
            runs.append(run)
    models = _fold_models(folder, choose(runs, options.model, options.set), runs)
    if not models:
        raise InputError(
            f"{folder}: its cache is gone, and models/ has no folder for that run of "
            f"'{options.model}'; run the experiment again"
        )
    fold = options.fold or (next(iter(models)) if len(models) == 1 else "all")
    if not options.fold and fold not in models:
        raise InputError(
            f"{folder}: its cache is gone, so no model can be trained on all the folds; "
            f"give --fold, from {', '.join(models)}"
        )
    _require_fold(fold, list(models))
    recognizer: Recognizer = persistence.load(models[fold])
    return recognizer


def _fold_models(folder: Path, run: Run, runs: list[Run]) -> dict[str, Path]:
    """The run's stores by fold, from `models/NAME[.PART]/fold-FOLD[.mixtures-N].zarr`."""
    name = _folder_name(run, folder)
    others = {_folder_name(other, folder) for other in runs} - {name}
    stores: dict[str, Path] = {}
    for path in sorted(folder.glob("models/*/*.zarr")):
        parts = re.fullmatch(r"fold(-[a-z0-9_-]+|#\d+)(?:\.mixtures-(\d+))?\.zarr", path.name)
        is_own = re.fullmatch(rf"{re.escape(name)}(\.\d+)?", path.parent.name)
        if not parts or not is_own or path.parent.name in others:
            continue
        if parts[2] and int(parts[2]) != run["swept"].get("mixtures", int(parts[2])):
            continue
        fold = parts[1][1:] if parts[1][0] == "-" else _numbered_fold(folder, name, parts[1])
        if stores.setdefault(fold, path) != path:
            raise InputError(f"{folder}: its cache is gone; use {path} or {stores[fold]} as it is")
    return stores


def _folder_name(run: Run, folder: Path) -> str:
    """One job may train every number of mixtures, and then they are not in its folder's name."""
    name = slug(run["model"], run["swept"])
    if (folder / "models" / name).is_dir():
        return name
    return slug(run["model"], {k: v for k, v in run["swept"].items() if k != "mixtures"})


def _numbered_fold(folder: Path, name: str, number: str) -> str:
    """A fold whose name would not do for a file is `#N`. The scores have the names, in order."""
    folds: dict[str, None] = {}
    for part in count(1):
        path = folder / (f"{name}.scores.zarr" if part == 1 else f"{name}.scores.{part}.zarr")
        if not path.exists() or "fold" not in (scores := store.Reader(path)):
            break
        folds |= dict.fromkeys(scores["fold"].tolist())
    return {f"#{place}": fold for place, fold in enumerate(folds, 1)}.get(number, number)
