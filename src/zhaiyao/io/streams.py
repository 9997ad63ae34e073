"""Collections that are too large for memory, and are read again for each pass."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic

from zhaiyao.progress import Item

PART_ROWS, PART_BYTES = 1024, 2**23  # are worked on at once. More would keep the collector busy


@dataclass(frozen=True)
class Stream(Generic[Item]):
    """Items that are not held in memory: each pass over them makes them anew."""

    make: Callable[[], Iterable[Item]]
    size: int

    def __iter__(self) -> Iterator[Item]:
        return iter(self.make())

    def __len__(self) -> int:
        return self.size

    def __contains__(self, item: object) -> bool:
        return any(each == item for each in self)


def like(items: Collection[Any], make: Callable[[], Iterable[Item]], size: int) -> Collection[Item]:
    """Return what is made from some items: a stream if they are one, and else a list."""
    return Stream(make, size) if isinstance(items, Stream) else list(make())
