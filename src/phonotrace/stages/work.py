"""What a running job is given."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from phonotrace import parallel
from phonotrace.errors import InputError
from phonotrace.plan.code import fingerprint

Item = TypeVar("Item")
Result = TypeVar("Result")
_PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Work:
    """Two of these are equal if they are the same job, so loaded data can be cached by it."""

    name: str
    output: Path
    params: dict[str, Any] = field(compare=False)
    inputs: dict[str, list[Path]] = field(compare=False)
    context: dict[str, Any] = field(compare=False)
    modules: tuple[str, ...] = field(compare=False)
    versions: dict[str, str] = field(compare=False)
    threads: int = field(compare=False)
    log: Path = field(compare=False)

    def input(self, role: str) -> Path:
        return self.inputs[role][0]

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        with self.log.open("a", encoding="utf-8") as file:
            print(message, file=file)

    def write_json(self, name: str, value: Any) -> None:
        (self.output / name).write_text(json.dumps(value))

    def write_notes(self, notes: list[str], earlier: Path | None = None) -> None:
        """Say the notes, and keep them for the summary, after those of an `earlier` job."""
        for note in notes:
            self.say(f"note: {note}")
        self.write_json(
            "notes.json", (read_json(earlier / "notes.json") if earlier else []) + notes
        )

    def own_share(self, items: Sequence[Item]) -> Sequence[Item]:
        """This job's run of the items, where several jobs share them."""
        part, parts = self.params["part"]
        return items[len(items) * part // parts : len(items) * (part + 1) // parts]

    def require_planned_code(self, who: str, mend: str) -> None:
        found = fingerprint(*self.modules)
        if different := [key for key in self.versions if found.get(key) != self.versions[key]]:
            raise InputError(f"{who} differs from the plan in {', '.join(different)}; {mend}")

    def spread(
        self, task: Callable[["Work", Item], Result], items: Sequence[Item], *, local: bool = False
    ) -> Iterator[Result]:
        """`task(work, item)` for each item, in order, with progress if it takes long.

        On a cluster only `work` and the item travel, so tasks read what they need themselves.
        """
        scheduler = None if local else self.context.get("scheduler")
        if scheduler:
            results = parallel.on_cluster(partial(_on_worker, task, self), items, scheduler)
            yield from self._with_progress(results, len(items))
            return
        progress = _Progress(self, len(items))
        yield from parallel.on_threads(
            lambda item: progress.count(task(self, item)), items, self.threads
        )

    def _with_progress(self, results: Iterator[Result], total: int) -> Iterator[Result]:
        return map(_Progress(self, total).count, results)


class _Progress:
    def __init__(self, work: Work, total: int) -> None:
        self._work, self._total, self._done = work, total, 0
        self._started = self._said = time.monotonic()

    def count(self, result: Result) -> Result:
        self._done += 1
        now = time.monotonic()
        if now - self._said > _PROGRESS_SECONDS and self._done < self._total:
            self._said, left = now, (now - self._started) * (self._total / self._done - 1)
            self._work.say(
                f"{self._work.name}: {self._done} of {self._total} done, about {left:.0f} s left"
            )
        return result


def _on_worker(task: Callable[[Work, Item], Result], work: Work, item: Item) -> Result:
    work.require_planned_code("a Dask worker", "start the workers from this same installation")
    return task(work, item)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
