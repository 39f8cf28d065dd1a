"""Spreading a job's tasks over Dask's threads or a `dask.distributed` cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, wraps
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from phonotrace.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
# Results are handed on after this many tasks a thread, which bounds their memory.
_WAVE = 24
_CONNECT_SECONDS = 15


def on_threads(
    task: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """The results, in order."""
    if threads == 1 or len(items) < 2:
        yield from map(task, items)
        return
    from dask.threaded import get

    for first in range(0, len(items), _WAVE * threads):
        wave = items[first : first + _WAVE * threads]
        # Dask starts from the last key, and neighbouring tasks share what they load.
        graph = {("task", -index): (partial(task, item),) for index, item in enumerate(wave)}
        yield from get(graph, list(graph), num_workers=threads)


def on_cluster(
    task: Callable[[Item], Result], items: Sequence[Item], scheduler: str
) -> Iterator[Result]:
    """The results, in order. `scheduler` is an address or a scheduler file."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "`scheduler` needs dask.distributed: install phonotrace[cluster]"
        ) from None
    named_by_file = ":" not in scheduler or Path(scheduler).is_file()
    if named_by_file and not Path(scheduler).is_file():
        raise InputError(f"scheduler: there is no file {scheduler}; give one, or tcp://HOST:PORT")
    try:
        where = {"scheduler_file" if named_by_file else "address": scheduler}
        client = Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise InputError(
            f"scheduler: nothing answers at {scheduler}; start it, or remove the key"
        ) from None
    with client:
        futures = [
            client.submit(task, item, pure=False, priority=-index)
            for index, item in enumerate(items)
        ]
        futures.reverse()
        while futures:
            yield futures.pop().result()


def shared(load: Callable[..., Result]) -> Callable[..., Result]:
    """Keep the last two things that `load` read, for all the tasks in this process."""
    cached, lock = lru_cache(maxsize=2)(load), Lock()

    @wraps(load)
    def load_once(*key: Any) -> Result:
        with lock:
            return cached(*key)

    return load_once
