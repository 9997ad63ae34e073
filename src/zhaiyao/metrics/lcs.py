"""Longest common subsequences, as ROUGE-L and ROUGE-Lsum count them (Lin 2004)."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from rapidfuzz.distance import LCSseq

Tokens = Sequence[str]


def lcs_hits(hypothesis: Tokens, reference: Tokens) -> int:
    """Return the length of the longest common subsequence."""
    return LCSseq.similarity(hypothesis, reference)


def lcs_tokens(hypothesis: Tokens, reference: Tokens) -> set[str]:
    """Return the distinct tokens of the LCS that the `rouge` package picks."""
    positions: dict[str, int] = {}
    for i, token in enumerate(hypothesis):
        positions[token] = positions.get(token, 0) | 1 << i
    path = _on_lcs([positions.get(token, 0) for token in reference], (1 << len(hypothesis)) - 1)
    return {token for token, bits in positions.items() if bits & path}


def union_lcs_hits(hypothesis: Sequence[Tokens], reference: Sequence[Tokens]) -> int:
    """Count the reference tokens that lie on an LCS with some sentence of the hypothesis.

    A token counts no more often than the hypothesis has it.
    """
    if len(hypothesis) == len(reference) == 1:
        return lcs_hits(hypothesis[0], reference[0])
    # One bit for each reference token, and a clear one between sentences to stop carries.
    positions: dict[str, int] = {}
    tokens, bit = 0, 1
    for sentence in reference:
        for token in sentence:
            positions[token] = positions.get(token, 0) | bit
            tokens, bit = tokens | bit, bit << 1
        bit <<= 1

    union = 0
    for sentence in hypothesis:
        union |= _on_lcs([positions.get(token, 0) for token in sentence], tokens)
    available = Counter(chain.from_iterable(hypothesis))
    return sum(min((bits & union).bit_count(), available[t]) for t, bits in positions.items())


def _on_lcs(matches: list[int], tokens: int) -> int:
    """Return the bits that lie on the LCS that ROUGE-1.5.5 picks, in every reference sentence.

    `matches` holds, for each hypothesis token, the bits of the same token. A column of the usual
    table is one integer, whose clear bits are where the column grows (Hyyrö 2004). The way back
    prefers a match, and then skipping a reference token: the union depends on that order.
    """
    column, stops = tokens, []
    for match in matches:
        common = column & match
        column = ((column + common) | (column - common)) & tokens
        stops.append(match | ~column)

    path, remaining = 0, tokens
    for match, stop in zip(reversed(matches), reversed(stops), strict=True):
        remaining = _fill_down(stop & remaining, tokens)
        taken = match & remaining & ~(remaining >> 1)
        path, remaining = path | taken, remaining ^ taken
    return path


def _fill_down(bits: int, tokens: int) -> int:
    """Set, in each sentence, every bit below its highest."""
    shift, inside = 1, tokens & tokens >> 1
    while inside:
        bits |= bits >> shift & inside
        shift, inside = 2 * shift, inside & inside >> shift
    return bits
