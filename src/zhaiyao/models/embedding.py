"""Token embeddings, computed once for each distinct token of a batch."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import RESERVED, UNK
from zhaiyao.models.devices import unique_with_inverse
from zhaiyao.models.kernels.dropout import Dropout

# Tied embeddings start small to suit the output layer, and are scaled up as inputs.
_TIED_STD, _TIED_SCALE = 0.1, 5.0
_TAG_STD = 0.3


class Embedded(NamedTuple):
    """Embedded tokens [B, S, E], with each of the U distinct vectors stored once."""

    table: Tensor  # [U, E]
    indices: Tensor  # [B, S], rows of the table

    @classmethod
    def from_vectors(cls, vectors: Tensor) -> Self:
        """Wrap vectors [B, S, E], with a row of the table for each position."""
        table = vectors.flatten(0, 1)
        return cls(table, torch.arange(table.size(0), device=table.device).view(vectors.shape[:2]))

    def vectors(self) -> Tensor:
        """Return the vector at each position: [B, S, E]."""
        return nn.functional.embedding(self.indices, self.table)


class Embedding(nn.Module):
    """Embeds `size` tokens. With `num_tags`, it adds the embedding of a tag to each.

    Dropout is drawn per distinct token and not per position (Gal and Ghahramani 2016), so the next
    layer can project each vector once. Token dropout (word dropout) replaces tokens with UNK.
    """

    def __init__(self, settings: ModelSettings, size: int, tied: bool, num_tags: int = 0) -> None:
        super().__init__()
        std, self._scale = (_TIED_STD, _TIED_SCALE) if tied else (1.0, 1.0)
        self.tokens = nn.Parameter(std * torch.randn(size, settings.embedding))
        if num_tags:
            self.tags = nn.Parameter(_TAG_STD * torch.randn(num_tags, settings.embedding))
        self.dropout = Dropout(settings.dropout_at("embeddings"))
        self._token_dropout, self._tied = settings.token_dropout, tied

    def forward(self, ids: Tensor, tags: Tensor | None = None) -> Embedded:
        """Embed ids [B, S] and any tags [B, S]. Out-of-vocabulary (OOV) ids are embedded as UNK."""
        ids = ids.masked_fill(ids >= len(self.tokens), UNK)
        keys = ids if tags is None else ids * len(self.tags) + tags
        if torch.compiler.is_exporting():  # ONNX's layers take a vector for each position
            return Embedded.from_vectors(self._lookup(keys, tagged=tags is not None))
        keys, indices = unique_with_inverse(keys)
        return Embedded(self._lookup(keys, tagged=tags is not None), indices)

    def _lookup(self, keys: Tensor, tagged: bool) -> Tensor:
        """Return the vectors [..., E] of keys, which are ids, or `id * num_tags + tag`."""
        ids = keys // len(self.tags) if tagged else keys
        if self.training:
            dropped = torch.rand(len(ids), device=ids.device) < self._token_dropout
            ids = ids.masked_fill(dropped & (ids >= RESERVED), UNK)
        table = self._scale * nn.functional.embedding(ids, self.tokens)
        if tagged:
            table = table + nn.functional.embedding(keys % len(self.tags), self.tags)
        return self.dropout.forward(table)

    @torch.no_grad()
    def load_vectors(self, ids: Tensor, vectors: Tensor) -> None:
        """Set the ids [N] to word vectors [N, E]. If tied, they are scaled to suit the output."""
        if self._tied:
            vectors = vectors * _TIED_STD / vectors.square().mean().sqrt()
        self.tokens[ids] = vectors


class TagEmbedding(nn.Module):
    """Adds the embedding of one of `size` tags to each embedded token."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.tags = nn.Parameter(_TAG_STD * torch.randn(size, width))

    def forward(self, embedded: Embedded, tags: Tensor) -> Embedded:
        """Add tags [B, S]. Each distinct pair of a vector and a tag is still stored once."""
        lookup, size = nn.functional.embedding, len(self.tags)
        if torch.compiler.is_exporting():
            return Embedded.from_vectors(embedded.vectors() + lookup(tags, self.tags))
        keys, indices = unique_with_inverse(embedded.indices * size + tags)
        table = lookup(keys // size, embedded.table) + lookup(keys % size, self.tags)
        return Embedded(table, indices)
