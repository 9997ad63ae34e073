"""Many texts' tokens in flat arrays, so that they are all counted at once."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.int64]
Sentences: TypeAlias = Sequence[Sequence[str]]


class Side(NamedTuple):
    """One text of each pair. The arrays but `lengths` have an entry for each token."""

    keys: Numbers  # equal for equal tokens of one pair, and in the order of the pairs
    pair: Numbers
    sentence: Numbers  # counted through all the texts
    lengths: Numbers
    kinds: int  # keys to a pair

    @property
    def starts(self) -> Numbers:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def texts(self) -> Iterator[Sequence[int]]:
        keys = array("q", self.keys.tobytes())
        return (keys[start:end] for start, end in pairwise([*self.starts.tolist(), len(keys)]))

    def ngrams(self, n: int) -> Numbers:
        """Return a key for each unigram or bigram, of which a pair has `kinds ** n`."""
        if n == 1:
            return self.keys
        bigrams = self.keys[:-1] * self.kinds + self.keys[1:] % self.kinds
        return np.extract(self.pair[:-1] == self.pair[1:], bigrams)

    def by_pair(self, keys: Numbers, counts: Numbers, n: int = 1) -> Numbers:
        """Add up some counts of n-grams for each pair."""
        return np.bincount(keys // self.kinds**n, counts, len(self.lengths)).astype(np.int64)


def sides_of(*sides: Sequence[Sentences]) -> list[Side]:
    """Number the tokens of some lists of texts, which are equally many."""
    numbers = defaultdict[str, int](count().__next__)
    tokens = (chain.from_iterable(chain.from_iterable(texts)) for texts in sides)
    ids = [np.fromiter(map(numbers.__getitem__, each), np.int64) for each in tokens]

    def side(texts: Sequence[Sentences], ids: Numbers) -> Side:
        sizes = np.fromiter(map(len, chain.from_iterable(texts)), np.int64)
        sentence, kinds = np.arange(len(sizes)).repeat(sizes), len(numbers) + 1
        pair = np.arange(len(texts)).repeat(list(map(len, texts)))[sentence]
        return Side(pair * kinds + ids, pair, sentence, np.bincount(pair, None, len(texts)), kinds)

    return list(map(side, sides, ids))


def in_common(ours: Numbers, theirs: Numbers) -> tuple[Numbers, Numbers]:
    """Return the keys that both have, and how often the one with fewer has each."""
    (a, a_counts), (b, b_counts) = np.unique_counts(ours), np.unique_counts(theirs)
    keys, in_a, in_b = np.intersect1d(a, b, assume_unique=True, return_indices=True)
    return keys, np.minimum(a_counts[in_a], b_counts[in_b])
