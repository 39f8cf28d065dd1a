"""Serial, GIL-free numba kernels with a compilation cache that concurrent jobs can share.

numba notices edits only in a kernel's own file, so a kernel may call only its neighbours in that
file and `lanes`, whose digest names the cache folder.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from phonotrace.locks import locked


@cache
def _cache_folder() -> Path | None:
    sources = b"".join(
        Path(__file__).with_name(name).read_bytes() for name in ("jit.py", "lanes.py")
    )
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("phonotrace"))
    folder = root / f"{get_host_cpu_name()}-{hashlib.sha256(sources).hexdigest()[:12]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


class _QuickCache(FunctionCache):
    """Loads a kernel without importing the whole compiler, which takes a third of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, or load it from the cache."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    if (folder := _cache_folder()) is None:
        return dispatcher
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    dispatcher._cache = _QuickCache(function)
    settings.CACHE_DIR = usual
    compile_unlocked = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        with locked(folder / f"{function.__module__}.lock"):
            return compile_unlocked(signature)

    dispatcher.compile = compile_alone
    return dispatcher


def remembered(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A slow array, kept beside the kernels. `name` must say all that it depends on."""
    return remembered_arrays(name, lambda: {"values": compute()})["values"]


def remembered_arrays(
    name: str, compute: Callable[[], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Several such arrays. Of the jobs that want them at once, one computes and the rest wait."""
    if (folder := _cache_folder()) is None:
        return compute()
    path = folder / f"{name}.npz"
    if arrays := _stored(path):
        return arrays
    with locked(folder / f"{name}.lock"):
        if arrays := _stored(path):
            return arrays
        computed: dict[str, Any] = compute()
        scratch = path.with_suffix(".partial.npz")
        try:
            np.savez(scratch, **computed)
            scratch.replace(path)
        except OSError:
            scratch.unlink(missing_ok=True)
    return computed


def _stored(path: Path) -> dict[str, np.ndarray]:
    """Nothing if the file is absent or damaged."""
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))
    return {}


def inline(function: Callable[..., Any]) -> Any:
    """A small helper that is compiled into the kernels that call it."""
    options: Any = {"forceinline": True, "error_model": "numpy", "no_cpython_wrapper": True}
    return numba.njit(**options)(function)
