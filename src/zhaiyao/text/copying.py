"""The fragments that an output has copied from its source (Grusky et al. 2018)."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple


class Fragment(NamedTuple):
    """The span `output[start:end]`, and the offsets at which the source has the same text."""

    start: int
    end: int
    offsets: tuple[int, ...]


@lru_cache(256)
def copied_fragments(output: str, source: str) -> tuple[Fragment, ...]:
    """Return the longest matches of two or more characters, found greedily from the left."""
    fragments, start = [], 0
    while start < len(output) - 1:
        end, offset = start + 1, 0
        while end < len(output) and (offset := source.find(output[start : end + 1], offset)) >= 0:
            end += 1
        if end - start > 1:
            fragments.append(Fragment(start, end, tuple(_offsets(output[start:end], source))))
        start = end
    return tuple(fragments)


def _offsets(part: str, text: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(part, offset + 1)) >= 0:
        yield offset
