"""What the tokens alone say about where to copy from, before any weight is learnt.

A few thousand rows are too few for an LSTM to discover string matching, so the model is told.
Unlike classic coverage, none of this depends on attention, so all target positions run at once.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from zhaiyao.contract import PAD
from zhaiyao.models.devices import distinct, on_host

REPEAT_TAGS = 16
CUES = 6


def repeat_tags(sources: Tensor) -> Tensor:
    """Tag each position [B, S] by how often its row has the bigrams that end and start there.

    What a text keeps repeating is usually what it is about.
    """
    base = sources.max() + 1
    rows = torch.arange(sources.size(0), device=sources.device)[:, None]
    bigrams = (rows * base + _previous(sources)) * base + sources
    if on_host(sources):
        _, index, counts = torch.unique(bigrams, return_inverse=True, return_counts=True)
    else:
        kinds, index = distinct(bigrams)
        counts = torch.zeros_like(kinds).index_add_(0, index.flatten(), torch.ones_like(kinds))
    counts = counts[index] * (sources != PAD)
    level: Tensor = (counts > 1).long() + (counts > 2).long() + (counts > 4).long()
    return 4 * level + _next(level)


class Matches(NamedTuple):
    """Flags for each source position: all are [B, K, S]."""

    last_one: Tensor  # its token is the last one written
    last_two: Tensor  # the bigram that ends there is the last one written
    any_one: Tensor  # its token has been written
    any_two: Tensor  # the bigram that ends there has been written


def no_matches(sources: Tensor) -> Matches:
    """Return the flags before anything is written."""
    nothing = torch.zeros_like(sources, dtype=torch.bool)[:, None]
    return Matches(nothing, nothing, nothing, nothing)


def copy_cues(sources: Tensor, tokens: Tensor, before: Matches) -> tuple[Tensor, Matches]:
    """Return the cues [B, K, T, CUES, S] after each of the tokens [B, K, T], and the last flags.

    Three say that a position continues the last one, two or three tokens written. Three say that
    its token, or the bigram that ends or starts there, has been written already.
    """
    single = tokens.size(2) == 1

    def continued(flags: Tensor, first: Tensor) -> Tensor:
        first = first[:, :, None]
        return _previous(first if single else torch.cat([first, flags[:, :, :-1]], dim=2))

    def ever(flags: Tensor, first: Tensor) -> Tensor:
        return (flags if single else flags.cumsum(2, dtype=torch.int32) > 0) | first[:, :, None]

    one = tokens[..., None] == sources[:, None, None]
    two = one & continued(one, before.last_one)
    three = one & continued(two, before.last_two)
    any_one, any_two = ever(one, before.any_one), ever(two, before.any_two)
    cues = [_previous(one), _previous(two), _previous(three), any_one, any_two, _next(any_two)]
    after = Matches(*(flags[:, :, -1] for flags in (one, two, any_one, any_two)))
    return torch.stack(cues, dim=3), after


def _previous(values: Tensor) -> Tensor:
    return pad(values[..., :-1], (1, 0))


def _next(values: Tensor) -> Tensor:
    return pad(values[..., 1:], (0, 1))
