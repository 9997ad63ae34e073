"""A seeded split that keeps equal sources, and rows of one group, on one side."""

import random
from array import array

import numpy as np

from zhaiyao.contract import Ids
from zhaiyao.data.pairs import Hashes, Pairs, is_among
from zhaiyao.errors import InputError

_NONE: Hashes = np.empty(0, np.uint64)


def hold_out(
    pairs: Pairs, count: int, seed: int, learnt: Hashes = _NONE, held_before: Hashes = _NONE
) -> Ids:
    """Return the places, in order, of about `count` rows: at least one, and never all.

    Rows that an earlier model has `learnt` are passed over, unless there are no others. Those that
    it validated on are `held_before`, and come first. Of the new ones, half are left to learn from.
    """
    _, cluster_of, sizes = np.unique(_leaders(pairs), return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(
            "The rows cannot be split in two: that takes at least two different sources, "
            "in different groups."
        )
    order = array("q", range(len(sizes)))
    random.Random(seed).shuffle(order)
    spoilt, preferred = (
        np.bincount(cluster_of, is_among(pairs.fingerprints, np.sort(each))) > 0
        for each in (learnt, held_before)
    )
    if spoilt.any() and not spoilt.all():
        shuffled = np.array(order)
        first, new = (shuffled[(~spoilt & kind)[shuffled]] for kind in (preferred, ~preferred))
        order = array("q", [*first, *new])
        count = min(count, sizes[first].sum() + (sizes[new].sum() + 1) // 2)
    held, room = list[int](), min(count, len(pairs) - 1)
    for cluster in order:
        if not room:
            break
        if sizes[cluster] <= room:
            held.append(cluster)
            room -= sizes[cluster]
    return np.flatnonzero(np.isin(cluster_of, held or [order[sizes[order].argmin()]]))


def hold_out_end(pairs: Pairs, count: int) -> Ids:
    """As `hold_out`, but the last rows are held out, so that a running text stays in one piece."""
    if len(pairs) < 2:
        raise InputError("One line cannot be split in two. Break the text up, or give --valid.")
    return np.arange(len(pairs) - max(count, 1), len(pairs))


def _leaders(pairs: Pairs) -> Ids:
    """Return for each row the first that a source or a group links it to, however indirectly."""

    def firsts(hashes: Hashes) -> Ids:
        _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        return first[which]

    leaders, groups = firsts(pairs.fingerprints), pairs.groups
    grouped = np.flatnonzero(groups)
    links = np.stack([grouped, firsts(groups)[grouped]])
    while np.not_equal(*(ends := leaders[links])).any():
        np.minimum.at(leaders, ends.max(0), ends.min(0))
        while (leaders != (above := leaders[leaders])).any():
            leaders = above
    return leaders
