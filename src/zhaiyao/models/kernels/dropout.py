"""Replaces `nn.Dropout` on a CPU, where drawing a random number costs more than applying it.

Each 64-bit draw is split into four 16-bit numbers, and so decides four elements.
"""

import math

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """As `nn.Dropout`. On a CPU, `p` is rounded down to a multiple of 1 / 65536."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.p):
            return inputs
        if not inputs.is_cpu:
            return super().forward(inputs)
        count, dropped_levels = inputs.numel(), int(self.p * _LEVELS)
        bits = torch.empty(math.ceil(count / 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[:count].view(inputs.shape)
        mask = torch.ge(draws, dropped_levels - _LEVELS // 2).view(torch.uint8).to(inputs.dtype)
        return inputs * mask.mul_(_LEVELS / (_LEVELS - dropped_levels))
