"""Single LSTM and GRU layers, and the two ways to run them: over padded rows, and from a state."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from zhaiyao.contract import map_arrays
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.scan import lstm_scan

_SCAN_DEVICES = ("cpu",)  # an accelerator has a fused kernel of its own
_SHUT = 1e4  # a gate's logit that makes it exactly 0 or 1


class LayerState(NamedTuple):
    hidden: Tensor
    cell: Tensor | None  # a GRU has none


def new_layer(kind: str, inputs: int, size: int) -> nn.RNNBase:
    """Return a batch-first layer. An LSTM's forget gates start open (Jozefowicz et al. 2015)."""
    if kind == "gru":
        return nn.GRU(inputs, size, batch_first=True)
    lstm = nn.LSTM(inputs, size, batch_first=True)
    nn.init.ones_(lstm.get_parameter("bias_hh_l0")[size : 2 * size])
    return lstm


def advance(layer: nn.RNNBase, inputs: Tensor, state: LayerState) -> tuple[Tensor, LayerState]:
    """Read inputs [N, T, E] from a state [N, H]. Return all outputs, and the last state."""
    hidden, cell = state
    if inputs.shape[1] == 1:  # the layer's kernel spends longer setting up than one step takes
        if cell is None:
            hidden = torch.gru_cell(inputs[:, 0], hidden, *layer.parameters())
        else:
            hidden, cell = torch.lstm_cell(inputs[:, 0], [hidden, cell], *layer.parameters())
        return hidden[:, None], LayerState(hidden, cell)
    first = map_arrays(lambda part: part[None].contiguous(), state)
    outputs, last = layer(inputs, first.hidden if cell is None else tuple(first))
    return outputs, LayerState(outputs[:, -1], None if cell is None else last[1][0])


def read_rows(
    directions: Sequence[nn.RNNBase], tokens: Embedded, lengths: Tensor
) -> tuple[Tensor, LayerState]:
    """Run one or two directions of a layer over right-padded rows, from zeros.

    The second reads each row reversed within its length. So both meet the padding last, with none
    of the cost that packed sequences have on a CPU.

    Returns the outputs [B, S, H], and the state [B, H] after the last real token. In each, the
    directions stand side by side.
    """
    table, index = tokens
    rows, width = index.shape
    position = torch.arange(width, device=index.device).expand(rows, -1)
    orders = [position, (lengths[:, None] - 1 - position) % width][: len(directions)]
    inputs = [Embedded(table, index.gather(1, order)) for order in orders]
    if isinstance(directions[0], nn.GRU):
        read = [layer(each.vectors())[0] for layer, each in zip(directions, inputs, strict=True)]
        outputs, cells = torch.stack(read).transpose(1, 2), None
    else:
        run = _scan if table.device.type in _SCAN_DEVICES else _packed
        outputs, cells = run(directions, inputs, lengths)
        cells = cells.transpose(0, 1).flatten(1)

    # One gather undoes the reversal, puts rows first and joins the directions.
    row = torch.arange(rows, device=index.device)
    steps = torch.stack([width * i + order for i, order in enumerate(orders)], dim=-1)
    wanted = (steps * rows + row[:, None, None]).flatten()
    states = outputs.flatten(0, 2).index_select(0, wanted).view(rows, width, -1)
    return states, LayerState(outputs[:, lengths - 1, row].transpose(0, 1).flatten(1), cells)


def _scan(
    lstms: Sequence[nn.RNNBase], inputs: list[Embedded], lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Run each LSTM on its input: outputs [D, S, B, H], and the last real cells [D, B, H]."""
    size = lstms[0].hidden_size
    # Padding reads a row that shuts the input gate and opens the forget gate, so the cell stays.
    tables = [inputs[0].table.new_tensor([[-_SHUT, _SHUT, 0, 0]]).repeat_interleave(size, 1)]
    real = torch.arange(inputs[0].entries.shape[1], device=lengths.device)[:, None] < lengths
    weights: list[Tensor] = []
    indices = []
    for lstm, (table, index) in zip(lstms, inputs, strict=True):
        weight_in, weight_back, bias_in, bias_back = lstm.parameters()
        indices.append((index.T + sum(len(earlier) for earlier in tables)) * real)
        tables.append(nn.functional.linear(table, weight_in, bias_in + bias_back))
        weights.append(weight_back)
    index, weight = torch.stack(indices, dim=1), torch.stack(weights)
    zeros = weight.new_zeros(*index.shape[1:], size)
    return lstm_scan(torch.cat(tables), index, weight, zeros, zeros)


def _packed(
    lstms: Sequence[nn.RNNBase], inputs: list[Embedded], lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """As `_scan`, on torch's own kernel."""
    outputs, cells = [], []
    for lstm, row in zip(lstms, inputs, strict=True):
        vectors = row.vectors().transpose(0, 1)
        read, (_, cell) = lstm(
            rnn.pack_padded_sequence(vectors, lengths.cpu(), enforce_sorted=False)
        )
        outputs.append(rnn.pad_packed_sequence(read, total_length=len(vectors))[0])
        cells.append(cell)
    return torch.stack(outputs), torch.cat(cells)
