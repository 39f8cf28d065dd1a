"""Reading a config, and expanding its sweeps into runs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice, product
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from phonotrace.errors import InputError, suggest
from phonotrace.models.kinds import KINDS, OUTSIDE, kind_named
from phonotrace.models.outside.settings import OutsideSettings
from phonotrace.plan.jobs import CONFIG_FILES
from phonotrace.plan.names import require_file_names
from phonotrace.plan.schema import (
    ExperimentSettings,
    FeatureSettings,
    Run,
    RunSettings,
)
from phonotrace.plan.unused import by_config, refuse_unused
from phonotrace.plan.yaml_files import read_yaml
from phonotrace.resources import ROOT, locate
from phonotrace.settings import field_types, in_brief, nested_settings

MAX_RUNS = 5000
_SECTIONS = ("split", "aligner", "decoder", "report")
_EMPTY = (None, "", "~", "null", "Null", "NULL")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
Raw = dict[str, Any]


@dataclass
class Config:
    experiments: dict[str, list[Run]]
    running: RunSettings


def named_files() -> list[str]:
    """The config files that `phonotrace run` passes on."""
    return list(filter(None, os.environ.get(CONFIG_FILES, "").split(os.pathsep)))


def config_paths(files: Sequence[Path | str]) -> list[Path]:
    """Without `files`: the working directory's config.yaml, or else the default experiments."""
    local = Path("config.yaml")
    return [locate(str(file)) for file in files] or [local if local.exists() else ROOT / local]


def load_config(files: Sequence[Path | str] = (), overrides: Raw | None = None) -> Config:
    """Read and validate the config. Later files override earlier ones."""
    paths = config_paths(files)
    raw: Raw = {}
    for layer in [*(_mapping(read_yaml(path), str(path)) for path in paths), overrides or {}]:
        raw = merged(raw, layer)
    try:
        return parse_config(raw)
    except InputError as error:
        raise InputError(
            "\n".join(f"{paths[-1]}: {line}" for line in str(error).split("\n"))
        ) from None


def merged(base: Raw, over: Raw) -> Raw:
    both = {
        k
        for k in base.keys() & over.keys()
        if isinstance(base[k], dict) and isinstance(over[k], dict)
    }
    return base | {
        key: merged(base[key], value) if key in both else value for key, value in over.items()
    }


def parse_config(raw: Raw) -> Config:
    known = ("experiments", "seed", "user", *field_types(RunSettings))
    for key in raw:
        if key not in known and not str(key).startswith("_"):
            raise InputError(f"{key}: unknown key; {suggest(str(key), known)}")
    experiments = _named(raw.get("experiments"), "experiments")
    if not experiments:
        raise InputError("experiments: there are none; `phonotrace init FOLDER` writes an example")
    shared = {"seed": raw["seed"]} if "seed" in raw else {}
    runs = {name: _runs(shared | each, f"experiments.{name}") for name, each in experiments.items()}
    return Config(
        runs,
        RunSettings.parse(
            {key: raw[key] for key in field_types(RunSettings) if raw.get(key) not in _EMPTY}
        ),
    )


def _mapping(value: Any, where: str) -> Raw:
    if value not in _EMPTY and not isinstance(value, dict):
        raise InputError(f"{where}: expected `key: value` pairs, not {str(value)[:60]!r}")
    return dict(value) if isinstance(value, dict) else {}


def _named(value: Any, where: str) -> dict[str, Raw]:
    """Experiments or models, whose names become file names."""
    entries = {
        str(name): _mapping(each, f"{where}.{name}")
        for name, each in _mapping(value, where).items()
    }
    require_file_names(entries, where)
    return entries


def _runs(raw: Raw, where: str) -> list[Run]:
    features = _mapping(raw.pop("features", None), f"{where}.features")
    models = _named(raw.pop("models", None), f"{where}.models")
    for key in raw.keys() - field_types(ExperimentSettings).keys():
        raise InputError(
            f"{where}.{key}: unknown key; "
            f"{suggest(str(key), [*field_types(ExperimentSettings), 'features', 'models'])}"
        )
    if str(raw.get("split")).lower() == "given":
        raw["split"] = {"given": True}
    raw |= {section: _mapping(raw.get(section), f"{where}.{section}") for section in _SECTIONS}
    if isinstance(raw.get("task"), list):
        raise InputError(f"{where}.task: cannot be swept; write an experiment for each task")
    runs = []
    for swept, experiment in _variants(ExperimentSettings, raw, where, ""):
        if any(key.startswith("report.") for key in swept):
            raise InputError(f"{where}.report: cannot be swept; an experiment has one report")
        if "test_on" in swept:  # in results, `test_on` names the one corpus that a row is for
            swept["test_on.corpora"] = swept.pop("test_on")
        if experiment.task == "align" and models:
            raise InputError(
                f"{where}.models: `task: align` takes none; its settings go under `aligner`"
            )
        if experiment.task == "align" and (experiment.train_on or experiment.test_on):
            raise InputError(
                f"{where}: `task: align` takes one corpus; write an experiment for each"
            )
        for name, model in (models or {"": {}}).items():
            for run in _model_runs(name, dict(model), features, experiment, where):
                run.swept |= swept
                runs.append(run)
                if len(runs) > MAX_RUNS:
                    raise InputError(
                        f"{where}: its sweeps make more than {MAX_RUNS} runs; shorten them"
                    )
    refuse_unused(((run, by_config(run)) for run in runs), f"{where}.")
    return runs


def _model_runs(
    name: str, raw: Raw, shared: Raw, experiment: ExperimentSettings, where: str
) -> Iterator[Run]:
    if not name:
        for swept, features in _variants(FeatureSettings, shared, f"{where}.features", "features."):
            yield Run("", "", swept, experiment, features, None)
        return
    own_where = f"{where}.models.{name}"
    own = _mapping(raw.pop("features", None), f"{own_where}.features")
    kinds = raw.pop("kind", name if name in KINDS else "")
    for kind in map(str, (kinds or [""]) if isinstance(kinds, list) else [kinds]):
        traits = kind_named(kind)
        if not traits.estimator:
            mend = "write your own as package.module:Class" if "." in kind else suggest(kind, KINDS)
            raise InputError(
                f"{own_where}.kind: "
                f"{f'{kind!r} is unknown' if kind else 'this key is required'}; {mend}"
            )
        if experiment.task not in traits.tasks:
            able = ", ".join(name for name, each in KINDS.items() if experiment.task in each.tasks)
            raise InputError(f"{own_where}.kind: `{experiment.task}` needs one of {able}")
        cls = traits.settings_class()
        seed = {"seed": experiment.seed} if "seed" in field_types(cls) else {}
        features_where = f"{own_where if own else where}.features"
        for (outer, features), (inner, model) in product(
            _variants(FeatureSettings, traits.features | shared | own, features_where, "features."),
            _outside_variants(kind, raw, experiment.seed, own_where)
            if traits is OUTSIDE
            else _variants(cls, seed | raw, own_where, ""),
        ):
            swept = outer | inner | ({"kind": kind} if isinstance(kinds, list) else {})
            yield Run(name, kind, swept, experiment, features, model)


def _outside_variants(kind: str, raw: Raw, seed: int, where: str) -> Iterator[tuple[Raw, Any]]:
    """As `_variants`, for a user's class. It is not imported, so any list is taken as a sweep."""
    options = {key: _typed(each if isinstance(each, list) else [each]) for key, each in raw.items()}
    for key in (key for key in options if not options[key]):
        raise InputError(f"{where}.{key}: the list is empty; give at least one value")
    seen = set()
    for values in islice(product(*options.values()), MAX_RUNS + 1):
        chosen = dict(zip(options, values, strict=True))
        swept = {key: value for key, value in chosen.items() if isinstance(raw[key], list)}
        keywords = {key: value for key, value in chosen.items() if value is not None}
        if repr(swept) not in seen:
            seen.add(repr(swept))
            yield swept, OutsideSettings(target=kind, keywords=keywords, seed=seed)


def _typed(value: Any) -> Any:
    """Text as the number, truth value or null that it spells."""
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return None if value in _EMPTY else _TRUTH.get(value.lower(), value)


def _variants(cls: Any, raw: Raw, where: str, prefix: str) -> list[tuple[Raw, Any]]:
    """Every validated combination, with the values that tell it from the others."""
    variants: dict[str, tuple[Raw, Any]] = {}
    for paths, values in _expand(cls, raw, where):
        settings = cls.parse(values, where)
        swept = {
            prefix + ".".join(path): in_brief(reduce(getattr, path, settings)) for path in paths
        }
        variants.setdefault(repr(swept), (swept, settings))
    return list(variants.values())


Choice = tuple[list[tuple[str, ...]], Any]  # the swept keys' paths, and the value


def _expand(cls: Any, raw: Raw, where: str) -> list[Choice]:
    types, combinations = field_types(cls), [([], {})]  # type: dict[str, Any], list[Choice]
    for key, value in raw.items():
        if value in _EMPTY and key in types and key != "noise":
            continue
        choices = _choices(types.get(key), "clean" if value in _EMPTY else value, f"{where}.{key}")
        if len(combinations) * len(choices) > MAX_RUNS:
            raise InputError(f"{where}: its sweeps make more than {MAX_RUNS} runs; shorten them")
        combinations = [
            ([*paths, *((key, *path) for path in inner)], values | {key: choice})
            for paths, values in combinations
            for inner, choice in choices
        ]
    return combinations


def _choices(hint: Any, value: Any, where: str) -> list[Choice]:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    collection = next((each for each in members if get_origin(each) in (tuple, dict)), None)
    container = get_origin(collection)
    nested = nested_settings(hint)
    if container is tuple and not (
        isinstance(value, list) and value and all(isinstance(v, list) for v in value)
    ):
        items = value if isinstance(value, list) else [value]
        return [([], [_single(nested, item, where) for item in items])]
    if isinstance(value, list):
        if not value:
            raise InputError(f"{where}: the list is empty; give at least one value")
        options = [
            "clean" if where.endswith(".noise") and each in _EMPTY else each for each in value
        ]
        choices: list[Choice] = []
        for option in options:
            if option in _EMPTY and NoneType in members:
                choices.append(([()], None))
            else:
                choices += [([()], choice) for _, choice in _choices(hint, option, where)]
            if len(choices) > MAX_RUNS:
                break  # the caller refuses this many
        return choices
    if isinstance(value, dict) and nested:
        return _expand(nested, value, where)
    if (
        isinstance(value, dict)
        and container is dict
        and get_origin(get_args(collection)[1]) is tuple
    ):
        return [([], {k: v if isinstance(v, list) else [v] for k, v in value.items()})]
    return [([], value)]


def _single(nested: type | None, item: Any, where: str) -> Any:
    choices = _expand(nested, item, where) if nested and isinstance(item, dict) else [([], item)]
    if len(choices) > 1:
        raise InputError(f"{where}: values inside this list cannot be swept")
    return choices[0][1]
