"""Serial, GIL-free numba kernels with a compilation cache that concurrent jobs can share.

numba notices edits only in a kernel's own file, so a kernel may call only its neighbours in that
file and `lanes`, whose digest names the cache folder.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.extending import overload
from platformdirs import user_cache_path

from phonotrace.locks import locked

_OPTIONS: Any = {"nogil": True, "error_model": "numpy"}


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


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, or load it from the cache."""
    folder = _cache_folder()
    config: Any = numba.config
    usual_folder = config.CACHE_DIR
    # numba fixes a function's cache folder as it decorates it.
    config.CACHE_DIR = str(folder or "")
    dispatcher = numba.njit(cache=bool(folder), **_OPTIONS)(function)
    config.CACHE_DIR = usual_folder

    @wraps(function)
    def call(*arguments: Any) -> Any:
        signature = tuple(map(numba.typeof, arguments))
        if folder and signature not in dispatcher.signatures:
            # Two jobs that add different signatures at once would corrupt numba's index.
            with locked(folder / f"{function.__module__}.lock"):
                dispatcher.compile(signature)
        return dispatcher(*arguments)

    # This lets one kernel call another.
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_: function)
    return call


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
