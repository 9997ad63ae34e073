"""A seeded split that keeps equal sources, and the rows of one group, on the same side."""

import random
from array import array

import numpy as np

from zhaiyao.contract import Ids
from zhaiyao.data.pairs import Hashes, Pairs, SeenSources, isin_sorted
from zhaiyao.errors import InputError
from zhaiyao.i18n import _


def hold_out(pairs: Pairs, count: int, seed: int, seen: SeenSources = SeenSources()) -> Ids:  # noqa: B008
    """Return the sorted indices of about `count` rows to hold out: at least one, and never all.

    `seen` is what the model being fine-tuned has seen. Rows that it was trained on are skipped,
    unless there are no others. Rows that it was validated on come first. Of the new rows, at least
    half are left to train on.
    """
    cluster_of, sizes, order = _shuffled_clusters(pairs, seed)
    was_trained_on, was_held_out = (  # for each cluster
        np.bincount(cluster_of, isin_sorted(pairs.fingerprints, np.sort(hashes))) > 0
        for hashes in (seen.trained_on, seen.held_out)
    )
    if was_trained_on.any() and not was_trained_on.all():
        eligible = np.array(order)[~was_trained_on[order]]
        old, new = eligible[was_held_out[eligible]], eligible[~was_held_out[eligible]]
        order = array("q", [*old, *new])
        count = min(count, sizes[old].sum() + (sizes[new].sum() + 1) // 2)
    chosen = []
    remaining = min(count, len(pairs) - 1)
    for cluster in order:
        if not remaining:
            break
        if sizes[cluster] <= remaining:
            chosen.append(cluster)
            remaining -= sizes[cluster]
    # If no cluster is small enough, take the smallest.
    return np.flatnonzero(np.isin(cluster_of, chosen or [order[sizes[order].argmin()]]))


def split_folds(pairs: Pairs, count: int, seed: int) -> list[list[int]]:
    """Return the row indices of up to `count` folds for cross-validation, of about equal size."""
    cluster_of, _sizes, order = _shuffled_clusters(pairs, seed)
    folds: list[list[int]] = [[] for _fold in range(min(count, len(order)))]
    for cluster in order:
        min(folds, key=len).extend(np.flatnonzero(cluster_of == cluster).tolist())
    return list(map(sorted, folds))


def hold_out_end(pairs: Pairs, count: int) -> Ids:
    """Return the indices of the last `count` rows, so that a running text stays in one piece."""
    if len(pairs) < 2:
        raise InputError(_("One line cannot be split in two. Break the text up, or give --valid."))
    return np.arange(len(pairs) - max(count, 1), len(pairs))


def _shuffled_clusters(pairs: Pairs, seed: int) -> tuple[Ids, Ids, "array[int]"]:
    """Return each row's cluster, each cluster's size, and the clusters in a random order."""
    cluster_of, sizes = np.unique(_clusters(pairs), return_inverse=True, return_counts=True)[1:]
    if len(sizes) < 2:
        raise InputError(
            _(
                "The rows cannot be split in two: that takes at least two different sources, "
                "in different groups."
            )
        )
    order = array("q", range(len(sizes)))
    random.Random(seed).shuffle(order)
    return cluster_of, sizes, order


def _clusters(pairs: Pairs) -> Ids:
    """Label each row with the first row that a source or a group links it to, however indirectly.

    These are connected components, found by a union-find over whole arrays.
    """

    def first_equal(hashes: Hashes) -> Ids:
        first, inverse = np.unique(hashes, return_index=True, return_inverse=True)[1:]
        return first[inverse]

    roots, groups = first_equal(pairs.fingerprints), pairs.groups
    grouped = np.flatnonzero(groups)
    edges = np.stack([grouped, first_equal(groups)[grouped]])
    while (roots[edges[0]] != roots[edges[1]]).any():
        np.minimum.at(roots, roots[edges].max(axis=0), roots[edges].min(axis=0))  # union
        while (roots != roots[roots]).any():  # path compression
            roots = roots[roots]
    return roots
