"""Single LSTM and GRU layers, and three ways to run them: a step, a sequence, and padded rows."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, logsigmoid, pad

from zhaiyao.contract import map_arrays
from zhaiyao.models.devices import full_precision, on_host
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.kernels.products import Operand, shared_linear
from zhaiyao.models.kernels.scan import lstm_scan
from zhaiyao.models.onnx.layers import onnx_rnn

_SATURATED = 1e4  # a logit whose sigmoid is exactly 1, or exactly 0 when negated


class LayerState(NamedTuple):
    hidden: Tensor
    cell: Tensor | None  # a GRU has none


def new_layer(kind: str, input_size: int, hidden_size: int) -> nn.RNNBase:
    """Return a batch-first layer. An LSTM's forget gates start open (Jozefowicz et al. 2015)."""
    if kind == "gru":
        return nn.GRU(input_size, hidden_size, batch_first=True)
    lstm = nn.LSTM(input_size, hidden_size, batch_first=True)
    nn.init.ones_(lstm.get_parameter("bias_hh_l0")[hidden_size : 2 * hidden_size])
    return lstm


def step(
    layer: nn.RNNBase, inputs: Tensor, state: LayerState, weights: Sequence[Operand] = ()
) -> LayerState:
    """Return the state [N, H] after one input [N, E], as `nn.LSTMCell` or `nn.GRUCell` would.

    The layer's own kernel would spend longer setting up than this takes. `weights` may replace the
    layer's `weight_ih` and `weight_hh`.
    """
    *own_weights, bias_ih, bias_hh = layer.parameters()
    weight_ih, weight_hh = weights or own_weights
    from_input = shared_linear(inputs, weight_ih, bias_ih)
    from_hidden = shared_linear(state.hidden, weight_hh, bias_hh)
    if state.cell is None:
        input_gates, input_candidate = from_input.split(2 * layer.hidden_size, dim=-1)
        hidden_gates, hidden_candidate = from_hidden.split(2 * layer.hidden_size, dim=-1)
        reset, update = (input_gates + hidden_gates).sigmoid().chunk(2, dim=-1)
        candidate = torch.addcmul(input_candidate, reset, hidden_candidate).tanh()
        return LayerState(candidate + update * (state.hidden - candidate), None)
    i, f, g, o = (from_input + from_hidden).chunk(4, dim=-1)
    cell = torch.addcmul(f.sigmoid() * state.cell, i.sigmoid(), g.tanh())
    return LayerState(o.sigmoid() * cell.tanh(), cell)


def run_sequence(layer: nn.RNNBase, inputs: Tensor, state: LayerState) -> tuple[Tensor, LayerState]:
    """Run inputs [N, T, E] from a state [N, H]. Return outputs [N, T, H] and the final state."""
    dtype = next(layer.parameters()).dtype  # torch's RNN kernels are not trusted with bfloat16
    first = map_arrays(lambda tensor: tensor[None].to(dtype).contiguous(), state)
    with full_precision(inputs):
        outputs, last = layer(
            inputs.to(dtype), first.hidden if state.cell is None else tuple(first)
        )
    return outputs, LayerState(outputs[:, -1], None if state.cell is None else last[1][0])


def run_padded(
    directions: Sequence[nn.RNNBase],
    embedded: Embedded,
    lengths: Tensor,
    need_cell: bool,
    scan: bool = True,
) -> tuple[Tensor, LayerState]:
    """Run the D directions (one or two) of a layer over right-padded rows, from a zero state.

    The backward direction reads each row reversed within its length. Both directions then meet the
    padding last, without the cost that packed sequences have on a CPU.

    Args:
        embedded: the inputs [B, S, E].
        lengths: [B] the number of real tokens in each row.
        need_cell: if False, the state's cell may be None even for an LSTM.
        scan: whether an LSTM on a CPU runs on `lstm_scan`, and not on torch's kernel.

    Returns:
        The outputs [B, S, D * H], and the state [B, D * H] after each row's last real token.
    """
    if torch.compiler.is_exporting():
        states, hidden, *cell = onnx_rnn(directions, embedded.vectors(), lengths)
        return states, LayerState(hidden, cell[0] if cell else None)
    rows, width = embedded.indices.shape
    position = torch.arange(width, device=lengths.device).expand(rows, -1)
    orders = [position, (lengths[:, None] - 1 - position) % width][: len(directions)]
    table = embedded.table.to(next(directions[0].parameters()).dtype)
    inputs = [Embedded(table, embedded.indices.gather(1, order)) for order in orders]
    is_lstm, cells = isinstance(directions[0], nn.LSTM), None
    with full_precision(table):
        if scan and is_lstm and on_host(table):
            outputs, cells = _scan_lstms(directions, inputs, lengths)
            cells = cells.transpose(0, 1).flatten(1)
        else:
            vectors = list(map(Embedded.vectors, inputs))
            by_direction = [layer(x)[0] for layer, x in zip(directions, vectors, strict=True)]
            outputs = torch.stack(by_direction).permute(2, 0, 1, 3)  # [S, D, B, H], as the scan's
            if is_lstm and need_cell:
                masks = repeat(position < lengths[:, None])
                cells = torch.cat([*map(_final_cell, directions, vectors, by_direction, masks)], 1)

    # One gather undoes the reversal, puts the batch axis first and concatenates the directions.
    offsets = torch.arange(len(orders) * rows, device=lengths.device).view(-1, rows).T  # [B, D]
    order = torch.stack(orders, dim=-1) * offsets.numel() + offsets[:, None]  # [B, S, D]
    last = (lengths[:, None] - 1) * offsets.numel() + offsets  # [B, D]
    states, hidden = _Permute.apply(outputs.flatten(0, 2), order.flatten(), last.flatten())  # type: ignore[no-untyped-call]
    return states.view(rows, width, -1), LayerState(hidden.view(rows, -1), cells)


class _Permute(torch.autograd.Function):
    """Returns `vectors[order]` and `vectors[extra]`, where `order` is a permutation.

    The backward pass applies the inverse permutation. Autograd would add each gradient onto zeros.
    """

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, order: Tensor, extra: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(order, extra)
        return vectors.index_select(0, order), vectors.index_select(0, extra)

    @staticmethod
    def backward(ctx: Any, d_permuted: Tensor, d_extra: Tensor) -> tuple[Tensor | None, ...]:
        order, extra = ctx.saved_tensors
        inverse = torch.empty_like(order).scatter_(
            0, order, torch.arange(len(order), device=order.device)
        )
        return d_permuted.index_select(0, inverse).index_add_(0, extra, d_extra), None, None


def _scan_lstms(
    lstms: Sequence[nn.RNNBase], inputs: list[Embedded], lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Run each of D LSTMs on its own input [B, S, E], with the CPU kernel `lstm_scan`.

    Returns the outputs [S, D, B, H], and the cells [D, B, H] after each row's last real token.
    """
    size = lstms[0].hidden_size
    # Padding reads row 0, which closes the input gate and opens the forget gate: the cell is kept.
    padding_gates = inputs[0].table.new_tensor([[-_SATURATED, _SATURATED, 0, 0]])
    tables = [padding_gates.repeat_interleave(size, 1)]
    indices = []
    mask = torch.arange(inputs[0].indices.shape[1], device=lengths.device)[:, None] < lengths
    for lstm, (table, index) in zip(lstms, inputs, strict=True):
        weight_ih, _, bias_ih, bias_hh = lstm.parameters()
        indices.append(torch.where(mask, index.T + sum(map(len, tables)), 0))
        tables.append(linear(table, weight_ih, bias_ih + bias_hh))
    weight_hh = torch.stack([lstm.get_parameter("weight_hh_l0") for lstm in lstms])
    zeros = weight_hh.new_zeros(len(lstms), len(lengths), size)
    return lstm_scan(torch.cat(tables), torch.stack(indices, dim=1), weight_hh, zeros, zeros)


def _final_cell(lstm: nn.RNNBase, inputs: Tensor, outputs: Tensor, mask: Tensor) -> Tensor:
    """Recompute an LSTM's cell [B, H] after each row's last real token.

    It takes all inputs [B, S, E] and outputs [B, S, H], and a mask [B, S] of the real tokens.
    `nn.LSTM` returns that cell only for packed sequences, and packing synchronizes with a GPU.
    """
    weight_ih, weight_hh, bias_ih, bias_hh = lstm.parameters()
    previous = pad(outputs[:, :-1], (0, 0, 1, 0))
    gates = linear(inputs, weight_ih, bias_ih) + linear(previous, weight_hh, bias_hh)
    i, f, g, _ = gates.chunk(4, dim=-1)
    # Each position's contribution decays by the product of all the later forget gates.
    log_decay = pad((logsigmoid(f) * mask[..., None])[:, 1:], (0, 0, 0, 1)).flip(1).cumsum(1)
    return (log_decay.flip(1).exp() * i.sigmoid() * g.tanh() * mask[..., None]).sum(1)
