"""Which texts are alike, by the character bigrams or the words that their beginnings share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from zhaiyao.text.units import Unit, choose_unit, split_units

_MAX_CHARACTERS = {"char": 300, "word": 1200}  # of a text that are compared
_MAX_CANDIDATES = 5000  # for `varied`, unless more than half as many are wanted
_DECAY = 0.5


class SimilarityIndex:
    """An inverted index, which ranks texts by the cosine of their IDF-weighted sets of terms."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._unit = choose_unit(texts)
        postings = defaultdict[Hashable, list[int]](list)
        for i, text in enumerate(texts):
            for term in _terms(text, self._unit):
                postings[term].append(i)
        self._postings = {
            term: (np.array(rows), np.log1p(len(texts) / len(rows)) ** 2)
            for term, rows in postings.items()
        }
        squares = np.zeros(len(texts))
        for rows, weight in self._postings.values():
            squares[rows] += weight
        self._norms = np.sqrt(squares).clip(1e-9)

    def ranked(self, text: str) -> Iterator[int]:
        """Yield the index of every text, the most like `text` first."""
        products = np.zeros(len(self._norms))
        for term in _terms(text, self._unit):
            if posting := self._postings.get(term):
                products[posting[0]] += posting[1]
        return map(int, np.argsort(-products / self._norms, kind="stable"))


def varied(texts: Sequence[str], count: int) -> list[int]:
    """Return the indices of up to `count` texts that are typical of all, and unlike each other.

    This is feature decay: each next text has the most weight of common terms, and a term's weight
    halves whenever a chosen text has it. So asking for more keeps the earlier choices.
    """
    if count >= len(texts):
        return list(range(len(texts)))
    size = min(len(texts), max(_MAX_CANDIDATES, 2 * count))
    candidates = [i * len(texts) // size for i in range(size)]
    unit, ids = choose_unit(texts), dict[Hashable, int]()
    rows = [
        np.array([ids.setdefault(term, len(ids)) for term in _terms(texts[i], unit)])
        for i in candidates
    ]
    terms, lengths = np.concatenate(rows), np.array(list(map(len, rows)))
    starts = lengths.cumsum() - lengths
    weights = np.log(np.bincount(terms))  # a term of one text teaches nothing about the others
    divisors = np.maximum(lengths, np.median(lengths))  # which favours neither long nor short
    chosen: list[int] = []
    for _ in range(count):
        scores = np.add.reduceat(weights[terms], starts) / divisors
        scores[chosen] = -1
        chosen.append(int(scores.argmax()))
        weights[rows[chosen[-1]]] *= _DECAY
    return [candidates[i] for i in chosen]


def _terms(text: str, unit: Unit) -> list[Hashable]:
    """Return a text's distinct terms, in order. There is always at least one."""
    units = split_units(text[: _MAX_CHARACTERS[unit]].lower(), unit)
    terms: list[Hashable] = list(dict.fromkeys(pairwise(units) if unit == "char" else units))
    return terms or [text]


def text_key(text: str) -> str:
    """Return what two copies of a text share, whatever their case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.casefold())) or text.strip()
