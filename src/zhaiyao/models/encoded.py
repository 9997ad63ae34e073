"""What an encoder makes of its sources."""

from typing import NamedTuple

from torch import Tensor

from zhaiyao.models.layers import LayerState

NEVER = -1e9
"""A log-probability that counts as zero, and yet keeps every gradient finite."""


class Encoded(NamedTuple):
    """An encoder's outputs. Only a recurrent one has final states."""

    states: Tensor  # [B, S, H]
    padding: Tensor  # [B, S], NEVER at padding and zero elsewhere
    finals: tuple[LayerState, ...] = ()  # [B, H] for each layer, after the last real token


def padding_of(real: Tensor, states: Tensor) -> Tensor:
    """Return `Encoded.padding`, from flags [B, S] that mark the real tokens."""
    return states.new_zeros(real.shape).masked_fill(~real, NEVER)
