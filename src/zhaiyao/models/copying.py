"""The mixture of writing from the vocabulary and copying from the source (See et al. 2017)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from zhaiyao.models.encoded import NEVER


class Copying(NamedTuple):
    """The wish to copy, at each of any number of positions."""

    attention: Tensor  # [..., S], before the softmax
    gate: Tensor  # [...], the logit of copying
    sources: Tensor  # [..., S]

    def log_prob(self, targets: Tensor, written: Tensor, unwritable: Tensor) -> Tensor:
        """Return the log-probability of one target [N] at each position, and compute no more.

        `written` is that of writing it, or UNK in its place if it is `unwritable`. UNK counts only
        for a target that cannot be copied either.
        """
        found = self.sources == targets[:, None]
        copied = self.attention.log_softmax(-1).masked_fill(~found, NEVER).logsumexp(-1)
        written = written.masked_fill(unwritable & found.any(-1), NEVER)
        return torch.logaddexp(copied + logsigmoid(self.gate), written + logsigmoid(-self.gate))

    def probs(self, logits: Tensor, size: int) -> Tensor:
        """Return the probability of every id below `size`, given the writable ones' logits."""
        gate = self.gate[..., None]
        written = logits.softmax(-1).mul_(torch.sigmoid(-gate))
        copied = self.attention.softmax(-1).mul_(torch.sigmoid(gate))
        mixed = pad(written, (0, size - written.shape[-1]))
        return mixed.scatter_add_(-1, self.sources.expand_as(copied), copied.to(mixed.dtype))
