"""Checks on a network's weights: that they are not too many, and that they are finite."""

from collections.abc import Iterable

import torch
from torch import Tensor

from zhaiyao.config import Settings
from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_WEIGHTS
from zhaiyao.models.network import Seq2Seq

_SMALL = 10**8  # by a generous estimate. Such a network is built without being counted


def build_network(
    settings: Settings, sizes: tuple[int, int, int], most: int = MAX_WEIGHTS
) -> Seq2Seq:
    """Return a network with random weights. A large one may have at most `most` of them."""
    model = settings.model
    width = max(model.embedding, model.encoded_size, model.decoded_size, model.feedforward // 4)
    layers = model.encoder_layers + model.decoder_layers + 1
    if width * (16 * width * layers + sum(sizes)) > _SMALL:
        with torch.device("meta"):  # shapes alone. Its first use takes a second
            count = sum(weight.numel() for weight in Seq2Seq(settings, *sizes).parameters())
        if count > most:
            raise InputError(
                f"These settings make a network of {count:,} weights, and the limit is {most:,}. "
                "Give it fewer or narrower layers, or set max_vocabulary."
            )
    return Seq2Seq(settings, *sizes)


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors)
