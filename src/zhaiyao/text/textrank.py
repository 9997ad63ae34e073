"""TextRank (Mihalcea and Tarau 2004): a passage matters if it resembles others that matter."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_DAMPING, _ITERATIONS = 0.85, 20


def centrality(passages: Sequence[Iterable[Hashable]]) -> NDArray[np.float64]:
    """Return the PageRank [passages] of passages, each given as its terms.

    An edge's weight is the cosine similarity of two passages' IDF-weighted sets of terms. The
    similarity matrix is never formed, so time and memory are linear in the length of the text.
    """
    ids: dict[Hashable, int] = {}
    term_sets = [{ids.setdefault(term, len(ids)) for term in passage} for passage in passages]
    size, counts = len(term_sets), np.array(list(map(len, term_sets)))
    # A sparse matrix [passages, terms] in coordinate form, with rows of unit length.
    rows = np.repeat(np.arange(size), counts)
    terms = np.array([term for passage in term_sets for term in passage], np.int64)
    weights = np.log1p(size / np.bincount(terms))[terms]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]

    def propagate(values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Multiply `values` [passages] by the similarity matrix, without its diagonal."""
        by_term = np.bincount(terms, weights * values[rows])
        return np.bincount(rows, weights * by_term[terms], size) - values * (counts > 0)

    ranks = np.ones(size)
    degrees = propagate(ranks)
    degrees[degrees < 1e-9] = np.inf
    for _ in range(_ITERATIONS):
        ranks = 1 - _DAMPING + _DAMPING * propagate(ranks / degrees)
    return ranks
