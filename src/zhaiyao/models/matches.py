"""String-match features that tell a pointer-generator where to copy from. They have no weights.

A few thousand rows are too few for an LSTM to learn string matching, so it is given as an input
(the `match_cues` setting). Unlike coverage (See et al. 2017), these features depend only on tokens
and not on attention, so under teacher forcing all target positions are computed in parallel.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from zhaiyao.contract import PAD
from zhaiyao.models.devices import on_host, unique_with_inverse

NUM_REPEAT_TAGS = 16
NUM_CUES = 6


def repeat_tags(sources: Tensor) -> Tensor:
    """Return a tag [B, S] for each source id [B, S], by how often its bigrams recur in its row.

    The counts of the bigram that ends there and of the one that starts there each fall in one of
    four buckets: 1, 2, 3 to 4, or more. What a text keeps repeating is usually what it is about.
    """
    base = sources.max() + 1
    rows = torch.arange(sources.size(0), device=sources.device)[:, None]
    bigrams = (rows * base + _shift_right(sources)) * base + sources
    if on_host(sources):
        _, inverse, counts = torch.unique(bigrams, return_inverse=True, return_counts=True)
    else:
        unique, inverse = unique_with_inverse(bigrams)
        counts = torch.zeros_like(unique).index_add_(0, inverse.flatten(), torch.ones_like(unique))
    counts = counts[inverse] * (sources != PAD)
    bucket: Tensor = (counts > 1).long() + (counts > 2).long() + (counts > 4).long()
    return 4 * bucket + _shift_left(bucket)


class Matches(NamedTuple):
    """How each source position matches the tokens generated so far: boolean, [B, K, S]."""

    last_unigram: Tensor  # its token is the last one generated
    last_bigram: Tensor  # the bigram that ends there is the last one generated
    any_unigram: Tensor  # its token has been generated
    any_bigram: Tensor  # the bigram that ends there has been generated


def no_matches(sources: Tensor) -> Matches:
    """Return the matches [B, 1, S] of sources [B, S] before anything is generated."""
    false = torch.zeros_like(sources, dtype=torch.bool)[:, None]
    return Matches(false, false, false, false)


def copy_cues(sources: Tensor, tokens: Tensor, before: Matches) -> tuple[Tensor, Matches]:
    """Return the cues [B, K, T, NUM_CUES, S] after each token [B, K, T], and the updated matches.

    Three cues say that a position of the sources [B, S] follows the last one, two or three tokens.
    Three say that its token, or the bigram that ends or starts there, was generated already.
    """
    one_step = tokens.size(2) == 1

    def follows(flags: Tensor, initial: Tensor) -> Tensor:
        """Whether the flag was set one step earlier, at the previous source position."""
        initial = initial[:, :, None]
        return _shift_right(initial if one_step else torch.cat([initial, flags[:, :, :-1]], 2))

    def ever(flags: Tensor, initial: Tensor) -> Tensor:
        """Whether the flag was set at this step or at any earlier one."""
        return (flags if one_step else flags.cumsum(2, dtype=torch.int32) > 0) | initial[:, :, None]

    unigram = tokens[..., None] == sources[:, None, None]  # [B, K, T, S]
    bigram = unigram & follows(unigram, before.last_unigram)
    trigram = unigram & follows(bigram, before.last_bigram)
    any_unigram, any_bigram = ever(unigram, before.any_unigram), ever(bigram, before.any_bigram)
    cues = [
        *map(_shift_right, (unigram, bigram, trigram)),
        any_unigram,
        any_bigram,
        _shift_left(any_bigram),
    ]
    after = Matches(*(flags[:, :, -1] for flags in (unigram, bigram, any_unigram, any_bigram)))
    return torch.stack(cues, dim=3), after


def _shift_right(values: Tensor) -> Tensor:
    return pad(values[..., :-1], (1, 0))


def _shift_left(values: Tensor) -> Tensor:
    return pad(values[..., 1:], (0, 1))
