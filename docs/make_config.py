"""Writes config.md from the settings classes: `python docs/make_config.py`."""

from dataclasses import MISSING, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from phonotrace.alignment.settings import AlignerSettings, DecoderSettings
from phonotrace.corpora.settings import CorpusSettings, SplitSettings, TrainSettings
from phonotrace.models.htm.settings import Level
from phonotrace.models.kinds import KINDS
from phonotrace.plan import schema
from phonotrace.settings import field_types

INTRODUCTION = """# Config reference

<!-- Written by make_config.py. -->

```yaml
experiments:
  letters:
    corpus: {format: manifest, path: letters.csv}
    features: {normalize: speaker}
    split: {by: speaker, folds: 6}
    models:
      episodic: {kind: minerva2, power: [29, 61]}
      baseline: {kind: hmm, states: 6, features: {kind: plp}}
```

- Your file replaces the default experiments. Without `--configfile`, a `config.yaml` in the
  working directory is used.
- A list where one value is expected is a sweep, and several make their product, up to 5,000 runs.
  To sweep a key that itself takes a list, give a list of lists. In a sweep, `null` leaves a key
  unset.
- A key that no run would use, such as `decoder` outside `task: continuous`, is refused.
- Experiments and models name files. They may be in any script, but must differ in more than case.
- A model's `features` override the experiment's. A model named for a kind needs no `kind`.
- `kind: package.module:Class` runs [your own model](extending.md), whose keys are its keywords.
- Paths are relative to the working directory. `bundled:NAME` is a file of the shipped `data/`.
- Values are read as text first, so `yes`, `no` and `010` stay labels.
- The top-level key `user` holds settings for [your own rules](extending.md#your-own-rules).
- Top-level keys that begin with `_` are ignored, which gives YAML anchors a home. Anchors may
  stand for up to 100,000 values, and may not refer to themselves. Plain `snakemake --configfile`
  reads the file first, and can hang on such mappings; `phonotrace check` and `run` refuse them.
"""
SECTIONS = {
    "Top level, beside `experiments` and `seed`": schema.RunSettings,
    "An experiment, beside `features` and `models`": schema.ExperimentSettings,
    "`corpus`, and each of `train_on` and `test_on`": CorpusSettings,
    "`split`": SplitSettings,
    "`split.train`": TrainSettings,
    "`features`": schema.FeatureSettings,
    "`aligner`": AlignerSettings,
    "`decoder`": DecoderSettings,
    "`report`": schema.ReportSettings,
    **{f"`kind: {name}`": kind.settings_class() for name, kind in KINDS.items()},
    "Each of an HTM's `levels`": Level,
}


def choices(hint):
    return (
        list(get_args(hint))
        if get_origin(hint) is Literal
        else [each for part in get_args(hint) for each in choices(part)]
    )


def shown(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, Level):
        return f"{{nodes: {value.nodes}, span: {value.span}}}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def page():
    lines = [INTRODUCTION]
    for title, settings in SECTIONS.items():
        lines += [f"## {title}", ""]
        if kind := KINDS.get(title.strip("`").removeprefix("kind: ")):
            defaults = "".join(
                f" `features.{key}` defaults to `{value}`." for key, value in kind.features.items()
            )
            lines += [f"Tasks: {', '.join(f'`{task}`' for task in kind.tasks)}.{defaults}", ""]
        lines += ["| key | default | meaning |", "| --- | --- | --- |"]
        for each in fields(settings):
            default = each.default if each.default_factory is MISSING else each.default_factory()
            options = choices(field_types(settings)[each.name])
            listed = f" From {', '.join(f'`{option}`' for option in options)}." * (len(options) > 1)
            cell = "" if default in (MISSING, None, ()) else f"`{shown(default)}`"
            lines.append(f"| `{each.name}` | {cell} | {each.metadata['description']}{listed} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("config.md").write_text(page(), "utf-8")
