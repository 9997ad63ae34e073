"""Longest common subsequences, as ROUGE-L and ROUGE-Lsum count them (Lin 2004)."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from rapidfuzz.distance import LCSseq

from zhaiyao.metrics.corpus import Numbers, Side, in_common

Bits: TypeAlias = Any
"""An integer, or an array of them: of 64 bits where that is enough, and else Python's own."""


def lcs_hits(hypotheses: Side, references: Side) -> Numbers:
    """Return the length of each pair's longest common subsequence."""
    return np.fromiter(map(LCSseq.similarity, hypotheses.texts(), references.texts()), np.int64)


def lcs_tokens(hypothesis: Sequence[str], reference: Sequence[str]) -> set[str]:
    """Return the distinct tokens of the LCS that the `rouge` package picks."""
    positions: dict[str, int] = {}
    for i, token in enumerate(hypothesis):
        positions[token] = positions.get(token, 0) | 1 << i
    path = _on_lcs([positions.get(token, 0) for token in reference], (1 << len(hypothesis)) - 1)
    return {token for token, bits in positions.items() if bits & path}


def union_lcs_hits(hypotheses: Side, references: Side, longest: Numbers) -> Numbers:
    """Count each reference's tokens that lie on an LCS with some sentence of its hypothesis.

    A token counts no more often than the hypothesis has it. `longest` is from `lcs_hits`, which
    is the answer for two single sentences.
    """
    # One bit for each reference token, and a clear one between sentences to stop carries.
    first = references.starts[references.pair]
    later = references.sentence - references.sentence[first]
    places = np.arange(len(first)) - first + later
    several, wide = np.zeros((2, len(longest)), bool)
    several[references.pair[later > 0]] = wide[references.pair[places >= 63]] = True
    breaks = np.diff(hypotheses.sentence).astype(bool) & (np.diff(hypotheses.pair) == 0)
    several[hypotheses.pair[1:][breaks]] = True

    hits = longest * ~several
    for chosen, kind in (several & ~wide, np.uint64), (several & wide, object):
        if (chosen := chosen & (longest > 0)).any():
            ours, theirs = chosen[hypotheses.pair], chosen[references.pair]
            bits = np.ones(1, kind) << places[theirs].astype(kind)
            given = hypotheses.keys[ours], hypotheses.sentence[ours], references.keys[theirs]
            on_path = _on_any_lcs(*given, bits, references.kinds)
            hits += references.by_pair(*in_common(given[0], given[2][on_path]))
    return hits


def _on_any_lcs(ours: Numbers, sentence: Numbers, theirs: Numbers, bits: Bits, kinds: int) -> Any:
    """Flag the reference tokens, each with its key and its bit, that lie on some sentence's LCS."""
    keys, which = np.unique_inverse(theirs)
    positions, tokens = np.zeros(len(keys), bits.dtype), np.zeros(keys[-1] // kinds + 1, bits.dtype)
    np.bitwise_or.at(positions, which, bits)
    np.bitwise_or.at(tokens, theirs // kinds, bits)
    places = keys.searchsorted(ours).clip(max=len(keys) - 1)
    matches, union = positions[places] * (keys[places] == ours), np.zeros_like(tokens)

    _, starts, lengths = np.unique(sentence, return_index=True, return_counts=True)
    for size in np.unique(sizes := np.frexp(lengths)[1]):  # sentences of like length
        start, length = starts[sizes == size], lengths[sizes == size]
        # They end together: padding in front cannot change the way back.
        steps, pair = np.arange(-length.max(), 0)[:, None] + length, ours[start] // kinds
        padded = matches[start + steps.clip(min=0)] * (steps >= 0)
        np.bitwise_or.at(union, pair, _on_lcs(padded, tokens[pair]))
    return (union[theirs // kinds] & bits) != 0


def _on_lcs(matches: Sequence[Bits], tokens: Bits) -> Bits:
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

    # For each power of two, the bits that have that many more of their sentence above them.
    insides = [tokens & tokens >> 1]
    while np.any(insides[-1]):
        insides.append(insides[-1] & insides[-1] >> 2 ** (len(insides) - 1))
    path, remaining = 0, tokens
    for match, stop in zip(matches[::-1], stops[::-1], strict=True):
        remaining = stop & remaining
        for power, inside in enumerate(insides[:-1]):  # set each bit below a sentence's highest
            remaining |= remaining >> 2**power & inside
        taken = match & remaining & ~(remaining >> 1)
        path, remaining = path | taken, remaining ^ taken
    return path
