"""Longest common subsequences (LCS), as ROUGE-L and ROUGE-Lsum count them (Lin 2004)."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

from zhaiyao.metrics.token_arrays import Ints, TokenArrays

Bits: TypeAlias = Any
"""A bit mask or an array of them: uint64 where 64 bits are enough, and else Python integers."""


def lcs_lengths(hypotheses: TokenArrays, references: TokenArrays) -> Ints:
    """Return the length of each pair's LCS [pairs]."""

    def texts(side: TokenArrays) -> Iterator[Sequence[int]]:
        keys = array("q", side.keys.tobytes())
        return (keys[start:end] for start, end in pairwise([*side.starts.tolist(), len(keys)]))

    return np.fromiter(map(LCSseq.similarity, texts(hypotheses), texts(references)), np.int64)


def lcs_tokens(hypothesis: Sequence[str], reference: Sequence[str]) -> set[str]:
    """Return the distinct tokens of the LCS that the `rouge` package on PyPI picks."""
    masks: dict[str, int] = {}
    for i, token in enumerate(hypothesis):
        masks[token] = masks.get(token, 0) | 1 << i
    path = _lcs_mask([masks.get(token, 0) for token in reference], (1 << len(hypothesis)) - 1)
    return {token for token, mask in masks.items() if mask & path}


def union_lcs_hits(hypotheses: TokenArrays, references: TokenArrays, lcs: Ints) -> Ints:
    """Return the size of each pair's union LCS [pairs], which ROUGE-Lsum is computed from.

    It counts the reference's tokens that lie on an LCS with some sentence of the hypothesis, each
    no more often than the hypothesis has it. `lcs` is from `lcs_lengths`, which is already the
    answer for two single sentences.
    """
    # One bit for each reference token, and a clear one between sentences to stop carries.
    text_start = references.starts[references.pair]
    sentence_in_text = references.sentence - references.sentence[text_start]
    bit_index = np.arange(len(text_start)) - text_start + sentence_in_text
    multi_sentence, wide = np.zeros((2, len(lcs)), bool)
    multi_sentence[references.pair[sentence_in_text > 0]] = True
    breaks = np.diff(hypotheses.sentence).astype(bool) & (np.diff(hypotheses.pair) == 0)
    multi_sentence[hypotheses.pair[1:][breaks]] = True
    wide[references.pair[bit_index >= 63]] = True

    hits = np.where(multi_sentence, 0, lcs)
    pending = multi_sentence & (lcs > 0)
    for pairs, dtype in (pending & ~wide, np.uint64), (pending & wide, object):
        if pairs.any():
            in_hypotheses, in_references = pairs[hypotheses.pair], pairs[references.pair]
            hyp_keys, ref_keys = hypotheses.keys[in_hypotheses], references.keys[in_references]
            on_lcs = _on_any_lcs(
                hyp_keys,
                hypotheses.sentence[in_hypotheses],
                ref_keys,
                ref_bits=np.ones(1, dtype) << bit_index[in_references].astype(dtype),
                vocab_size=references.vocab_size,
            )
            hits += references.count_matches(hyp_keys, ref_keys[on_lcs])
    return hits


def _on_any_lcs(
    hyp_keys: Ints, hyp_sentence: Ints, ref_keys: Ints, ref_bits: Bits, vocab_size: int
) -> NDArray[np.bool_]:
    """Flag the reference tokens that lie on the LCS with some sentence of their hypothesis.

    Each hypothesis token comes with its key and its sentence's index, and each reference token
    with its key and its bit. The result is [reference tokens].
    """
    keys, key_index = np.unique_inverse(ref_keys)
    key_masks = np.zeros(len(keys), ref_bits.dtype)  # where in its reference each key occurs
    pair_masks = np.zeros(keys[-1] // vocab_size + 1, ref_bits.dtype)  # all of a reference's bits
    np.bitwise_or.at(key_masks, key_index, ref_bits)
    np.bitwise_or.at(pair_masks, ref_keys // vocab_size, ref_bits)
    nearest = keys.searchsorted(hyp_keys).clip(max=len(keys) - 1)
    matches = np.where(keys[nearest] == hyp_keys, key_masks[nearest], 0)

    union = np.zeros_like(pair_masks)
    _, starts, lengths = np.unique(hyp_sentence, return_index=True, return_counts=True)
    buckets = np.frexp(lengths)[1]  # a batch has sentences within a factor of two in length
    for bucket in np.unique(buckets):
        start, length = starts[buckets == bucket], lengths[buckets == bucket]
        # [steps, sentences], padded on the left, where padding cannot change the backtrace.
        steps = np.arange(-length.max(), 0)[:, None] + length
        padded: Bits = np.where(steps >= 0, matches[start + steps.clip(min=0)], 0)
        pair = hyp_keys[start] // vocab_size
        np.bitwise_or.at(union, pair, _lcs_mask(padded, pair_masks[pair]))
    return np.asarray((union[ref_keys // vocab_size] & ref_bits) != 0)


def _lcs_mask(matches: Sequence[Bits], token_bits: Bits) -> Bits:
    """Return the bits of the tokens on the LCS that ROUGE-1.5.5 picks, in every reference sentence.

    This is the bit-parallel LCS (Hyyrö 2004): a column of the dynamic programming table is one
    integer, whose clear bits are where the column grows. The backtrace prefers a match, and then
    skipping a reference token. The union LCS depends on that order.

    Args:
        matches: for each hypothesis token, the bits of the reference tokens that equal it.
        token_bits: the bits of all the reference's tokens.
    """
    column, stops = token_bits, []
    for match in matches:
        common = column & match
        column = ((column + common) | (column - common)) & token_bits
        stops.append(match | ~column)

    # For each power of two, the bits that have that many more of their sentence above them.
    interiors = [token_bits & token_bits >> 1]
    while np.any(interiors[-1]):
        interiors.append(interiors[-1] & interiors[-1] >> 2 ** (len(interiors) - 1))
    path, remaining = 0, token_bits
    for match, stop in zip(matches[::-1], stops[::-1], strict=True):
        remaining = stop & remaining
        for power, interior in enumerate(interiors[:-1]):  # set each bit below a sentence's highest
            remaining |= remaining >> 2**power & interior
        taken = match & remaining & ~(remaining >> 1)
        path, remaining = path | taken, remaining ^ taken
    return path
