"""An encoder's output, and the additive mask that hides its padding from attention."""

from typing import NamedTuple

from torch import Tensor

from zhaiyao.models.layers import LayerState

LOG_ZERO = -1e9
"""Stands in for log(0) = -inf, and keeps every gradient finite."""


class Encoded(NamedTuple):
    """An encoder's output. Only a recurrent encoder has final states."""

    states: Tensor  # [B, S, H]
    padding: Tensor  # [B, S], added to attention scores: LOG_ZERO at padding and zero elsewhere
    finals: tuple[LayerState, ...] = ()  # [B, H] for each layer, after the last real token


def additive_mask(mask: Tensor, like: Tensor) -> Tensor:
    """Turn a mask [B, S] that is True at real tokens into `Encoded.padding`, of `like`'s dtype."""
    return like.new_zeros(mask.shape).masked_fill(~mask, LOG_ZERO)
