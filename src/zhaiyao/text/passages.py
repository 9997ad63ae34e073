"""Fitting a long source into a limit by keeping the passages that matter."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from zhaiyao.text.textrank import centrality

Tokens: TypeAlias = Sequence[str]

_ENDS = tuple("。！？；.．!?;|\n")
_SHORTEST, _LONGEST = 8, 96  # tokens in a passage
LEARNT_ROWS, _LEARNT_TOKENS = 2000, 4096  # at most
_PLACES = 8
_DOUBT = 10  # passages' worth of belief that a token is like any other


class Selector(NamedTuple):
    """How much more than usual a target draws on a passage: by its tokens, and by its place."""

    tokens: dict[str, float]
    places: list[float]

    @classmethod
    def learn(cls, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> Self:
        """Learn from the longest rows, which are the most like those that will need it."""
        sums, counts = defaultdict[str, float](float), Counter[str]()
        by_place: list[list[float]] = [[0] for _ in range(_PLACES)]
        for row in sorted(range(len(sources)), key=lambda i: -len(sources[i]))[:LEARNT_ROWS]:
            passages = passages_of(sources[row][:_LEARNT_TOKENS])
            wanted = set(pairwise(targets[row]))
            shares = [len(wanted.intersection(pairwise(p))) / len(p) for p in passages]
            mean = fmean(shares or [0])
            for i, (passage, share) in enumerate(zip(passages, shares, strict=True)):
                by_place[i * _PLACES // len(passages)].append(share - mean)
                for token in dict.fromkeys(passage):
                    sums[token] += share - mean
                    counts[token] += 1
        common = (token for token, count in counts.items() if count >= _DOUBT)
        tokens = {token: round(sums[token] / (counts[token] + _DOUBT), 4) for token in common}
        return cls(tokens, [round(fmean(shares), 4) for shares in by_place])

    def worth(self, passages: Sequence[Tokens]) -> list[float]:
        return [
            sum(self.tokens.get(token, 0) for token in dict.fromkeys(passage)) / len(passage) ** 0.5
            + self.places[i * len(self.places) // len(passages)]
            for i, passage in enumerate(passages)
        ]


def select(tokens: Tokens, most: int, selector: Selector | None) -> Tokens:
    """Return the first passage and the best others that fit, in order. TextRank can judge them."""
    if len(tokens) <= most:
        return tokens
    passages = passages_of(tokens, min(_LONGEST, most))
    worth = np.array(selector.worth(passages) if selector else centrality(passages))
    worth[0] = np.inf  # it says what the text is about
    kept: dict[tuple[str, ...], int] = {}
    for i in np.argsort(-worth, kind="stable").tolist():
        if len(passages[i]) <= most and tuple(passages[i]) not in kept:
            kept[tuple(passages[i])], most = i, most - len(passages[i])
    return list(chain.from_iterable(passages[i] for i in sorted(kept.values())))


def passages_of(tokens: Tokens, longest: int = _LONGEST) -> list[Tokens]:
    """Cut tokens after sentences and turns. A point before a digit ends nothing."""
    size, passages, start = len(tokens), [], 0
    ends = [end for end, token in enumerate(tokens, 1) if token.endswith(_ENDS) and end < size]
    ends = [*(end for end in ends if not tokens[end][0].isdigit()), size]
    while start < size:
        end = min(ends[bisect_left(ends, min(start + _SHORTEST, size))], start + longest)
        passages.append(tokens[start:end])
        start = end
    return passages
