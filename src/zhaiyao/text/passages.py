"""Content selection: shortening a long source to a token limit by keeping its best passages."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from zhaiyao.text.textrank import centrality

Tokens: TypeAlias = Sequence[str]

_SENTENCE_ENDS = tuple("。！？；.．!?;|\n")
_MIN_PASSAGE, _MAX_PASSAGE = 8, 96  # tokens
MAX_SELECTOR_ROWS, _MAX_SELECTOR_TOKENS = 2000, 4096  # the most that a selector is learned from
_POSITION_BUCKETS = 8
_SMOOTHING = 10  # a pseudo-count of passages, which shrinks a token's weight toward zero


class PassageSelector(NamedTuple):
    """A linear model of how much more than average a target draws on a passage of its source.

    It is saved with a model as a list, so the order of its fields is fixed.

    Attributes:
        token_weights: the weight of a passage's containing a token.
        position_weights: the weight of its lying in each equal part of the source.
    """

    token_weights: dict[str, float]
    position_weights: list[float]

    @classmethod
    def learn(cls, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> Self:
        """Estimate the weights from the bigrams that each passage shares with its row's target.

        The longest rows are used, since they are the most like those that will need shortening.
        """
        sums, counts = defaultdict[str, float](float), Counter[str]()
        by_position: list[list[float]] = [[0] for _ in range(_POSITION_BUCKETS)]
        for row in sorted(range(len(sources)), key=lambda i: -len(sources[i]))[:MAX_SELECTOR_ROWS]:
            passages = _split_passages(sources[row][:_MAX_SELECTOR_TOKENS])
            target_bigrams = set(pairwise(targets[row]))
            overlaps = [len(target_bigrams.intersection(pairwise(p))) / len(p) for p in passages]
            mean = fmean(overlaps or [0])
            for i, (passage, overlap) in enumerate(zip(passages, overlaps, strict=True)):
                by_position[i * _POSITION_BUCKETS // len(passages)].append(overlap - mean)
                for token in dict.fromkeys(passage):
                    sums[token] += overlap - mean
                    counts[token] += 1
        return cls(
            token_weights={
                token: round(sums[token] / (count + _SMOOTHING), 4)
                for token, count in counts.items()
                if count >= _SMOOTHING
            },
            position_weights=[round(fmean(bucket), 4) for bucket in by_position],
        )

    def score(self, passages: Sequence[Tokens]) -> list[float]:
        """Return a score for each of the passages of one source. Higher is better."""
        return [
            sum(self.token_weights.get(t, 0) for t in dict.fromkeys(passage)) / len(passage) ** 0.5
            + self.position_weights[i * len(self.position_weights) // len(passages)]
            for i, passage in enumerate(passages)
        ]


def select_passages(tokens: Tokens, limit: int, selector: PassageSelector | None) -> Tokens:
    """Return at most `limit` tokens: the first passage and the best others, in source order.

    Passages are ranked by the selector, or without one by TextRank. A repeated one is kept once.
    """
    if len(tokens) <= limit:
        return tokens
    passages = _split_passages(tokens, min(_MAX_PASSAGE, limit))
    scores = np.array(selector.score(passages) if selector else centrality(passages))
    scores[0] = np.inf  # it says what the text is about
    kept: dict[tuple[str, ...], int] = {}  # the index of each passage
    for i in np.argsort(-scores, kind="stable").tolist():
        if len(passages[i]) <= limit and tuple(passages[i]) not in kept:
            kept[tuple(passages[i])] = i
            limit -= len(passages[i])
    return list(chain.from_iterable(passages[i] for i in sorted(kept.values())))


def _split_passages(tokens: Tokens, max_length: int = _MAX_PASSAGE) -> list[Tokens]:
    """Split after sentences and dialogue turns, but not before a digit, as in 2.5."""
    ends = [
        end
        for end, token in enumerate(tokens[:-1], 1)
        if token.endswith(_SENTENCE_ENDS) and not tokens[end][0].isdigit()
    ] + [len(tokens)]
    passages, start = [], 0
    while start < len(tokens):
        next_end = ends[bisect_left(ends, min(start + _MIN_PASSAGE, len(tokens)))]
        passages.append(tokens[start : min(next_end, start + max_length)])
        start += len(passages[-1])
    return passages
