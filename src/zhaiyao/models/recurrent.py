"""The recurrent encoder and decoder: stacks of LSTM or GRU layers (Sutskever et al. 2014)."""

from itertools import islice
from typing import TypeAlias, cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import ModelSettings
from zhaiyao.contract import map_arrays
from zhaiyao.models.devices import in_bf16
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.encoded import Encoded, additive_mask
from zhaiyao.models.kernels.dropout import Dropout
from zhaiyao.models.kernels.products import Shared
from zhaiyao.models.layers import LayerState, new_layer, run_padded, run_sequence, step

StackState: TypeAlias = tuple[LayerState, ...]
"""The state [B, K, H] of each layer."""

SharedWeights: TypeAlias = tuple[tuple[Shared, ...], ...]
"""The `weight_ih` and `weight_hh` of each layer."""


class RecurrentEncoder(nn.Module):
    """A unidirectional or bidirectional encoder. Its output does not depend on padding."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self._need_cell = settings.first_state == "final"
        # Word tags leave few repeated inputs for `lstm_scan` to share, so torch's kernel is faster.
        self._scan = not settings.word_tags
        input_sizes = [settings.embedding] + [settings.encoded_size] * (settings.encoder_layers - 1)
        self.layers = nn.ModuleList(
            nn.ModuleList(
                new_layer(settings.layer, input_size, settings.encoder)
                for _direction in range(2 if settings.bidirectional else 1)
            )
            for input_size in input_sizes
        )
        self.norm = nn.LayerNorm(settings.encoded_size) if settings.layer_norm else nn.Identity()
        self.between = Dropout(settings.dropout_at("layers"))
        self.dropout = Dropout(settings.dropout_at("outputs"))

    def forward(self, embedded: Embedded, mask: Tensor) -> Encoded:
        """Encode embedded sources [B, S, E], whose mask [B, S] is True at real tokens."""
        finals: list[LayerState] = []
        for directions in cast(list[list[nn.RNNBase]], self.layers):
            states, final = run_padded(
                directions, embedded, mask.sum(1), self._need_cell, self._scan
            )
            finals.append(final)
            if len(finals) < len(self.layers):
                embedded = Embedded.from_vectors(_variational_dropout(self.between, states))
        states = _variational_dropout(self.dropout, self.norm(states))
        return Encoded(states, additive_mask(mask, states), tuple(finals))


class RecurrentStack(nn.Module):
    """A decoder's recurrent layers. They depend on the source only through their initial state."""

    def __init__(self, settings: ModelSettings, input_size: int, has_source: bool) -> None:
        super().__init__()
        size, depth = settings.decoder, settings.decoder_layers
        self._state_shape, self._has_cell = (depth, size), settings.layer == "lstm"
        self._first_state = settings.first_state if has_source else "zeros"
        if self._first_state == "mean":
            self.bridge = nn.Linear(settings.encoded_size, depth * size)
        self.layers = nn.ModuleList(
            new_layer(settings.layer, size if i else input_size, size) for i in range(depth)
        )
        self.norm = nn.LayerNorm(size) if settings.layer_norm else nn.Identity()
        self.between = Dropout(settings.dropout_at("layers"))
        self.dropout = Dropout(settings.dropout_at("outputs"))

    def start(self, encoded: Encoded) -> tuple[None, StackState]:
        """Return the stack's memory, which is None, and its initial state [B, 1, H]."""
        if self._first_state == "final":
            state = encoded.finals[-len(self.layers) :]
        else:
            cells = encoded.states.new_zeros(encoded.states.size(0), *self._state_shape)
            if self._first_state == "mean":
                mean = encoded.padding.softmax(-1)[:, None] @ encoded.states  # over real tokens
                cells = self.bridge(mean).view_as(cells)
            state = tuple(
                LayerState(c.tanh(), c if self._has_cell else None) for c in cells.unbind(1)
            )
        return None, map_arrays(lambda tensor: tensor[:, None], state)

    def last_output(self, state: StackState) -> Tensor:
        """Return the output [B, K, 1, H] of the step that led to a state, without dropout."""
        return cast(Tensor, self.norm(state[-1].hidden[:, :, None]))

    def shared_weights(self) -> SharedWeights:
        """Return a memory for `forward` that speeds up the backward pass of many single steps.

        See `kernels/products.py`. Under autocast it is empty, and the plain weights are used.
        """
        if in_bf16(next(self.parameters())):
            return ()
        return tuple(
            tuple(Shared(weight[None]) for weight in islice(layer.parameters(), 2))
            for layer in self.layers
        )

    def forward(
        self, memory: SharedWeights | None, state: StackState, inputs: Tensor
    ) -> tuple[Tensor, StackState]:
        """Run inputs [B, K, T, E]. Return the outputs [B, K, T, H] and the new state."""
        shape, is_single_step = inputs.shape[:3], inputs.shape[2] == 1
        outputs = inputs.flatten(0, 2 if is_single_step else 1)
        states = list(map_arrays(lambda tensor: tensor.flatten(0, 1), state))
        for i, layer in enumerate(cast(list[nn.RNNBase], self.layers)):
            outputs = self.between(outputs) if i else outputs
            if is_single_step:
                states[i] = step(layer, outputs, states[i], memory[i] if memory else ())
                outputs = states[i].hidden
            else:
                outputs, states[i] = run_sequence(layer, outputs, states[i])
        state = map_arrays(lambda tensor: tensor.view(*shape[:2], -1), tuple(states))
        return self.dropout(self.norm(outputs)).view(*shape, -1), state


def _variational_dropout(dropout: Dropout, states: Tensor) -> Tensor:
    """Drop the same units at every position of a row [B, S, H] (Gal and Ghahramani 2016).

    It is used for speed: drawing a mask for each position is slow.
    """
    if not (dropout.training and dropout.p):
        return states
    return states * dropout.forward(torch.ones_like(states[:, :1]))
