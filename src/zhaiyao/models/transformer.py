"""The Transformer's encoder and decoder (Vaswani et al. 2017), in the pre-norm arrangement.

`nn.TransformerDecoder` has no key-value cache, so it would recompute the prefix at every step.
"""

from typing import NamedTuple, TypeAlias, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import map_arrays
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.encoded import Encoded, additive_mask
from zhaiyao.models.kernels.dropout import Dropout


class KeyValues(NamedTuple):
    """One layer's attention keys and values: [..., heads, positions, E / heads]."""

    keys: Tensor
    values: Tensor


Cache: TypeAlias = tuple[KeyValues, ...]
"""The key-value (KV) cache: each layer's keys and values [B, K, ...] of the tokens so far."""


class CrossAttentionMemory(NamedTuple):
    layers: tuple[KeyValues, ...]  # [B, ...] of the source, shared by a row's beams
    padding: Tensor  # [B, 1, 1, S], the additive mask


class MultiHeadAttention(nn.Module):
    """Multi-head attention whose keys and values are projected apart, so that they can be cached.

    The caller applies `norm` to the input.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        size, self._heads = settings.embedding, settings.heads
        self.norm = nn.LayerNorm(size)
        self.query = nn.Linear(size, size)
        self.key_value = nn.Linear(size, 2 * size)
        self.output = nn.Linear(size, size)

    def project(self, states: Tensor) -> KeyValues:
        """Return the keys and values of states [N, S, E]."""
        return KeyValues(*map(self._split_heads, self.key_value(states).chunk(2, dim=-1)))

    def forward(self, states: Tensor, key_values: KeyValues, mask: Tensor | None) -> Tensor:
        """Attend from states [N, T, E], and return [N, T, E]."""
        by_head = scaled_dot_product_attention(
            self._split_heads(self.query(states)), key_values.keys, key_values.values, mask
        )
        return cast(Tensor, self.output(by_head.transpose(1, 2).flatten(2)))

    def _split_heads(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (self._heads, -1)).transpose(1, 2)


class Block(nn.Module):
    """Self-attention (`own`), any cross-attention (`source`), and a feed-forward network."""

    def __init__(self, settings: ModelSettings, cross_attention: bool) -> None:
        super().__init__()
        size, inner_size = settings.embedding, settings.feedforward
        self.own = MultiHeadAttention(settings)
        if cross_attention:
            self.source = MultiHeadAttention(settings)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, inner_size), nn.ReLU(), nn.Linear(inner_size, size)
        )
        self.dropout = Dropout(settings.dropout_at("layers"))

    def forward(
        self,
        states: Tensor,
        mask: Tensor | None,
        past: KeyValues | None = None,
        source: KeyValues | None = None,
        source_mask: Tensor | None = None,
    ) -> tuple[Tensor, KeyValues]:
        """Return the outputs for states [B * K, T, E], and `past` extended by these T positions.

        Args:
            mask: for self-attention.
            past: [B * K, ...] the cached keys and values of earlier positions.
            source: [B, ...] the keys and values for cross-attention, masked by `source_mask`.
        """
        normed = self.own.norm(states)
        cache = self.own.project(normed)
        if past:
            cache = KeyValues(*(torch.cat(pair, dim=2) for pair in zip(past, cache, strict=True)))
        states = states + self.dropout(self.own(normed, cache, mask))
        if source:
            # A row's beams attend to one copy of its source, as K * T queries.
            by_row = self.source.norm(states).view(source.keys.size(0), -1, states.shape[-1])
            states = states + self.dropout(self.source(by_row, source, source_mask)).view_as(states)
        return states + self.dropout(self.feedforward(states)), cache


class TransformerEncoder(nn.Module):
    """Blocks of bidirectional self-attention, with padding masked."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            Block(settings, cross_attention=False) for _ in range(settings.encoder_layers)
        )
        self.norm = nn.LayerNorm(settings.embedding)

    def forward(self, embedded: Embedded, mask: Tensor) -> Encoded:
        """Encode embedded sources [B, S, E], whose mask [B, S] is True at real tokens."""
        states = _add_positional_encoding(embedded.vectors(), offset=0)
        padding = additive_mask(mask, states)
        for block in self.layers:
            states, _ = block(states, padding[:, None, None])
        return Encoded(self.norm(states), padding)


class TransformerStack(nn.Module):
    """A decoder's causal blocks. Their state is the KV cache, so a step computes one position."""

    def __init__(self, settings: ModelSettings, has_source: bool) -> None:
        super().__init__()
        depth, self._has_source = settings.decoder_layers, has_source
        self.layers = nn.ModuleList(Block(settings, has_source) for _ in range(depth))
        self.norm = nn.LayerNorm(settings.embedding)
        self._empty_cache_shape = 1, settings.heads, 0, settings.embedding // settings.heads

    def start(self, encoded: Encoded) -> tuple[CrossAttentionMemory | None, Cache]:
        """Return the source's keys and values, if there is a source, and an empty cache."""
        empty = encoded.states.new_zeros(encoded.states.size(0), *self._empty_cache_shape)
        cache = (KeyValues(empty, empty),) * len(self.layers)
        if not self._has_source:
            return None, cache
        layers = (block.source.project(encoded.states) for block in cast(list[Block], self.layers))
        return CrossAttentionMemory(tuple(layers), encoded.padding[:, None, None]), cache

    def forward(
        self, memory: CrossAttentionMemory | None, state: Cache, inputs: Tensor
    ) -> tuple[Tensor, Cache]:
        """Run inputs [B, K, T, E]. Return the outputs [B, K, T, E] and the extended cache."""
        shape, length, cached = inputs.shape[:2], inputs.shape[2], state[0].keys.shape[3]
        states = _add_positional_encoding(inputs.flatten(0, 1), offset=cached)
        causal_mask = (
            inputs.new_ones(length, cached + length, dtype=torch.bool).tril(cached)
            if length > 1
            else None
        )
        cache = list(map_arrays(lambda tensor: tensor.flatten(0, 1), state))
        for i, block in enumerate(self.layers):
            states, cache[i] = block(
                states,
                causal_mask,
                past=cache[i] if cached else None,
                source=memory.layers[i] if memory else None,
                source_mask=memory.padding if memory else None,
            )
        state = map_arrays(lambda tensor: tensor.unflatten(0, shape), tuple(cache))
        return self.norm(states).unflatten(0, shape), state


def _add_positional_encoding(vectors: Tensor, offset: int) -> Tensor:
    """Add the sinusoidal encoding to vectors [N, T, E], whose first position is `offset`."""
    _, length, size = vectors.shape
    dim = torch.arange(size, device=vectors.device)
    position = torch.arange(offset, offset + length, device=vectors.device)[:, None]
    # Odd dimensions take a cosine, which is the sine a quarter of a turn later.
    angles = position / 10_000 ** (dim // 2 * 2 / size) + dim % 2 * torch.pi / 2
    return vectors + angles.sin().to(vectors.dtype)
