"""The recurrent encoder and decoder: stacks of LSTM or GRU layers."""

from itertools import islice
from typing import TypeAlias, cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import map_arrays
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.encoded import Encoded, padding_of
from zhaiyao.models.kernels.dropout import Dropout
from zhaiyao.models.kernels.products import Shared
from zhaiyao.models.layers import LayerState, advance, new_layer, read_rows, step
from zhaiyao.models.precision import in_bf16

Stack: TypeAlias = tuple[LayerState, ...]
Matrices: TypeAlias = tuple[tuple[Shared, ...], ...]


class RecurrentEncoder(nn.Module):
    """Reads in one direction or in two, and padding cannot change what it gives."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self._with_cells = settings.first_state == "final"
        sizes = [settings.embedding] + [settings.encoded_size] * (settings.encoder_layers - 1)
        self.layers = nn.ModuleList(
            nn.ModuleList(
                new_layer(settings.layer, inputs, settings.encoder)
                for _ in range(1 + settings.bidirectional)
            )
            for inputs in sizes
        )
        self.norm = nn.LayerNorm(settings.encoded_size) if settings.layer_norm else nn.Identity()
        self.between = Dropout(settings.dropout_at("layers"))
        self.dropout = Dropout(settings.dropout_at("outputs"))

    def forward(self, tokens: Embedded, real: Tensor) -> Encoded:
        finals: list[LayerState] = []
        for directions in cast(list[list[nn.RNNBase]], self.layers):
            states, final = read_rows(directions, tokens, real.sum(1), self._with_cells)
            finals.append(final)
            if len(finals) < len(self.layers):
                tokens = Embedded.of(_by_row(self.between, states))
        states = _by_row(self.dropout, self.norm(states))
        return Encoded(states, padding_of(real, states), tuple(finals))


class RecurrentStack(nn.Module):
    """A decoder's layers, over vectors of size `inputs`. The source gives only the first state."""

    def __init__(self, settings: ModelSettings, inputs: int, has_source: bool) -> None:
        super().__init__()
        size, depth = settings.decoder, settings.decoder_layers
        self._shape, self._has_cell = (depth, size), settings.layer == "lstm"
        self._first = settings.first_state if has_source else "zeros"
        if self._first == "mean":
            self.bridge = nn.Linear(settings.encoded_size, depth * size)
        self.layers = nn.ModuleList(
            new_layer(settings.layer, size if i else inputs, size) for i in range(depth)
        )
        self.norm = nn.LayerNorm(size) if settings.layer_norm else nn.Identity()
        self.between = Dropout(settings.dropout_at("layers"))
        self.dropout = Dropout(settings.dropout_at("outputs"))

    def start(self, encoded: Encoded) -> tuple[None, Stack]:
        """Return what it needs of the source at each step, which is nothing, and a first state."""
        if self._first == "final":
            state = encoded.finals[-len(self.layers) :]
        else:
            cells = encoded.states.new_zeros(encoded.states.size(0), *self._shape)
            if self._first == "mean":
                mean = encoded.padding.softmax(-1)[:, None] @ encoded.states
                cells = self.bridge(mean).view_as(cells)
            state = tuple(
                LayerState(c.tanh(), c if self._has_cell else None) for c in cells.unbind(1)
            )
        return None, map_arrays(lambda part: part[:, None], state)

    def last_output(self, state: Stack) -> Tensor:
        """Return the output [B, K, 1, H] that goes with a state."""
        output: Tensor = self.norm(state[-1].hidden[:, :, None])
        return output

    def for_steps(self) -> Matrices:
        """Return a memory with which many single steps are quicker to train."""
        pairs = (islice(layer.parameters(), 2) for layer in self.layers)
        if in_bf16(next(self.parameters())):
            return ()
        return tuple(tuple(Shared(matrix[None]) for matrix in pair) for pair in pairs)

    def forward(
        self, memory: Matrices | None, state: Stack, inputs: Tensor
    ) -> tuple[Tensor, Stack]:
        """Read inputs [B, K, T, E], and return the outputs [B, K, T, H]."""
        shape, single = inputs.shape[:3], inputs.shape[2] == 1
        outputs = inputs.flatten(0, 1 + single)
        layers = list(map_arrays(lambda part: part.flatten(0, 1), state))
        for i, layer in enumerate(cast(list[nn.RNNBase], self.layers)):
            outputs = self.between(outputs) if i else outputs
            if single:
                layers[i] = step(layer, outputs, layers[i], memory[i] if memory else ())
                outputs = layers[i].hidden
            else:
                outputs, layers[i] = advance(layer, outputs, layers[i])
        state = map_arrays(lambda part: part.view(*shape[:2], -1), tuple(layers))
        return self.dropout(self.norm(outputs)).view(*shape, -1), state


def _by_row(dropout: Dropout, states: Tensor) -> Tensor:
    """Drop the same units all along a row [B, S, H]: drawing a mask for each position is slow."""
    if not (dropout.training and dropout.p):
        return states
    mask: Tensor = dropout(torch.ones_like(states[:, :1]))
    return states * mask
