"""The mixture of writing from the vocabulary and copying from the source (See et al. 2017)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid, pad

from zhaiyao.contract import UNK

NEVER = -1e9
"""A log-probability that counts as zero, and yet keeps every gradient finite."""

_TINY = 1e-37


class Mixture(NamedTuple):
    """A distribution over the next token, for each of any number of positions."""

    logits: Tensor  # [..., writable tokens]
    attention: Tensor  # [..., S], before the softmax
    gate: Tensor  # [...], the logit of copying
    sources: Tensor  # [..., S]

    def log_prob(self, targets: Tensor) -> Tensor:
        """Return the log-probability of one target [N] at each position, and compute no more.

        A target that can be neither written nor copied is scored as UNK.
        """
        found = self.sources == targets[:, None]
        copied = self.attention.log_softmax(-1).masked_fill(~found, NEVER).logsumexp(-1)
        unwritable = targets >= self.logits.shape[-1]
        written = -cross_entropy(
            self.logits, targets.masked_fill(unwritable, UNK), reduction="none"
        )
        written = written.masked_fill(unwritable & found.any(-1), NEVER)
        return torch.logaddexp(copied + logsigmoid(self.gate), written + logsigmoid(-self.gate))

    def log_probs(self, size: int) -> Tensor:
        """Return the log-probability of every id below `size`."""
        gate = self.gate[..., None]
        written = self.logits.softmax(-1) * torch.sigmoid(-gate)
        copied = self.attention.softmax(-1) * torch.sigmoid(gate)
        mixed = pad(written, (0, size - written.shape[-1]))
        mixed.scatter_add_(-1, self.sources.expand_as(copied), copied)
        # Most ids are impossible, and the logarithm of zero takes a slow path.
        return torch.threshold_(mixed.clamp_(min=_TINY).log_(), math.log(2 * _TINY), -torch.inf)
