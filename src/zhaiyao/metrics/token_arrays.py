"""The tokens of many (hypothesis, reference) pairs in flat arrays, to count them all at once."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Sentences: TypeAlias = Sequence[Sequence[str]]
"""One text: the tokens of each of its sentences."""


class TokenArrays(NamedTuple):
    """The hypotheses of all pairs, or their references, concatenated.

    Attributes:
        keys: [tokens], `pair * vocab_size + token id`. So keys are equal only for equal tokens of
            the same pair, and sort by pair.
        pair: [tokens], the index of each token's pair.
        sentence: [tokens], the index of each token's sentence, counted through all the texts.
        lengths: [pairs], the number of tokens in each text.
        vocab_size: the number of possible keys for one pair.
    """

    keys: Ints
    pair: Ints
    sentence: Ints
    lengths: Ints
    vocab_size: int

    @property
    def starts(self) -> Ints:
        """The index of each text's first token [pairs]."""
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def ngrams(self, n: int) -> Ints:
        """Return a key for each unigram or bigram. A pair has `vocab_size ** n` possible keys."""
        if n == 1:
            return self.keys
        bigrams = self.keys[:-1] * self.vocab_size + self.keys[1:] % self.vocab_size
        return np.extract(self.pair[:-1] == self.pair[1:], bigrams)

    def count_matches(self, hypothesis_keys: Ints, reference_keys: Ints, n: int = 1) -> Ints:
        """Return each pair's number of matching n-grams [pairs], given their keys.

        Counts are clipped: an n-gram matches as often as the side with fewer of it has it.
        """
        a, b = np.unique_counts(hypothesis_keys), np.unique_counts(reference_keys)
        keys, i, j = np.intersect1d(a.values, b.values, assume_unique=True, return_indices=True)
        clipped = np.minimum(a.counts[i], b.counts[j])
        return np.bincount(keys // self.vocab_size**n, clipped, len(self.lengths)).astype(np.int64)


def to_arrays(*sides: Sequence[Sentences]) -> list[TokenArrays]:
    """Encode equally long lists of texts, such as hypotheses and references, with shared ids."""
    vocabulary = defaultdict[str, int](count().__next__)
    side_tokens = (chain.from_iterable(chain.from_iterable(texts)) for texts in sides)
    side_ids = [np.fromiter(map(vocabulary.__getitem__, side), np.int64) for side in side_tokens]
    vocab_size = len(vocabulary) + 1

    def flatten(texts: Sequence[Sentences], ids: Ints) -> TokenArrays:
        sentence_lengths = np.fromiter(map(len, chain.from_iterable(texts)), np.int64)
        sentence = np.arange(len(sentence_lengths)).repeat(sentence_lengths)
        pair = np.arange(len(texts)).repeat(list(map(len, texts)))[sentence]
        return TokenArrays(
            keys=pair * vocab_size + ids,
            pair=pair,
            sentence=sentence,
            lengths=np.bincount(pair, minlength=len(texts)),
            vocab_size=vocab_size,
        )

    return list(map(flatten, sides, side_ids))
