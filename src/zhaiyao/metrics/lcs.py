"""Longest common subsequences, as ROUGE-L and ROUGE-Lsum count them (Lin 2004)."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from rapidfuzz.distance import LCSseq

Tokens = Sequence[str]


def lcs_hits(hypothesis: Tokens, reference: Tokens) -> int:
    """Return the length of the longest common subsequence."""
    return LCSseq.similarity(hypothesis, reference)


def union_lcs_hits(hypothesis: Sequence[Tokens], reference: Sequence[Tokens]) -> int:
    """Count the reference tokens that lie on an LCS with some sentence of the hypothesis.

    A token counts no more often than the hypothesis has it.
    """
    if len(hypothesis) == len(reference) == 1:
        return lcs_hits(hypothesis[0], reference[0])
    others = set(map(tuple, hypothesis))
    hits: Counter[str] = Counter()
    for sentence, copies in Counter(map(tuple, reference)).items():
        positions: dict[str, int] = {}
        for i, token in enumerate(sentence):
            positions[token] = positions.get(token, 0) | 1 << i
        union = 0
        for other in others:
            if not positions.keys().isdisjoint(other):
                union |= _on_lcs([positions.get(token, 0) for token in other], len(sentence))
        for token, bits in positions.items():
            hits[token] += copies * (bits & union).bit_count()
    return (hits & Counter(chain.from_iterable(hypothesis))).total()


def _on_lcs(matches: list[int], length: int) -> int:
    """Return, as bits, the reference positions on the one LCS that ROUGE-1.5.5 picks.

    `matches` holds, for each hypothesis token, the reference positions with the same token. A
    column of the usual table is one integer, whose clear bits are where the column grows (Hyyrö
    2004). The way back prefers a match, then skipping a reference token; the union depends on it.
    """
    column = remaining = (1 << length) - 1
    stops = []
    for match in matches:
        common = column & match
        column = (column + common) | (column - common)
        stops.append(match | ~column)
    path = 0
    for match, stop in zip(reversed(matches), reversed(stops), strict=True):
        reached = (stop & remaining).bit_length()
        if not reached:
            break
        taken = match & 1 << (reached - 1)
        path |= taken
        remaining = (1 << reached) - 1 - taken
    return path
