"""Token vectors, shared by the encoder, the decoder and the output layer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from zhaiyao.config import ModelSettings
from zhaiyao.contract import RESERVED, UNK

# The vectors are small to suit the output layer, and are scaled up as inputs.
_SPREAD, _INPUT_SCALE, _TAG_SPREAD = 0.1, 5.0, 0.3


class Embedded(NamedTuple):
    """Embedded tokens, with each distinct vector stored once."""

    table: Tensor  # [U, E]
    entries: Tensor  # [B, S], rows of the table

    def vectors(self) -> Tensor:
        """Return the vector at each position: [B, S, E]."""
        return nn.functional.embedding(self.entries, self.table)


class Embedding(nn.Module):
    """Embeds tokens, each with an optional tag, and scores the tokens that can be written.

    Dropout goes by distinct token and not by position (Gal and Ghahramani 2016), so a layer above
    can project each vector once.
    """

    def __init__(self, settings: ModelSettings, size: int, writable: int, tags: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(_SPREAD * torch.randn(size, settings.embedding))
        self.tags = nn.Parameter(_TAG_SPREAD * torch.randn(tags, settings.embedding))
        self.output_bias = nn.Parameter(torch.zeros(writable))
        self.dropout = nn.Dropout(settings.dropout)
        self._token_dropout = settings.token_dropout

    def forward(self, ids: Tensor, tags: Tensor | None = None) -> Embedded:
        """Embed ids [B, S]. Those that extend the vocabulary are read as unknown."""
        ids = ids.masked_fill(ids >= len(self.tokens), UNK)
        keys = ids * len(self.tags)
        keys, index = torch.unique(keys if tags is None else keys + tags, return_inverse=True)
        ids = keys // len(self.tags)
        if self.training:
            dropped = torch.rand(len(ids), device=ids.device) < self._token_dropout
            ids = ids.masked_fill(dropped & (ids >= RESERVED), UNK)
        table = _INPUT_SCALE * nn.functional.embedding(ids, self.tokens)
        if tags is not None:
            table = table + nn.functional.embedding(keys % len(self.tags), self.tags)
        return Embedded(self.dropout(table), index)

    def logits(self, outputs: Tensor) -> Tensor:
        """Score the writable tokens against outputs [..., E]."""
        return nn.functional.linear(outputs, self.tokens[: len(self.output_bias)], self.output_bias)
