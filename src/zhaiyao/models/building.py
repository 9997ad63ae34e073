"""Building a network, and checks on its weights: that they are not too many, and are finite."""

from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch import Tensor

from zhaiyao.data.codec import Codec
from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_WEIGHTS
from zhaiyao.models.hf.seq2seq import PretrainedSeq2Seq
from zhaiyao.models.network import Seq2Seq

AnyNetwork: TypeAlias = Seq2Seq | PretrainedSeq2Seq

_SMALL = 10**8  # by a generous estimate. Such a network is built without being counted


def build_network(codec: Codec, fetch: bool = False, most: int | None = None) -> AnyNetwork:
    """Return a network with random weights, or with `fetch` those of a pretrained model.

    A large one is refused if it has more than `most`, or if it is all ours and past the limit.
    """
    settings, model, pretrained = codec.settings, codec.settings.model, codec.splitter.pretrained

    def build(fetch: bool) -> AnyNetwork:
        if pretrained and model.family.has_fixed_vocabulary:
            return PretrainedSeq2Seq(settings, pretrained, fetch)
        network = Seq2Seq(settings, *codec.sizes, pretrained)
        if fetch and network.reader:
            network.reader.fetch(str(model.pretrained))
        return network

    width = max(model.embedding, model.encoded_size, model.decoded_size, model.feedforward // 4)
    layers = model.encoder_layers + model.decoder_layers + 1
    if most if pretrained else width * (16 * width * layers + sum(codec.sizes)) > _SMALL:
        with torch.device("meta"):  # shapes alone. Its first use takes a second
            count = sum(weight.numel() for weight in build(False).parameters())
        if count > (most := most or MAX_WEIGHTS):
            raise InputError(
                f"These settings make a network of {count:,} weights, and the limit is {most:,}. "
                "Give it fewer or narrower layers, or set max_vocabulary."
            )
    return build(fetch)


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors)
