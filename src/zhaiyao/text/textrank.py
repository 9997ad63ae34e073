"""TextRank (Mihalcea and Tarau 2004): a passage matters if it resembles others that matter."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_DAMPING, _ROUNDS = 0.85, 20


def centrality(passages: Sequence[Iterable[Hashable]]) -> NDArray[np.float64]:
    """Return the PageRank of each passage, whose links are the cosines of their sets of terms.

    The matrix of cosines is never formed, so time and memory grow in line with the text.
    """
    ids: dict[Hashable, int] = {}
    held = [{ids.setdefault(term, len(ids)) for term in passage} for passage in passages]
    size, counts = len(held), np.array(list(map(len, held)))
    rows = np.repeat(np.arange(size), counts)
    terms = np.array([term for passage in held for term in passage], np.int64)
    weights = np.log1p(size / np.bincount(terms))[terms]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]

    def linked(values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Sum the other passages' values, each times its cosine."""
        by_term = np.bincount(terms, weights * values[rows])
        return np.bincount(rows, weights * by_term[terms], size) - values * (counts > 0)

    ranks = np.ones(size)
    totals = linked(ranks)
    totals[totals < 1e-9] = np.inf
    for _ in range(_ROUNDS):
        ranks = 1 - _DAMPING + _DAMPING * linked(ranks / totals)
    return ranks
