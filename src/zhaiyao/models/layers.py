"""Single LSTM and GRU layers, and the ways to run them: from a state, and over padded rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, logsigmoid, pad

from zhaiyao.contract import map_arrays
from zhaiyao.models.devices import on_host
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.kernels.products import Operand, projected
from zhaiyao.models.kernels.scan import lstm_scan
from zhaiyao.models.onnx.layers import read_in_onnx
from zhaiyao.models.precision import full_precision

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


def step(
    layer: nn.RNNBase, inputs: Tensor, state: LayerState, matrices: Sequence[Operand] = ()
) -> LayerState:
    """Read one input [N, E] from a state [N, H]. `matrices` may stand in for the layer's two.

    The layer's own kernel would spend longer setting up than this takes.
    """
    *own, bias_in, bias_back = layer.parameters()
    (weight_in, weight_back), (hidden, cell) = matrices or own, state
    new, old = projected(inputs, weight_in, bias_in), projected(hidden, weight_back, bias_back)
    if cell is None:
        (new, new_candidate), (old, old_candidate) = (
            part.split(2 * layer.hidden_size, dim=-1) for part in (new, old)
        )
        reset, update = (new + old).sigmoid().chunk(2, dim=-1)
        candidate = torch.addcmul(new_candidate, reset, old_candidate).tanh()
        return LayerState(candidate + update * (hidden - candidate), None)
    i, f, g, o = (new + old).chunk(4, dim=-1)
    cell = torch.addcmul(f.sigmoid() * cell, i.sigmoid(), g.tanh())
    return LayerState(o.sigmoid() * cell.tanh(), cell)


def advance(layer: nn.RNNBase, inputs: Tensor, state: LayerState) -> tuple[Tensor, LayerState]:
    """Read inputs [N, T, E] from a state [N, H]. Return all outputs, and the last state."""
    cell = state.cell
    wide = next(layer.parameters()).dtype  # the stock kernels are not trusted with bfloat16
    first = map_arrays(lambda part: part[None].to(wide).contiguous(), state)
    with full_precision(inputs):
        outputs, last = layer(inputs.to(wide), first.hidden if cell is None else tuple(first))
    return outputs, LayerState(outputs[:, -1], None if cell is None else last[1][0])


def read_rows(
    directions: Sequence[nn.RNNBase], tokens: Embedded, lengths: Tensor, with_cells: bool
) -> tuple[Tensor, LayerState]:
    """Run one or two directions of a layer over right-padded rows, from zeros.

    The second reads each row reversed within its length. So both meet the padding last, with none
    of the cost that packed sequences have on a CPU.

    Returns the outputs [B, S, H], and the state [B, H] after the last real token. In each, the
    directions stand side by side. The state may lack its cell, unless it is asked for.
    """
    if torch.compiler.is_exporting():
        states, hidden, *cell = read_in_onnx(directions, tokens.vectors(), lengths)
        return states, LayerState(hidden, cell[0] if cell else None)
    table, index = tokens
    rows, width = index.shape
    position = torch.arange(width, device=index.device).expand(rows, -1)
    orders = [position, (lengths[:, None] - 1 - position) % width][: len(directions)]
    table = table.to(next(directions[0].parameters()).dtype)
    inputs = [Embedded(table, index.gather(1, order)) for order in orders]
    lstm, cells = isinstance(directions[0], nn.LSTM), None
    with full_precision(table):
        if lstm and on_host(table):
            outputs, cells = _scan(directions, inputs, lengths)
            cells = cells.transpose(0, 1).flatten(1)
        else:
            vectors = [each.vectors() for each in inputs]
            read = [layer(each)[0] for layer, each in zip(directions, vectors, strict=True)]
            outputs = torch.stack(read).permute(2, 0, 1, 3)
            if lstm and with_cells:
                real = [position < lengths[:, None]] * len(read)
                cells = torch.cat(list(map(_last_cell, directions, vectors, read, real)), dim=1)

    # One gather undoes the reversal, puts rows first and joins the directions.
    workers = torch.arange(len(orders) * rows, device=index.device).view(-1, rows).T
    wanted = torch.stack(orders, dim=-1) * workers.numel() + workers[:, None]
    last = (lengths[:, None] - 1) * workers.numel() + workers
    states, hidden = _Reorder.apply(outputs.flatten(0, 2), wanted.flatten(), last.flatten())  # type: ignore[no-untyped-call]
    return states.view(rows, width, -1), LayerState(hidden.view(rows, -1), cells)


class _Reorder(torch.autograd.Function):
    """Takes all vectors in a new order, and some again. Autograd would add each onto zeros."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, order: Tensor, again: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(order, again)
        return vectors.index_select(0, order), vectors.index_select(0, again)

    @staticmethod
    def backward(ctx: Any, d_all: Tensor, d_again: Tensor) -> tuple[Tensor | None, ...]:
        order, again = ctx.saved_tensors
        back = torch.empty_like(order).scatter_(
            0, order, torch.arange(len(order), device=order.device)
        )
        return d_all.index_select(0, back).index_add_(0, again, d_again), None, None


def _scan(
    lstms: Sequence[nn.RNNBase], inputs: list[Embedded], lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Run each LSTM on its input: outputs [S, D, B, H], and the last real cells [D, B, H]."""
    size = lstms[0].hidden_size
    # Padding reads a row that shuts the input gate and opens the forget gate, so the cell stays.
    tables = [inputs[0].table.new_tensor([[-_SHUT, _SHUT, 0, 0]]).repeat_interleave(size, 1)]
    real = torch.arange(inputs[0].entries.shape[1], device=lengths.device)[:, None] < lengths
    weights: list[Tensor] = []
    indices = []
    for lstm, (table, index) in zip(lstms, inputs, strict=True):
        weight_in, weight_back, bias_in, bias_back = lstm.parameters()
        indices.append((index.T + sum(len(earlier) for earlier in tables)) * real)
        tables.append(linear(table, weight_in, bias_in + bias_back))
        weights.append(weight_back)
    index, weight = torch.stack(indices, dim=1), torch.stack(weights)
    zeros = weight.new_zeros(*index.shape[1:], size)
    return lstm_scan(torch.cat(tables), index, weight, zeros, zeros)


def _last_cell(lstm: nn.RNNBase, inputs: Tensor, outputs: Tensor, real: Tensor) -> Tensor:
    """Return the cell [B, H] after the last real input, given all inputs and outputs [B, S, ...].

    The stock kernel tells it only for packed rows, and packing makes the host wait for a GPU.
    """
    weight_in, weight_back, bias_in, bias_back = lstm.parameters()
    before = pad(outputs[:, :-1], (0, 0, 1, 0))
    gates = linear(inputs, weight_in, bias_in) + linear(before, weight_back, bias_back)
    i, f, g, _ = gates.chunk(4, dim=-1)
    fading = pad((logsigmoid(f) * real[..., None])[:, 1:], (0, 0, 0, 1)).flip(1).cumsum(1).flip(1)
    return (fading.exp() * i.sigmoid() * g.tanh() * real[..., None]).sum(1)
