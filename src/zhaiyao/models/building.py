"""Building the network that the settings describe, and checking its size and its weights."""

from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch import Tensor

from zhaiyao.data.codec import Codec
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.limits import MAX_WEIGHTS
from zhaiyao.models.hf.seq2seq import PretrainedSeq2Seq
from zhaiyao.models.network import Seq2Seq

AnyNetwork: TypeAlias = Seq2Seq | PretrainedSeq2Seq

_MAX_UNCHECKED_WEIGHTS = 10**8  # a network whose generous estimate is below this is not counted


def build_network(codec: Codec, fetch: bool = False, max_weights: int | None = None) -> AnyNetwork:
    """Return the network for a codec's settings and vocabularies.

    Its weights are random, except that `fetch` loads those of any pretrained model. A large network
    is counted before any memory is allocated, and raises `InputError` if it has more than
    `max_weights`. That defaults to `MAX_WEIGHTS`, or to no limit with a pretrained model.
    """
    settings, model, pretrained = (
        codec.settings,
        codec.settings.model,
        codec.text_tokenizer.pretrained,
    )

    def build(fetch: bool) -> AnyNetwork:
        if pretrained and model.family.has_fixed_vocabulary:
            return PretrainedSeq2Seq(settings, pretrained, fetch)
        network = Seq2Seq(settings, *codec.vocab_sizes, pretrained)
        if fetch and network.reader:
            network.reader.fetch(str(model.pretrained))
        return network

    width = max(model.embedding, model.encoded_size, model.decoded_size, model.feedforward // 4)
    layers = model.encoder_layers + model.decoder_layers + 1
    may_be_large = width * (16 * width * layers + sum(codec.vocab_sizes)) > _MAX_UNCHECKED_WEIGHTS
    if (pretrained and max_weights) or (not pretrained and may_be_large):
        with torch.device("meta"):  # shapes only. Its first use takes a second
            count = sum(weight.numel() for weight in build(fetch=False).parameters())
        limit = max_weights or MAX_WEIGHTS
        if count > limit:
            raise InputError(
                _(
                    "These settings make a network of {count:,} weights, and the limit is "
                    "{limit:,}. Give it fewer or narrower layers, or set max_vocabulary.",
                    count=count,
                    limit=limit,
                )
            )
    return build(fetch)


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors)
