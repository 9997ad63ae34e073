"""Replacing a new network's random weights with word vectors or an earlier model's weights."""

import torch
from torch import Tensor

from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec
from zhaiyao.data.word_vectors import WordVectors
from zhaiyao.inference.neural import Model
from zhaiyao.models.building import AnyNetwork
from zhaiyao.text.tokenization.vocabulary import Vocabulary


def init_embeddings(network: AnyNetwork, word_vectors: list[WordVectors]) -> list[Tensor]:
    """Copy any word vectors into the source and target embeddings. Return the ids set in each."""
    device = next(network.parameters()).device
    ids_set = []
    for embedding, (ids, vectors) in zip(network.embeddings, word_vectors, strict=False):
        ids_set.append(torch.from_numpy(ids).to(device))
        embedding.load_vectors(ids_set[-1], torch.from_numpy(vectors).to(device))
    return ids_set


def init_from_model(network: AnyNetwork, codec: Codec, earlier: Model) -> None:
    """Copy in an earlier model's weights, for fine-tuning. New tokens keep their random vectors."""
    old_weights = earlier.network.state_dict()
    target_ids = _new_ids(earlier.codec.vocabulary, codec.vocabulary)
    new_rows = {  # for the weights that have a row per token
        "source_embedding.tokens": _new_ids(
            earlier.codec.source_vocabulary, codec.source_vocabulary
        ),
        "embedding.tokens": target_ids,
        "output.weight": target_ids,
        "output.bias": target_ids,
    }
    for name, weight in network.state_dict().items():
        old = old_weights[name].to(weight.device)
        if name == "output.bias":  # a new token starts as unlikely as the rarest
            weight.fill_(old.min())
        weight[new_rows[name][: len(old)] if name in new_rows else ...] = old
        if name in new_rows:  # a token that was dropped has overwritten UNK
            weight[:RESERVED] = old[:RESERVED]


def _new_ids(old: Vocabulary, new: Vocabulary) -> list[int]:
    """Return, for each id in the old vocabulary, the same token's id in the new one."""
    return [*range(RESERVED), *new.encode(old.tokens, []).tolist()]
