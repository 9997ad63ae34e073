"""Rows of numbers in files, which are written a part at a time, and read in parts or mapped."""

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

from zhaiyao.io.atomic import writing
from zhaiyao.io.files import SMALL
from zhaiyao.io.streams import PART_BYTES, PART_ROWS
from zhaiyao.progress import report_stage

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Ragged:
    """Rows of any length, as stretches of one array."""

    values: Array
    starts: Array
    lengths: Array

    @classmethod
    def packed(cls, values: Array, lengths: ArrayLike) -> Self:
        """Take rows that follow one another."""
        sizes = np.asarray(lengths, np.int64)
        return cls(values, sizes.cumsum() - sizes, sizes)

    @classmethod
    def of(cls, rows: Sequence[Array]) -> Self:
        return cls.packed(np.concatenate(rows), list(map(len, rows)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def __iter__(self) -> Iterator[Array]:
        ends = self.starts + self.lengths
        return map(self.values.__getitem__, map(slice, self.starts.tolist(), ends.tolist()))

    def wrapped(self, before: Sequence[int], after: Sequence[int]) -> Self:
        """Return packed rows with some values before and after each."""
        marks = np.tile(np.array([*before, *after], np.int64), len(self))
        places = np.stack([self.starts, self.starts + self.lengths], axis=1)
        values = np.insert(self.values, places.repeat([len(before), len(after)], 1).ravel(), marks)
        return self.packed(values, self.lengths + len(before) + len(after))

    @property
    def owners(self) -> Array:
        """The row of each value, if the rows are packed."""
        return np.arange(len(self)).repeat(self.lengths)


class DiskArray:
    """An array in a file, which grows at its end."""

    def __init__(self, store: "ArrayStore", name: str, dtype: DTypeLike) -> None:
        self._store, self._file, self._dtype = store, store.open(name), np.dtype(dtype)

    def __len__(self) -> int:
        return self._file.seek(0, os.SEEK_END) // self._dtype.itemsize

    def append(self, values: ArrayLike) -> None:
        with writing(self._store.folder):
            self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
            self._file.flush()

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        self._file.seek(start * self._dtype.itemsize)
        size = -1 if stop is None else (stop - start) * self._dtype.itemsize
        return np.frombuffer(self._file.read(size), self._dtype)

    def at(self, places: Iterable[int]) -> list[Any]:
        return [self.read(place, place + 1).item() for place in places]

    def mapped(self) -> Array:
        """Return the whole, which takes memory only where it is used, and only if there is some."""
        if len(self) * self._dtype.itemsize <= SMALL:
            return self.read()
        whole = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(whole, self._dtype)


class RaggedDiskArray:
    """As `DiskArray`, for rows of any length."""

    def __init__(self, values: DiskArray, edges: DiskArray) -> None:
        self._values, self._edges = values, edges
        if not len(edges):
            edges.append([0])

    def __len__(self) -> int:
        return len(self._edges) - 1

    @property
    def size(self) -> int:
        """How many values its rows have."""
        return len(self._values)

    @property
    def lengths(self) -> Array:
        return np.diff(self._edges.read())

    def append(self, packed: Ragged) -> None:
        self._edges.append(len(self._values) + packed.lengths.cumsum())
        self._values.append(packed.values)

    def read(self, rows: range) -> Ragged:
        edges = self._edges.read(rows.start, rows.stop + 1)
        return Ragged.packed(self._values.read(int(edges[0]), int(edges[-1])), np.diff(edges))

    def at(self, rows: Iterable[int]) -> Ragged:
        edges = (self._edges.read(row, row + 2).tolist() for row in rows)
        return Ragged.of([self._values.read(start, stop) for start, stop in edges])

    def mapped(self) -> Ragged:
        edges = self._edges.mapped()
        return Ragged(self._values.mapped(), edges[:-1], np.diff(edges))

    def spans(self, stage: str, most: int = PART_ROWS) -> Iterator[range]:
        """Yield runs of rows that fit in memory, and tell how far the stage has come."""
        start, total = 0, len(self)
        while start < total:
            edges = self._edges.read(start, start + most + 1)
            count = max(int(np.sum(edges[1:] - edges[0] <= PART_BYTES // 2)), 1)
            yield range(start, start + count)
            report_stage(stage, start := start + count, total)


class ArrayStore:
    """Shelves by name: the files of a folder, or `temporary` ones, which end with the process.

    A temporary shelf stays in memory while it is small.
    """

    def __init__(self, folder: Path | None = None, temporary: bool = True) -> None:
        self.folder, self._temporary = folder or Path(tempfile.gettempdir()), temporary
        self.files: dict[str, IO[bytes]] = {}
        weakref.finalize(self, _close, self.files)

    def array(self, name: str, dtype: DTypeLike) -> DiskArray:
        return DiskArray(self, name, dtype)

    def rows(self, name: str, dtype: DTypeLike) -> RaggedDiskArray:
        return RaggedDiskArray(self.array(name, dtype), self.array(f"{name}-edges", np.int64))

    def open(self, name: str) -> IO[bytes]:
        if name not in self.files:
            with writing(self.folder):
                self.files[name] = (
                    tempfile.SpooledTemporaryFile(SMALL, dir=str(self.folder))  # noqa: SIM115
                    if self._temporary
                    else (self.folder / name).open("a+b")
                )
        return self.files[name]


def _close(files: dict[str, IO[bytes]]) -> None:
    for file in files.values():
        with suppress(OSError):  # a full disk has been reported already
            file.close()
