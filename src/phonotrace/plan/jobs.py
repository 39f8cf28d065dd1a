"""Jobs, and the cache folders that their keys name."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.plan.code import fingerprint

CACHE, RESULTS, LOGS = Path("cache"), Path("results"), Path("logs")
ORDERS = CACHE / "orders"
KEY = "[0-9a-f]{20}"  # the pattern of a job's key
PROVENANCE, MARKER = "provenance.json", "done"
CONFIG_FILES = "PHONOTRACE_CONFIG"  # the variable in which `phonotrace run` names them
STAGES = (
    "ingest",
    "align",
    "cut",
    "split",
    "features",
    "memory",
    "train",
    "echo",
    "score",
    "evaluate",
    "report",
)
# Runs hold a shared lock on this, so that `clean` can tell that one is under way.
RUNNING = CACHE / OUTPUT_TAG / "running"


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def order_file(stage: str, key: str) -> Path:
    """Where the plan leaves a job's instructions."""
    return ORDERS / f"{stage}-{key}.json"


@dataclass(frozen=True)
class Cost:
    """A rough estimate, for the scheduler."""

    seconds: float = 1.0  # on one core
    megabytes: float = 0.0  # beyond the interpreter and its libraries

    @property
    def threads(self) -> int:
        return min(math.ceil(self.seconds / 0.5), 8) if self.seconds > 0.5 else 1


@dataclass(eq=False)
class Job:
    stage: str
    params: dict[str, Any]
    inputs: dict[str, list["Job"]] = field(default_factory=dict)
    # Below phonotrace.stages; unset, it is the stage's name.
    module: str = ""
    # Modules that it imports by name, which reading its source would not find.
    plugins: tuple[str, ...] = ()
    # What it needs to know that cannot change its result, such as where the corpus is now.
    context: dict[str, Any] = field(default_factory=dict)
    cost: Cost = Cost()

    @property
    def modules(self) -> tuple[str, ...]:
        return (f"phonotrace.stages.{self.module or self.stage}", *self.plugins)

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """All that the key covers."""
        return {
            "stage": self.stage,
            "modules": self.modules,
            "params": self.params,
            "inputs": {name: [job.name for job in jobs] for name, jobs in self.inputs.items()},
            "versions": fingerprint(*self.modules),
        }

    @cached_property
    def key(self) -> str:
        return digest_of(self.recipe)

    @property
    def name(self) -> str:
        return f"{self.stage}/{self.key}"

    @property
    def folder(self) -> Path:
        return CACHE / self.stage / self.key

    @property
    def marker(self) -> Path:
        """The file that Snakemake tracks. It may delete this, but never the job's result."""
        if self.stage == "publish":
            return RESULTS / self.params["experiment"] / OUTPUT_TAG / self.key
        return self.folder / MARKER

    @property
    def log(self) -> Path:
        """The log that the job's rule declares."""
        if self.stage == "publish":
            return LOGS / self.stage / self.params["experiment"] / f"{self.key}.log"
        return LOGS / self.stage / f"{self.key}.log"

    def upstream(self) -> Iterator["Job"]:
        return (job for jobs in self.inputs.values() for job in jobs)

    def with_upstream(self) -> list["Job"]:
        """All that this job needs, in an order that can be run, and then itself."""
        found: dict[str, Job] = {}

        def add(job: Job) -> None:
            if job.key not in found:
                for each in job.upstream():
                    add(each)
                found[job.key] = job

        add(self)
        return list(found.values())


def as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))


def published(results: Path) -> list[Path]:
    """The cache folders of the jobs whose files are in results/NAME, the evaluation's first."""
    try:
        names = json.loads((results / OUTPUT_TAG / "jobs.json").read_bytes())
    except (OSError, ValueError):
        return []
    # Not `resolve`, because results/ may be a link to another disk.
    cache = Path(os.path.normpath(results.absolute() / ".." / ".." / CACHE))
    return [cache / name for name in names["copies"] + names["links"]]


def ancestry(folders: Iterable[Path], found: dict[str, Any] | None = None) -> dict[str, Any]:
    """The provenance of these jobs and of all that they came from, earliest first, by name."""
    found = {} if found is None else found
    for folder in folders:
        name = f"{folder.parent.name}/{folder.name}"
        if name not in found and (record := recorded(folder)):
            ancestry(
                (folder.parents[1] / each for names in record["inputs"].values() for each in names),
                found,
            )
            found[name] = record
    return found


def provenance(folder: Path) -> dict[str, Any]:
    record: dict[str, Any] = json.loads((folder / PROVENANCE).read_bytes())
    return record


def recorded(folder: Path) -> dict[str, Any] | None:
    """The provenance, if it is that of the job which `folder` is named for."""
    try:
        record = provenance(folder)
        is_own = (record["stage"], record["key"]) == (folder.parent.name, folder.name)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if is_own and {"files", "inputs"} <= record.keys() else None


def is_order(path: Path) -> bool:
    """Whether this file holds the instructions of a job, under a job's name."""
    if path.is_symlink() or not re.fullmatch(rf"[a-z]+-{KEY}\.json", path.name):
        return False
    try:
        return {"stage", "modules", "versions", "context"} <= json.loads(path.read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False
