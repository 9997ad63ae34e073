"""Append-only arrays in files, which are read in chunks or memory-mapped."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from zhaiyao.io.atomic import explain_write_errors
from zhaiyao.io.files import MAX_IN_MEMORY
from zhaiyao.io.streams import CHUNK_BYTES, CHUNK_ROWS
from zhaiyao.progress import report_stage

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Ragged:
    """A ragged array: row `i` is `values[starts[i] : starts[i] + lengths[i]]`.

    It is packed if its rows follow one another in `values`, with no gaps or overlaps.
    """

    values: Array  # (values,)
    starts: Array  # (rows,)
    lengths: Array  # (rows,)

    @classmethod
    def from_lengths(cls, values: Array, lengths: ArrayLike) -> Self:
        """Split `values` into consecutive rows of the given lengths."""
        sizes = np.asarray(lengths, np.int64)
        return cls(values, sizes.cumsum() - sizes, sizes)

    @classmethod
    def from_rows(cls, rows: Sequence[Array]) -> Self:
        return cls.from_lengths(np.concatenate(rows), list(map(len, rows)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def __iter__(self) -> Iterator[Array]:
        ends = self.starts + self.lengths
        return map(self.values.__getitem__, map(slice, self.starts.tolist(), ends.tolist()))

    def with_affixes(self, prefix: Sequence[int], suffix: Sequence[int]) -> Self:
        """Return a copy with a prefix and a suffix, such as BOS and EOS, on each packed row."""
        affixes = np.tile(np.array([*prefix, *suffix], np.int64), len(self))
        bounds = np.stack([self.starts, self.starts + self.lengths], axis=1)  # (rows, 2)
        positions = bounds.repeat([len(prefix), len(suffix)], axis=1).ravel()
        values = np.insert(self.values, positions, affixes)
        return self.from_lengths(values, self.lengths + len(prefix) + len(suffix))

    @property
    def row_ids(self) -> Array:
        """The row index of each value, of shape (values,). The rows must be packed."""
        return np.arange(len(self)).repeat(self.lengths)


class DiskArray:
    """A one-dimensional, append-only array in a file. It keeps its store, and so the file, open."""

    def __init__(self, store: "ArrayStore", name: str, dtype: DTypeLike) -> None:
        self._store, self._file, self._dtype = store, store.open(name), np.dtype(dtype)

    def __len__(self) -> int:
        return self._file.seek(0, os.SEEK_END) // self._dtype.itemsize

    def append(self, values: ArrayLike) -> None:
        with explain_write_errors(self._store.folder):
            self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
            self._file.flush()

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        self._file.seek(start * self._dtype.itemsize)
        size = -1 if stop is None else (stop - start) * self._dtype.itemsize
        return np.frombuffer(self._file.read(size), self._dtype)

    def at(self, indices: Iterable[int]) -> list[Any]:
        """Return the values at some indices, as Python numbers."""
        return [self.read(index, index + 1).item() for index in indices]

    def mapped(self) -> Array:
        """Return the whole array, read-only. A large one is memory-mapped, and not loaded."""
        if len(self) * self._dtype.itemsize <= MAX_IN_MEMORY:
            return self.read()
        return np.frombuffer(
            mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), self._dtype
        )


class RaggedDiskArray:
    """An append-only `Ragged` on disk: row `i` is `values[offsets[i] : offsets[i + 1]]`."""

    def __init__(self, values: DiskArray, offsets: DiskArray) -> None:
        self._values, self._offsets = values, offsets
        if not len(offsets):
            offsets.append([0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @property
    def size(self) -> int:
        """The total number of values in all rows."""
        return len(self._values)

    @property
    def lengths(self) -> Array:
        return np.diff(self._offsets.read())

    def append(self, packed: Ragged) -> None:
        self._offsets.append(len(self._values) + packed.lengths.cumsum())
        self._values.append(packed.values)

    def read(self, rows: range) -> Ragged:
        offsets = self._offsets.read(rows.start, rows.stop + 1)
        return Ragged.from_lengths(
            self._values.read(int(offsets[0]), int(offsets[-1])), np.diff(offsets)
        )

    def at(self, rows: Iterable[int]) -> Ragged:
        offsets = (self._offsets.read(row, row + 2).tolist() for row in rows)
        return Ragged.from_rows([self._values.read(start, stop) for start, stop in offsets])

    def mapped(self) -> Ragged:
        offsets = self._offsets.mapped()
        return Ragged(self._values.mapped(), offsets[:-1], np.diff(offsets))

    def chunk_ranges(self, stage: str, max_rows: int = CHUNK_ROWS) -> Iterator[range]:
        """Yield ranges of rows that fit in memory, and report progress under the name `stage`."""
        start, total = 0, len(self)
        while start < total:
            offsets = self._offsets.read(start, start + max_rows + 1)
            count = max(int(np.sum(offsets[1:] - offsets[0] <= CHUNK_BYTES // 2)), 1)
            yield range(start, start + count)
            start += count
            report_stage(stage, start, total)


class ArrayStore:
    """Named disk arrays: the files of a folder, or `temporary` files that end with the process.

    A temporary array stays in memory while it is small.
    """

    def __init__(self, folder: Path | None = None, temporary: bool = True) -> None:
        self.folder, self._temporary = folder or Path(tempfile.gettempdir()), temporary
        self.files: dict[str, IO[bytes]] = {}
        weakref.finalize(self, _close, self.files)

    def rows(self, name: str, dtype: DTypeLike) -> RaggedDiskArray:
        """Open the ragged array of this name, or create it."""
        return RaggedDiskArray(self.array(name, dtype), self.array(f"{name}-edges", np.int64))

    def array(self, name: str, dtype: DTypeLike) -> DiskArray:
        """Open the flat array of this name, or create it."""
        return DiskArray(self, name, dtype)

    def open(self, name: str) -> IO[bytes]:
        """Return the file of this name, which stays open as long as the store exists."""
        if name not in self.files:
            with explain_write_errors(self.folder):
                self.files[name] = (
                    tempfile.SpooledTemporaryFile(MAX_IN_MEMORY, dir=str(self.folder))  # noqa: SIM115
                    if self._temporary
                    else (self.folder / name).open("a+b")
                )
        return self.files[name]


def _close(files: dict[str, IO[bytes]]) -> None:
    for file in files.values():
        with suppress(OSError):  # a full disk has been reported already
            file.close()
