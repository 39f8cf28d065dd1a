"""Arrays on disk, as zarr stores that xarray opens. The only importer of either."""

import json
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import LocalStore

from phonotrace.errors import InputError

FORMAT_VERSION = 2
_CHUNK_BYTES, _CHUNKS_A_SHARD = 1 << 21, 16
# Without consolidated metadata it is xarray that warns, at every opening.
warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")


class _SingleWriterStore(LocalStore):
    """zarr guards against a second writer with hard links, which exFAT does not have."""

    async def set_if_not_exists(self, key: str, value: Any) -> None:
        if not await self.exists(key):
            await self.set(key, value)


class Writer:
    """A new store, complete when the `with` block ends. It must have only this one writer."""

    def __init__(self, path: Path, kind: str, **attributes: Any) -> None:
        attributes |= {"phonotrace_format": FORMAT_VERSION, "phonotrace_kind": kind}
        self._group = zarr.create_group(_SingleWriterStore(path), attributes=attributes)
        self._growing: dict[str, _Growing] = {}

    def put(self, name: str, dimensions: Sequence[str], values: Any, **attributes: Any) -> None:
        values = np.asarray(values)
        if values.dtype.kind in "UO":
            values = values.astype(np.dtypes.StringDType())
        array = self._create(name, dimensions, values.shape, values.dtype, attributes)
        if values.size:
            array[...] = values

    def append(self, name: str, dimensions: Sequence[str], rows: np.ndarray, total: int) -> None:
        """Add the next rows of an array that will have `total` of them."""
        if name not in self._growing:
            array = self._create(name, dimensions, (total, *rows.shape[1:]), rows.dtype, {})
            self._growing[name] = _Growing(array)
        self._growing[name].add(rows)

    def _create(
        self,
        name: str,
        dimensions: Sequence[str],
        shape: tuple[int, ...],
        dtype: Any,
        attributes: Any,
    ) -> Any:
        rest = tuple(max(size, 1) for size in shape[1:])
        chunks = max(math.ceil(math.prod(shape) * dtype.itemsize / _CHUNK_BYTES), 1)
        rows = max(math.ceil(shape[0] / chunks), 1)
        return self._group.create_array(
            name,
            shape=shape,
            dtype=dtype,
            chunks=(rows, *rest),
            shards=(rows * min(chunks, _CHUNKS_A_SHARD), *rest) if chunks > 1 else None,
            compressors=[Crc32cCodec()],
            dimension_names=list(dimensions),
            attributes=attributes,
            config={"write_empty_chunks": True},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        if kind is None:
            if unfinished := [name for name, each in self._growing.items() if not each.full]:
                raise RuntimeError(f"{unfinished} did not get the rows that were promised")
            zarr.consolidate_metadata(self._group.store)


class _Growing:
    """Holds rows back until they fill a shard, so that each shard is written once."""

    def __init__(self, array: Any) -> None:
        self._array, self._written, self._held = array, 0, 0
        self._shard = np.empty(array.shards or array.chunks, array.dtype)

    @property
    def full(self) -> bool:
        return bool(self._written == self._array.shape[0])

    def add(self, rows: np.ndarray) -> None:
        while len(rows):
            taken = rows[: len(self._shard) - self._held]
            self._shard[self._held : self._held + len(taken)] = taken
            self._held, rows = self._held + len(taken), rows[len(taken) :]
            if self._held in (len(self._shard), self._array.shape[0] - self._written):
                self._array[self._written : self._written + self._held] = self._shard[: self._held]
                self._written, self._held = self._written + self._held, 0


class Reader:
    """An existing store. A missing or damaged chunk is an error, never a fill value."""

    def __init__(self, path: Path | str, kind: str | None = None) -> None:
        self.path = Path(path)
        try:
            self.attributes = json.loads((self.path / "zarr.json").read_bytes())["attributes"]
            version, found = (
                self.attributes["phonotrace_format"],
                self.attributes["phonotrace_kind"],
            )
        except (OSError, ValueError, KeyError):
            raise InputError(
                f"{path}: not a phonotrace store; give a folder ending in .zarr"
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: written in format {version}; upgrade phonotrace to read it")
        if kind not in (None, found):
            raise InputError(f"{path}: this holds {found}, not a {kind}")
        self._group = zarr.open_group(self.path, mode="r")
        self._arrays: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._group

    def __getitem__(self, name: str) -> np.ndarray:
        values = self._read(name, slice(None))
        return np.array(values.tolist(), str) if values.dtype.kind == "T" else values

    def rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Some rows of an array, reading only the chunks that hold them."""
        array = self._array(name)
        values = np.empty((len(rows), *array.shape[1:]), array.dtype)
        size, order = array.chunks[0], np.argsort(rows, kind="stable")
        chunk_of = rows[order] // size
        for some in np.split(order, np.flatnonzero(np.diff(chunk_of)) + 1) if len(rows) else ():
            first = rows[some[0]] // size * size
            values[some] = self._read(name, slice(first, first + size))[rows[some] - first]
        return values

    def foreign_files(self) -> list[Path]:
        """Whatever lies in the store's folder that is not one of its arrays' own files."""
        metadata = json.loads((self.path / "zarr.json").read_bytes())
        arrays = (metadata.get("consolidated_metadata") or {}).get("metadata", {})
        own = rf"zarr\.json|({'|'.join(map(re.escape, arrays))})(/zarr\.json|/c(/\d+)*)?"
        return [
            path
            for path in sorted(self.path.rglob("*"))
            if path.is_symlink() or not re.fullmatch(own, path.relative_to(self.path).as_posix())
        ]

    def _array(self, name: str) -> Any:
        if name not in self._arrays:
            array: Any = self._group[name]
            expected = (
                math.ceil(array.shape[0] / (array.shards or array.chunks)[0]) if array.size else 0
            )
            chunks = (self.path / name / "c").rglob("*")
            if sum(path.is_file() and path.stat().st_size > 0 for path in chunks) < expected:
                raise self._damage(name)
            self._arrays[name] = array
        return self._arrays[name]

    def _read(self, name: str, span: slice) -> np.ndarray:
        array = self._array(name)
        try:
            return np.asarray(array[span])
        except (ValueError, OSError):
            raise self._damage(name) from None

    def _damage(self, name: str) -> InputError:
        return InputError(
            f"{self.path}: '{name}' is damaged or incomplete; copy it again, or delete it and rerun"
        )


def open_dataset(path: Path | str) -> Any:
    """The store as an `xarray.Dataset`, after checking that no chunk is missing."""
    import xarray

    reader = Reader(path)
    dataset = xarray.open_zarr(path)
    for name in dataset.variables:
        reader._array(str(name))
    return dataset
