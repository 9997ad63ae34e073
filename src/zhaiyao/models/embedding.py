"""Token vectors."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import RESERVED, UNK
from zhaiyao.models.devices import distinct
from zhaiyao.models.kernels.dropout import Dropout

# Tied vectors are small to suit the output layer, and are scaled up as inputs.
_TIED_SPREAD, _TIED_SCALE, _TAG_SPREAD = 0.1, 5.0, 0.3


class Embedded(NamedTuple):
    """Embedded tokens, with each distinct vector stored once."""

    table: Tensor  # [U, E]
    entries: Tensor  # [B, S], rows of the table

    @classmethod
    def of(cls, vectors: Tensor) -> Self:
        """Take vectors [B, S, E] that all differ."""
        table = vectors.flatten(0, 1)
        return cls(table, torch.arange(table.size(0), device=table.device).view(vectors.shape[:2]))

    def vectors(self) -> Tensor:
        """Return the vector at each position: [B, S, E]."""
        return nn.functional.embedding(self.entries, self.table)


class Embedding(nn.Module):
    """Embeds `size` tokens, each with one of `tags` tags if there are any.

    Dropout goes by distinct token and not by position (Gal and Ghahramani 2016), so a layer above
    can project each vector once.
    """

    def __init__(self, settings: ModelSettings, size: int, tied: bool, tags: int = 0) -> None:
        super().__init__()
        spread, self._scale = (_TIED_SPREAD, _TIED_SCALE) if tied else (1.0, 1.0)
        self.tokens = nn.Parameter(spread * torch.randn(size, settings.embedding))
        if tags:
            self.tags = nn.Parameter(_TAG_SPREAD * torch.randn(tags, settings.embedding))
        self.dropout = Dropout(settings.dropout_at("embeddings"))
        self._token_dropout, self._tied = settings.token_dropout, tied

    def forward(self, ids: Tensor, tags: Tensor | None = None) -> Embedded:
        """Embed ids [B, S]. Those that extend the vocabulary are read as unknown."""
        ids = ids.masked_fill(ids >= len(self.tokens), UNK)
        keys = ids if tags is None else ids * len(self.tags) + tags
        if torch.compiler.is_exporting():  # ONNX's layers take a vector for each position
            return Embedded.of(self._vectors(keys, tags is not None))
        keys, index = distinct(keys)
        return Embedded(self._vectors(keys, tags is not None), index)

    def _vectors(self, keys: Tensor, tagged: bool) -> Tensor:
        ids = keys // len(self.tags) if tagged else keys
        if self.training:
            dropped = torch.rand(len(ids), device=ids.device) < self._token_dropout
            ids = ids.masked_fill(dropped & (ids >= RESERVED), UNK)
        table = self._scale * nn.functional.embedding(ids, self.tokens)
        if tagged:
            table = table + nn.functional.embedding(keys % len(self.tags), self.tags)
        return self.dropout.forward(table)

    @torch.no_grad()
    def start_from(self, ids: Tensor, vectors: Tensor) -> None:
        """Give some tokens [N] word vectors [N, E]. Tied ones are shrunk to suit the output."""
        if self._tied:
            vectors = vectors * _TIED_SPREAD / vectors.square().mean().sqrt()
        self.tokens[ids] = vectors
