"""(source, targets) pairs of texts, kept in disk arrays so that they need not fit in memory."""

import copy
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from zhaiyao.contract import Ids
from zhaiyao.i18n import N_
from zhaiyao.io.disk_arrays import Array, ArrayStore, Ragged
from zhaiyao.io.streams import CHUNK_ROWS

Hashes: TypeAlias = NDArray[np.uint64]

_SIDE_END, _TARGET_SEPARATOR = b"\xff", b"\xfe"  # bytes that never occur in UTF-8
_ROWS_PER_SEEK = 5  # this many rows can be read in order in the time of one seek


class Pair(NamedTuple):
    """A source and its targets, none of them empty, with the row's number in the user's file."""

    number: int
    source: str
    targets: list[str]


class SeenSources(NamedTuple):
    """Fingerprints of the sources that a model has seen, by which leakage is detected.

    The names of the fields are keys in a model folder.

    Attributes:
        sources: all that it was trained or validated on.
        held_out: those among them that it was only validated on.
    """

    sources: Hashes = np.empty(0, np.uint64)
    held_out: Hashes = np.empty(0, np.uint64)

    @property
    def trained_on(self) -> Hashes:
        return self.sources[~isin_sorted(self.sources, np.sort(self.held_out))]


class Pairs:
    """A list of `Pair`s in an `ArrayStore`: a temporary one, unless one is given."""

    def __init__(self, store: ArrayStore | None = None) -> None:
        store = store or ArrayStore()
        self._texts = store.rows("texts", np.uint8)
        self._numbers = store.array("numbers", np.int64)
        self._fingerprints = store.array("sources", np.uint64)
        self._groups = store.array("groups", np.uint64)
        self._mask: NDArray[np.bool_] | None = None  # the rows that `without` has left

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        result = cls()
        result.add(pairs)
        return result

    def add(self, pairs: Sequence[Pair], groups: Sequence[str] = ()) -> None:
        """Append some pairs, and the name of the group of each if the rows are grouped."""
        rows = [
            _SIDE_END.join((source.encode(), _TARGET_SEPARATOR.join(map(str.encode, targets)), b""))
            for _number, source, targets in pairs
        ]
        data = np.frombuffer(b"".join(rows), np.uint8)
        self._texts.append(Ragged.from_lengths(data, list(map(len, rows))))
        self._numbers.append([pair.number for pair in pairs])
        self._fingerprints.append(_hash("".join(pair.source.casefold().split()) for pair in pairs))
        self._groups.append(np.where(list(map(bool, groups)), _hash(groups), np.uint64(0)))

    def extend(self, other: "Pairs", offset: int) -> None:
        """Append all the pairs in another store, with `offset` added to their numbers."""
        for span in other._texts.chunk_ranges(N_("Reading")):
            self._texts.append(other._texts.read(span))
        self._numbers.append(other._numbers.read() + offset)
        self._fingerprints.append(other._fingerprints.read())
        self._groups.append(other._groups.read())

    def __len__(self) -> int:
        return len(self._texts) if self._mask is None else int(self._mask.sum())

    def __iter__(self) -> Iterator[Pair]:
        return chain.from_iterable(self.chunks())

    @property
    def numbers(self) -> Ids:
        """Each row's number in the user's file."""
        return self._masked(self._numbers.read())

    @property
    def fingerprints(self) -> Hashes:
        """A hash of each source, which letter case and spacing do not change."""
        return self._masked(self._fingerprints.read())

    @property
    def groups(self) -> Hashes:
        """A hash of each row's group, or 0 for a blank one. Empty if the rows are not grouped."""
        return self._groups.read()

    @property
    def size(self) -> int:
        """The total size of the texts in bytes."""
        return int(self._masked(self._texts.lengths).sum()) - 2 * len(_SIDE_END) * len(self)

    @property
    def digest(self) -> str:
        """A hash of the stored texts in order, including any that `without` has left out."""
        digest = hashlib.sha256()
        for span in self._texts.chunk_ranges(N_("Checking")):
            digest.update(self._texts.read(span).values.data)
        return digest.hexdigest()

    def chunks(self, stage: str = "Reading", max_rows: int = CHUNK_ROWS) -> Iterator[list[Pair]]:
        """Yield the pairs in chunks that fit in memory, and report the progress of a `stage`."""
        for span in self._texts.chunk_ranges(stage, max_rows):
            numbers = self._numbers.read(span.start, span.stop).tolist()
            pairs: Iterable[Pair] = _parse(numbers, self._texts.read(span).values)
            if self._mask is not None:
                pairs = compress(pairs, self._mask[span.start : span.stop].tolist())
            if chunk := list(pairs):
                yield chunk

    def at(self, indices: list[int]) -> list[Pair]:
        rows = indices if self._mask is None else np.flatnonzero(self._mask)[indices].tolist()
        return list(_parse(self._numbers.at(rows), self._texts.at(rows).values))

    def sample(self, limit: int) -> list[Pair]:
        """Return up to `limit` pairs, spread evenly."""
        indices = evenly_spaced(len(self), limit)
        if len(self) > _ROWS_PER_SEEK * limit:
            return self.at(indices)
        chosen = set(indices)
        return [pair for i, pair in enumerate(self) if i in chosen]

    def without(self, indices: list[int]) -> Self:
        """Return a view of all the pairs but those at some indices."""
        others = copy.copy(self)
        others._mask = np.ones(len(self), bool)
        others._mask[indices] = False
        return others

    def count_among(self, seen: Hashes) -> int:
        """Count the pairs whose source is among some fingerprints."""
        seen = np.sort(seen)
        spans = self._texts.chunk_ranges(N_("Checking")) if len(seen) else ()
        chunks = (self._fingerprints.read(span.start, span.stop) for span in spans)
        return sum(int(isin_sorted(chunk, seen).sum()) for chunk in chunks)

    def _masked(self, values: Array) -> Array:
        return values if self._mask is None else values[self._mask]


def isin_sorted(hashes: Hashes, sorted_hashes: Hashes) -> NDArray[np.bool_]:
    """`np.isin` by binary search. NumPy's own would take seconds over millions of hashes."""
    if not len(sorted_hashes):
        return np.zeros(len(hashes), bool)
    return np.asarray(sorted_hashes.take(sorted_hashes.searchsorted(hashes), mode="clip") == hashes)


def evenly_spaced(size: int, limit: int) -> list[int]:
    """Return up to `limit` indices, spread evenly over `size` rows."""
    count = min(limit, size)
    return [i * size // count for i in range(count)]


def _parse(numbers: list[int], texts: Array) -> Iterator[Pair]:
    """Undo the joining of texts in `Pairs.add`."""
    sides = texts.tobytes().split(_SIDE_END)
    targets = [
        list(map(bytes.decode, side.split(_TARGET_SEPARATOR))) if side else []
        for side in sides[1::2]
    ]
    return map(Pair, numbers, map(bytes.decode, sides[::2]), targets)


def _hash(texts: Iterable[str]) -> Hashes:
    """Return a 64-bit hash of each text, which is the same in every process."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
