"""Replaces `nn.LSTM` in the encoder on a CPU: the recurrence, with a hand-written backward pass.

It needs less memory than torch's kernel, and gains on it in speed as the layer widens. Inputs are
projected once per distinct token and not once per position, and all directions share each batched
product. It never calls tanh, which is slower than a sigmoid: tanh(x) = 2 (sigmoid(2x) - 1/2), and
the factors of two are folded into the weights and the cell.

Axes: T steps, D directions, N sequences, H units, U distinct inputs. Gates are in torch's order:
input (i), forget (f), candidate (g), output (o).
"""

from itertools import cycle, pairwise
from typing import Any

import torch
from torch import Tensor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_CHUNK_ELEMENTS = 2**19  # gate values that the backward pass handles at a time


def lstm_scan(
    table: Tensor, index: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
) -> tuple[Tensor, Tensor]:
    """Run D independent LSTMs, and return every output [T, D, N, H] and the last cell [D, N, H].

    Args:
        table: [U, 4H] projected inputs, biases included.
        index: [T, D, N] the row of `table` that each sequence reads at each step.
        weight: [D, 4H, H] recurrent weights.
        hidden: [D, N, H] the initial hidden state.
        cell: [D, N, H] the initial cell state.
    """
    double_g = _per_gate(weight, 1, 1, 2, 1)
    table, weight = table * double_g, weight * double_g[:, None]
    outputs, cell = _LSTMScan.apply(table, index, weight, hidden, 2 * cell)  # type: ignore[no-untyped-call]
    return outputs, cell / 2


def _per_gate(weight: Tensor, *factors: float) -> Tensor:
    """Return a vector [4H] that repeats each gate's factor for all of its units."""
    return weight.new_tensor(factors).repeat_interleave(weight.shape[-1])


def _by_step(*tensors: Tensor) -> list[tuple[Tensor, ...]]:
    """Return views of each step of tensors [T, ...]. Slicing per step costs as much as the math."""
    return list(zip(*(tensor.unbind() for tensor in tensors), strict=True))


class _LSTMScan(torch.autograd.Function):
    """The recurrence, where i, f, g and o are all sigmoids and c is twice the usual cell.

    c' = f c + 4 i (g - 1/2);   s = sigmoid(c');   h' = 2 o (s - 1/2)
    """

    @staticmethod
    def forward(
        ctx: Any, table: Tensor, index: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        steps, directions, rows = index.shape
        size = weight.shape[-1]
        # With no backward pass to come, every step overwrites the buffers of the one before.
        saved_steps = steps if any(ctx.needs_input_grad) else 1
        gates = table.new_empty(saved_steps, directions, rows, 4 * size)
        cell_sigmoids = table.new_empty(saved_steps, directions, rows, size)
        cells = table.new_empty(saved_steps + 1, directions, rows, size)
        states = table.new_empty(steps + 1, directions, rows, size)
        cells[0], states[0] = cell, hidden
        recurrent = weight.transpose(1, 2).contiguous()
        centered, zero, half = torch.empty_like(cell), table.new_zeros(()), table.new_tensor(0.5)

        views = cycle(_by_step(gates.flatten(1, 2), gates, *gates.chunk(4, dim=-1), cell_sigmoids))
        for inputs, (flat_gate, gate, i, f, g, o, s), (c, next_c), (h, next_h) in zip(
            index.flatten(1), views, pairwise(cycle(cells)), pairwise(states), strict=False
        ):
            torch.index_select(table, 0, inputs, out=flat_gate)
            gate.baddbmm_(h, recurrent).sigmoid_()
            torch.sub(g, half, out=centered)
            torch.mul(f, c, out=next_c).addcmul_(i, centered, value=4)
            torch.sub(torch.sigmoid(next_c, out=s), half, out=centered)
            torch.addcmul(zero, o, centered, value=2, out=next_h)

        ctx.save_for_backward(index, weight, gates, states, cells, cell_sigmoids)
        ctx.table_rows = len(table)
        return states[1:], next_c

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate through time, in chunks of steps that fit in the cache.

        Whatever does not depend on a later step is computed for a whole chunk at once.
        """
        index, weight, gates, states, cells, cell_sigmoids = ctx.saved_tensors
        steps, directions, rows, size = cell_sigmoids.shape
        # The loop leaves out each gate's constant factor; the products around it put it back.
        scale = _per_gate(weight, 4, 1, 4, 2)
        recurrent = weight * scale[:, None]
        d_table, d_weight = gates.new_zeros(ctx.table_rows, 4 * size), torch.zeros_like(weight)
        dc, dh = d_cell.clone(memory_format=torch.contiguous_format), torch.zeros_like(cells[0])
        dc_by_gate = dc[:, :, None]
        chunk_size = min(max(_CHUNK_ELEMENTS // gates[0].numel(), 1), steps)

        d_gates = gates.new_empty(directions, chunk_size, rows, 4 * size).transpose(0, 1)
        slopes = torch.empty_like(cell_sigmoids[:chunk_size])  # of h with respect to c, over 2
        by_gate = d_gates.unflatten(-1, (4, size))
        views = _by_step(d_gates, by_gate[..., :3, :], by_gate[..., 3, :], slopes)
        for start in reversed(range(0, steps, chunk_size)):
            chunk = slice(start, min(start + chunk_size, steps))
            d_chunk, s = d_gates[: chunk.stop - start], cell_sigmoids[chunk]
            (i, f, g, o), (di, df, dg, do) = gates[chunk].chunk(4, -1), d_chunk.chunk(4, -1)
            # First the local derivatives, which the loop then multiplies by dc or dh.
            torch.sub(g, 0.5, out=di)
            df.copy_(cells[chunk])
            dg.copy_(i)
            torch.sub(s, 0.5, out=do)
            _sigmoid_backward(d_chunk, gates[chunk], grad_input=d_chunk)
            _sigmoid_backward(o, s, grad_input=slopes[: len(s)])

            chunk_steps = list(zip(views, d_outputs[chunk], f, strict=False))
            for (d_gate, d_ifg, d_o, slope), d_output, forget in reversed(chunk_steps):
                dc.addcmul_(dh.add_(d_output), slope, value=2)
                d_ifg.mul_(dc_by_gate)
                d_o.mul_(dh)
                dc.mul_(forget)
                torch.bmm(d_gate, recurrent, out=dh)

            d_flat, previous = (x.transpose(0, 1).flatten(1, 2) for x in (d_chunk, states[chunk]))
            d_table.index_add_(0, index[chunk].transpose(0, 1).flatten(), d_flat.flatten(0, 1))
            d_weight.baddbmm_(d_flat.mT, previous)
        return d_table * scale, None, d_weight * scale[:, None], dh, dc
