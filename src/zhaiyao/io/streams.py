"""Collections that are too large for memory, and are read again for each pass."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic

from zhaiyao.progress import Item

# The size of a chunk of rows. Larger chunks would spend more time in garbage collection.
CHUNK_ROWS, CHUNK_BYTES = 1024, 2**23


@dataclass(frozen=True)
class Stream(Generic[Item]):
    """A lazy collection that can be iterated many times: each pass calls `generate` again."""

    generate: Callable[[], Iterable[Item]]
    size: int

    def __iter__(self) -> Iterator[Item]:
        return iter(self.generate())

    def __len__(self) -> int:
        return self.size

    def __contains__(self, item: object) -> bool:
        return any(other == item for other in self)


def stream_or_list(
    origin: Collection[Any], generate: Callable[[], Iterable[Item]], size: int
) -> Collection[Item]:
    """Return the `size` items from `generate`: as a `Stream` if `origin` is one, or else a list."""
    return Stream(generate, size) if isinstance(origin, Stream) else list(generate())
