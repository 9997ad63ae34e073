"""A seeded split that keeps equal sources, and rows of one group, on one side."""

import random
from collections.abc import Hashable, Sequence

from zhaiyao.data.pairs import Pair, fingerprints
from zhaiyao.errors import InputError


def hold_out(pairs: Sequence[Pair], count: int, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Return the rows that stay and about `count` others. Neither is empty; both keep order."""
    clusters = _clusters(pairs)
    if len(clusters) < 2:
        raise InputError(
            "The rows cannot be split in two: that takes at least two different sources, "
            "in different groups."
        )
    random.Random(seed).shuffle(clusters)
    held: set[int] = set()
    for cluster in clusters:
        if len(held) + len(cluster) <= min(count, len(pairs) - 1):
            held.update(cluster)
    if not held:
        held.update(sorted(clusters, key=len)[0])
    return (
        [pair for i, pair in enumerate(pairs) if i not in held],
        [pair for i, pair in enumerate(pairs) if i in held],
    )


def hold_out_end(pairs: Sequence[Pair], count: int) -> tuple[list[Pair], list[Pair]]:
    """As `hold_out`, but the last rows are held out, so that a running text stays in one piece."""
    if len(pairs) < 2:
        raise InputError("One line cannot be split in two. Break the text up, or give --valid.")
    end = len(pairs) - max(count, 1)
    return list(pairs[:end]), list(pairs[end:])


def evenly_spaced(size: int, most: int) -> list[int]:
    """Return up to `most` indices, spread evenly over `size` rows."""
    count = min(most, size)
    return [i * size // count for i in range(count)]


def _clusters(pairs: Sequence[Pair]) -> list[list[int]]:
    """Return the sets of rows that a source or a group links, directly or through other rows."""
    leader = list(range(len(pairs)))

    def find(i: int) -> int:
        while leader[i] != i:
            leader[i] = leader[leader[i]]
            i = leader[i]
        return i

    first: dict[Hashable, int] = {}
    for i, (pair, source) in enumerate(zip(pairs, fingerprints(pairs).tolist(), strict=True)):
        for link in (source, pair.group) if pair.group else (source,):
            leader[find(i)] = find(first.setdefault(link, i))
    clusters: dict[int, list[int]] = {}
    for i in range(len(pairs)):
        clusters.setdefault(find(i), []).append(i)
    return list(clusters.values())
