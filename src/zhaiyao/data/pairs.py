"""Sources with their targets, of which there may be more than fit in memory."""

import copy
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from zhaiyao.contract import Ids
from zhaiyao.io.disk_arrays import Array, ArrayStore, Ragged
from zhaiyao.io.streams import PART_ROWS

Hashes: TypeAlias = NDArray[np.uint64]

_END, _BETWEEN = b"\xff", b"\xfe"  # never in UTF-8. One ends each side, and one parts targets
_READ_FOR_A_SEEK = 5  # rows can be read in order in the time that it takes to seek one


class Pair(NamedTuple):
    """A source and its targets, none of them empty, with the row's number in the user's file."""

    number: int
    source: str
    targets: list[str]


class SeenSources(NamedTuple):
    """Fingerprints of the sources that a model has seen, by which leakage is detected.

    Attributes:
        sources: all that it was trained or validated on.
        held_out: those among them that it was only validated on.
    """

    sources: Hashes = np.empty(0, np.uint64)
    held_out: Hashes = np.empty(0, np.uint64)

    @property
    def trained_on(self) -> Hashes:
        return self.sources[~is_among(self.sources, np.sort(self.held_out))]


class Pairs:
    """The pairs that lie in a store."""

    def __init__(self, store: ArrayStore | None = None) -> None:
        store = store or ArrayStore()
        self._texts = store.rows("texts", np.uint8)
        self._numbers = store.array("numbers", np.int64)
        self._sources = store.array("sources", np.uint64)
        self._groups = store.array("groups", np.uint64)
        self._kept: NDArray[np.bool_] | None = None

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        (made := cls()).add(pairs)
        return made

    def add(self, pairs: Sequence[Pair], groups: Sequence[str] = ()) -> None:
        """Add some pairs, each with its group if there are groups."""
        rows = [
            _END.join((source.encode(), _BETWEEN.join(map(str.encode, targets)), b""))
            for _, source, targets in pairs
        ]
        whole = np.frombuffer(b"".join(rows), np.uint8)
        self._texts.append(Ragged.packed(whole, list(map(len, rows))))
        self._numbers.append([pair.number for pair in pairs])
        self._sources.append(_hashes("".join(pair.source.casefold().split()) for pair in pairs))
        self._groups.append(_hashes(groups) * np.array(list(map(bool, groups)), bool))

    def __len__(self) -> int:
        return len(self._texts) if self._kept is None else int(self._kept.sum())

    def __iter__(self) -> Iterator[Pair]:
        return chain.from_iterable(self.parts())

    @property
    def numbers(self) -> Ids:
        return self._own(self._numbers.read())

    @property
    def fingerprints(self) -> Hashes:
        """A hash of each source, which letter case and spacing do not change."""
        return self._own(self._sources.read())

    @property
    def groups(self) -> Hashes:
        """A hash of each group, which is 0 for a blank one, if there are groups."""
        return self._groups.read()

    @property
    def size(self) -> int:
        """The bytes of all the texts."""
        return int(self._own(self._texts.lengths).sum()) - 2 * len(_END) * len(self)

    @property
    def digest(self) -> str:
        """Stands for the texts on its shelves, and their order."""
        digest = hashlib.sha256()
        for span in self._texts.spans("Checking"):
            digest.update(self._texts.read(span).values.data)
        return digest.hexdigest()

    def parts(self, stage: str = "Reading", most: int = PART_ROWS) -> Iterator[list[Pair]]:
        """Yield runs of pairs that fit in memory."""
        for span in self._texts.spans(stage, most):
            numbers = self._numbers.read(span.start, span.stop).tolist()
            pairs: Iterable[Pair] = _pairs(numbers, self._texts.read(span).values)
            if self._kept is not None:
                pairs = compress(pairs, self._kept[span.start : span.stop].tolist())
            if part := list(pairs):
                yield part

    def at(self, places: list[int]) -> list[Pair]:
        rows = places if self._kept is None else np.flatnonzero(self._kept)[places].tolist()
        return list(_pairs(self._numbers.at(rows), self._texts.at(rows).values))

    def sample(self, most: int) -> list[Pair]:
        """Return up to `most` pairs, spread evenly."""
        places = evenly_spaced(len(self), most)
        if len(self) > _READ_FOR_A_SEEK * most:
            return self.at(places)
        wanted = set(places)
        return [pair for i, pair in enumerate(self) if i in wanted]

    def without(self, places: list[int]) -> Self:
        """Return the others, which share this one's shelves."""
        others = copy.copy(self)
        others._kept = np.ones(len(self), bool)
        others._kept[places] = False
        return others

    def count_among(self, seen: Hashes) -> int:
        """Count the pairs whose source is among some fingerprints."""
        ordered, spans = np.sort(seen), self._texts.spans("Checking") if len(seen) else ()
        parts = (self._sources.read(span.start, span.stop) for span in spans)
        return sum(int(is_among(part, ordered).sum()) for part in parts)

    def _own(self, values: Array) -> Array:
        return values if self._kept is None else values[self._kept]


def is_among(hashes: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    """As `np.isin` for sorted hashes, of which that would take seconds over millions."""
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    return np.asarray(ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes)


def evenly_spaced(size: int, most: int) -> list[int]:
    """Return up to `most` indices, spread evenly over `size` rows."""
    count = min(most, size)
    return [i * size // count for i in range(count)]


def _pairs(numbers: list[int], texts: Array) -> Iterator[Pair]:
    sides = texts.tobytes().split(_END)
    targets = [
        list(map(bytes.decode, side.split(_BETWEEN))) if side else [] for side in sides[1::2]
    ]
    return map(Pair, numbers, map(bytes.decode, sides[::2]), targets)


def _hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
