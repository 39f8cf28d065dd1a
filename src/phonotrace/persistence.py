"""Any model to and from one zarr store: its arrays as variables, the rest as a JSON tree."""

import os
import shutil
import tempfile
from dataclasses import fields
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import migrations, store
from phonotrace.errors import InputError
from phonotrace.models.kinds import KINDS, OUTSIDE

# Stores name their classes by these keys, and loading builds nothing else.
_MODULES = {
    "Adapter": "models.adaptation",
    "Aligner": "alignment.aligner",
    "BoundaryModel": "alignment.boundaries",
    "Calibration": "models.calibration",
    "ClassChain": "models.units",
    "ContextUnits": "alignment.context",
    "CountingTop": "models.htm.counting",
    "Decoder": "alignment.decoder",
    "Episodes": "recognizer",
    "FeatureTransform": "models.transform",
    "FrontEnd": "features.frontend",
    "Hintzman": "models.episodic.hintzman",
    "Layout": "models.positions",
    "Level": "models.htm.settings",
    "Lexicon": "alignment.lexicon",
    "LexiconLayer": "models.htm.lexicon",
    "ListKind": "features.speakers",
    "Metric": "models.episodic.metric",
    "Mixtures": "models.hmm.mixtures",
    "Node": "models.htm.node",
    "PhoneModel": "alignment.trained",
    "Projection": "models.projection",
    "ReadOut": "models.htm.readout",
    "Recognizer": "recognizer",
    "SpeakerPrior": "features.speakers",
    "Templates": "models.verification",
    "Tree": "models.htm.tree",
    "Verifier": "models.verification",
    "View": "features.view",
}
for _kind in (*KINDS.values(), OUTSIDE):
    _MODULES[_kind.estimator.partition(":")[2]] = _kind.module.removeprefix("phonotrace.")


def save(model: Any, path: Path | str) -> None:
    """Write a fitted model.

    An earlier model at `path` is replaced, unless it is a link or other files have been put in it.
    Anything else there is refused.
    """
    path = Path(path)
    if os.path.lexists(path):
        _require_replaceable(path)
    arrays: dict[str, tuple[np.ndarray, tuple[str, ...]]] = {}
    tree = _flatten(model, "", (), arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".", dir=path.parent))
    try:
        with store.Writer(scratch / "new", "model", model=tree) as writer:
            sizes: dict[str, int] = {}
            for name, (values, axes) in arrays.items():
                axes = axes or tuple(f"{name}_{axis}" for axis in range(values.ndim))
                unique = [
                    axis if sizes.setdefault(axis, size) == size else f"{name}_{axis}"
                    for axis, size in zip(axes, values.shape, strict=True)
                ]
                writer.put(name, unique, values)
        if path.exists():
            path.rename(scratch / "old")
        (scratch / "new").rename(path)
    finally:
        shutil.rmtree(scratch)


def load(path: Path | str, *, allow_import: bool = False) -> Any:
    """Read a model that `save`, a run or `phonotrace export` wrote.

    Parameters
    ----------
    path : path-like
        The model's store.
    allow_import : bool, default False
        Whether a store of a user's own model may import the module that it names. That runs the
        module's code, so allow it only for a store that you trust.

    Returns
    -------
    Recognizer, estimator or Aligner
        What was saved.

    Raises
    ------
    InputError
        If this is not a saved model, or it needs an import that is not allowed.
    """
    reader = store.Reader(path, "model")
    return _rebuild(reader.attributes["model"], reader, allow_import)


def require_permission(source: Path | str, target: str, allow_import: bool) -> None:
    """Importing runs code, so a file alone must never bring it about."""
    if not allow_import:
        raise InputError(
            f"{source}: this model needs to import {target!r}. If you trust that code, give "
            "--allow-import, or allow_import=True in Python"
        )


def _require_replaceable(path: Path) -> None:
    try:
        foreign = store.Reader(path, "model").foreign_files()
    except InputError:
        raise InputError(f"{path} exists and is not a saved model; choose another name") from None
    if path.is_symlink():
        raise InputError(f"{path} is a link to a model that is kept elsewhere; choose another name")
    if foreign:
        raise InputError(f"{foreign[0]} is not part of the model around it; choose another name")


def _flatten(value: Any, name: str, axes: tuple[str, ...], arrays: dict[str, Any]) -> Any:
    def child(key: object, item: Any, axes: tuple[str, ...] = axes) -> Any:
        return _flatten(item, f"{name}.{str(key).rstrip('_')}".lstrip("."), axes, arrays)

    if isinstance(value, np.ndarray):
        while name in arrays:
            name += "_"
        arrays[name] = np.array(value.tolist()) if value.dtype.kind == "O" else value, axes
        return {"array": name}
    if isinstance(value, list | tuple):
        items = [child(index, item) for index, item in enumerate(value)]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        return {"pairs": child("items", list(value.items()))}  # JSON's keys can only be text
    if isinstance(value, dict):
        return {
            "dict": {key: child(index, item) for index, (key, item) in enumerate(value.items())}
        }
    kind = type(value).__name__
    if kind in _MODULES and type(value).__module__.startswith("phonotrace."):
        named = {"classes_": ("class",)} | getattr(value, "dimensions", {})
        keys = [each.name for each in fields(value) if each.name != "n_jobs"]
        fitted = [key for key in vars(value) if key.endswith("_") and not key.startswith("_")]
        parts = {key: child(key, getattr(value, key), named.get(key, ())) for key in keys + fitted}
        return {"class": kind, "parts": parts}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"cannot save the {kind} in {name or 'this call'}: it is not a phonotrace model, an array, "
        "a number, text, or a list or dict of those"
    )


def _rebuild(node: Any, reader: store.Reader, allow_import: bool) -> Any:
    rebuild = partial(_rebuild, reader=reader, allow_import=allow_import)
    match node:
        case list():
            return [rebuild(item) for item in node]
        case {"array": name}:
            return reader[name]
        case {"tuple": items}:
            return tuple(rebuild(items))
        case {"dict": items}:
            return {key: rebuild(item) for key, item in items.items()}
        case {"pairs": items}:
            return dict(rebuild(items))
        case {"class": kind, "parts": parts}:
            version = reader.attributes["phonotrace_format"]
            kind = migrations.class_name(version, kind)
            if kind not in _MODULES:
                raise InputError(f"{reader.path}: it holds a {kind}; upgrade phonotrace to read it")
            if OUTSIDE.estimator.endswith(f":{kind}"):
                require_permission(reader.path, parts.get("target"), allow_import)
            values = {key: rebuild(part) for key, part in parts.items()}
            values = migrations.upgraded(version, kind, values)
            fitted = {key: values.pop(key) for key in list(values) if key.endswith("_")}
            built = getattr(import_module(f"phonotrace.{_MODULES[kind]}"), kind)(**values)
            vars(built).update(fitted)
            return built
    return node
