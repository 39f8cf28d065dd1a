"""Jobs, and the cache folders that their keys name."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.errors import InputError
from phonotrace.plan.code import fingerprint

CACHE, RESULTS = Path("cache"), Path("results")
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
    return CACHE / "orders" / f"{stage}-{key}.json"


def log_file(stage: str, key: str) -> Path:
    return Path("logs") / stage / f"{key}.log"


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
        return self.folder / MARKER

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
    """The evaluation and report jobs whose files are in results/NAME."""
    try:
        names = json.loads((results / OUTPUT_TAG / "jobs.json").read_bytes())
    except (OSError, ValueError):
        raise InputError(
            f"{results}: these are not an experiment's results; give results/NAME after a run"
        ) from None
    folders = [results.absolute().parents[1] / CACHE / name for name in names["copies"]]
    if not is_whole(folders[0]):
        raise InputError(f"{results}: its cache is gone; run the experiment again")
    return [*folders, *(folders[0].parents[1] / name for name in names["links"])]


def ancestry(folders: Iterable[Path], found: dict[str, Any] | None = None) -> dict[str, Any]:
    """The provenance of these jobs and of all that they came from, earliest first, by name."""
    found = {} if found is None else found
    for folder in folders:
        if (name := f"{folder.parent.name}/{folder.name}") not in found and (
            folder / PROVENANCE
        ).exists():
            record = provenance(folder)
            ancestry(
                (folder.parents[1] / each for names in record["inputs"].values() for each in names),
                found,
            )
            found[name] = record
    return found


def provenance(folder: Path) -> dict[str, Any]:
    record: dict[str, Any] = json.loads((folder / PROVENANCE).read_bytes())
    return record


def is_whole(folder: Path) -> bool:
    """Whether a job finished here, and every file that it wrote still has its size."""
    try:
        sizes = provenance(folder)["files"].items()
        return all(os.path.getsize(f"{folder}/{name}") == size for name, size in sizes)  # noqa: PTH202
    except (OSError, ValueError, KeyError):
        return False


def evict(folder: Path) -> None:
    """Remove a cache folder, so that at no moment does a part of it look whole."""
    doomed = folder.with_name(f".{folder.name}.{os.urandom(4).hex()}")
    try:
        folder.rename(doomed)
    except FileNotFoundError:
        return
    shutil.rmtree(doomed, ignore_errors=True)
