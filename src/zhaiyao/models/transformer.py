"""The Transformer's encoder and decoder (Vaswani et al. 2017), with each norm before its block."""

from typing import NamedTuple, TypeAlias, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import map_arrays
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.encoded import Encoded, padding_of
from zhaiyao.models.kernels.dropout import Dropout


class Keys(NamedTuple):
    """What some positions offer to attention: [..., heads, positions, E / heads]."""

    keys: Tensor
    values: Tensor


Cache: TypeAlias = tuple[Keys, ...]
"""For each layer, the keys [B, K, ...] of all that a hypothesis has read."""


class SourceKeys(NamedTuple):
    layers: tuple[Keys, ...]  # [B, ...], shared by a row's beams
    padding: Tensor  # [B, 1, 1, S]


class MultiHead(nn.Module):
    """Attention in two halves, so that keys are computed once and kept."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        size, self._heads = settings.embedding, settings.heads
        self.norm = nn.LayerNorm(size)
        self.query = nn.Linear(size, size)
        self.key_value = nn.Linear(size, 2 * size)
        self.output = nn.Linear(size, size)

    def keys(self, states: Tensor) -> Keys:
        return Keys(*map(self._by_head, self.key_value(states).chunk(2, dim=-1)))

    def forward(self, states: Tensor, keys: Keys, mask: Tensor | None) -> Tensor:
        mixed = scaled_dot_product_attention(self._by_head(self.query(states)), *keys, mask)
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output

    def _by_head(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (self._heads, -1)).transpose(1, 2)


class Block(nn.Module):
    """Self-attention, then attention to a source if there is one, then a feed-forward layer."""

    def __init__(self, settings: ModelSettings, has_source: bool) -> None:
        super().__init__()
        size, inner = settings.embedding, settings.feedforward
        self.own = MultiHead(settings)
        if has_source:
            self.source = MultiHead(settings)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, inner), nn.ReLU(), nn.Linear(inner, size)
        )
        self.dropout = Dropout(settings.dropout_at("layers"))

    def forward(
        self,
        states: Tensor,
        mask: Tensor | None,
        past: Keys | None = None,
        source: tuple[Keys, Tensor] | None = None,
    ) -> tuple[Tensor, Keys]:
        """Read states [B * K, T, E] after the `past` ones. Return outputs, and all the keys."""
        normed = self.own.norm(states)
        keys = self.own.keys(normed)
        if past:
            keys = Keys(*(torch.cat(parts, dim=2) for parts in zip(past, keys, strict=True)))
        states = states + self.dropout(self.own(normed, keys, mask))
        if source:
            by_row = self.source.norm(states).view(source[1].size(0), -1, states.shape[-1])
            states = states + self.dropout(self.source(by_row, *source)).view_as(states)
        return states + self.dropout(self.feedforward(states)), keys


class TransformerEncoder(nn.Module):
    """Each position sees all the real ones of its row."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Block(settings, False) for _ in range(settings.encoder_layers))
        self.norm = nn.LayerNorm(settings.embedding)

    def forward(self, tokens: Embedded, real: Tensor) -> Encoded:
        states = _with_positions(tokens.vectors(), 0)
        padding = padding_of(real, states)
        for block in self.layers:
            states, _ = block(states, padding[:, None, None])
        return Encoded(self.norm(states), padding)


class TransformerStack(nn.Module):
    """A decoder's layers. Their state is the key-value cache, so a step computes one position."""

    def __init__(self, settings: ModelSettings, has_source: bool) -> None:
        super().__init__()
        depth, self._has_source = settings.decoder_layers, has_source
        self.layers = nn.ModuleList(Block(settings, has_source) for _ in range(depth))
        self.norm = nn.LayerNorm(settings.embedding)
        self._no_keys = 1, settings.heads, 0, settings.embedding // settings.heads

    def start(self, encoded: Encoded) -> tuple[SourceKeys | None, Cache]:
        """Return the keys of the source, and an empty cache."""
        nothing = encoded.states.new_zeros(encoded.states.size(0), *self._no_keys)
        cache = (Keys(nothing, nothing),) * len(self.layers)
        if not self._has_source:
            return None, cache
        keys = (block.source.keys(encoded.states) for block in cast(list[Block], self.layers))
        return SourceKeys(tuple(keys), encoded.padding[:, None, None]), cache

    def forward(
        self, memory: SourceKeys | None, state: Cache, inputs: Tensor
    ) -> tuple[Tensor, Cache]:
        """Read inputs [B, K, T, E], and return the outputs [B, K, T, E]."""
        hypotheses, length, read = inputs.shape[:2], inputs.shape[2], state[0].keys.shape[3]
        states = _with_positions(inputs.flatten(0, 1), read)
        earlier = None
        if length > 1:
            earlier = inputs.new_ones(length, read + length, dtype=torch.bool).tril(read)
        cache = list(map_arrays(lambda part: part.flatten(0, 1), state))
        for i, block in enumerate(self.layers):
            source = memory and (memory.layers[i], memory.padding)
            states, cache[i] = block(states, earlier, cache[i] if read else None, source)
        state = map_arrays(lambda part: part.unflatten(0, hypotheses), tuple(cache))
        return self.norm(states).unflatten(0, hypotheses), state


def _with_positions(vectors: Tensor, first: int) -> Tensor:
    """Add the sines and cosines of each position to vectors [N, T, E]."""
    _, length, size = vectors.shape
    unit = torch.arange(size, device=vectors.device)
    position = torch.arange(first, first + length, device=vectors.device)[:, None]
    angles = position / 10_000 ** (unit // 2 * 2 / size) + unit % 2 * torch.pi / 2
    return vectors + angles.sin().to(vectors.dtype)
