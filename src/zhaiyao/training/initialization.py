"""The weights that a run starts from: random ones, word vectors, or an earlier model's."""

import torch
from torch import Tensor

from zhaiyao.contract import RESERVED
from zhaiyao.data.codec import Codec
from zhaiyao.data.preparation import Prepared
from zhaiyao.inference.neural import Model
from zhaiyao.models.building import AnyNetwork
from zhaiyao.text.tokenization.vocabulary import Vocabulary


def take_vectors(network: AnyNetwork, prepared: Prepared) -> list[Tensor]:
    """Put in the word vectors, and return the ids that have one: the source's and the target's."""
    device, covered = next(network.parameters()).device, []
    for embedding, start in zip(network.embeddings, prepared.vectors, strict=False):
        ids, vectors = (torch.from_numpy(part).to(device) for part in start)
        embedding.start_from(ids, vectors)
        covered.append(ids)
    return covered


def take_weights(network: AnyNetwork, codec: Codec, earlier: Model) -> None:
    """Put in an earlier model's weights. Tokens that it did not know keep their random ones."""
    old = earlier.network.state_dict()
    target = _new_ids(earlier.codec.vocabulary, codec.vocabulary)
    by_token = {
        "source_embedding.tokens": _new_ids(
            earlier.codec.source_vocabulary, codec.source_vocabulary
        ),
        **dict.fromkeys(["embedding.tokens", "output.weight", "output.bias"], target),
    }
    for name, weight in network.state_dict().items():
        known = old[name].to(weight.device)
        if name == "output.bias":  # a new token starts as unlikely as the rarest
            weight.fill_(known.min())
        weight[by_token[name][: len(known)] if name in by_token else ...] = known
        if name in by_token:  # a token that was dropped has landed on UNK
            weight[:RESERVED] = known[:RESERVED]


def _new_ids(old: Vocabulary, new: Vocabulary) -> list[int]:
    return [*range(RESERVED), *new.encode(old.tokens, []).tolist()]
