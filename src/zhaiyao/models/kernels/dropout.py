"""Dropout that is quick on a CPU, where drawing a random number costs more than using it."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """Each draw of 64 bits decides four units."""

    def forward(self, units: Tensor) -> Tensor:
        if not (self.training and self.p):
            return units
        if not units.is_cpu:
            return super().forward(units)
        count, dropped = units.numel(), int(self.p * _LEVELS)
        bits = torch.empty(-(-count // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[:count].view(units.shape)
        mask = torch.ge(draws, dropped - _LEVELS // 2).view(torch.uint8).to(units.dtype)
        return units * mask.mul_(_LEVELS / (_LEVELS - dropped))
