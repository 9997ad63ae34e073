"""The LSTM recurrence in plain tensor operations, with its own backward pass, for the CPU.

It needs less memory than the stock kernel, and gains on it as the layer widens. Inputs are
projected once per distinct token and not once per position, and all directions share each product.
It never calls tanh, which is slower than a sigmoid: tanh(x) = 2 (sigmoid(2x) - 1/2), and the
factors of two are folded into the weights and the cell.

Axes: T steps, D directions, N sequences, H units, U distinct inputs. Gates are in torch's order:
input, forget, candidate, output.
"""

from itertools import cycle, pairwise
from typing import Any

import torch
from torch import Tensor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_CACHED = 2**19  # gates


def lstm_scan(
    table: Tensor, index: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
) -> tuple[Tensor, Tensor]:
    """Run D independent LSTMs, and return every output [T, D, N, H] and the last cell [D, N, H].

    Args:
        table: [U, 4H] projected inputs, biases included.
        index: [T, D, N] the row of `table` that each sequence reads at each step.
        weight: [D, 4H, H] recurrent weights.
        hidden: [D, N, H] the first hidden state.
        cell: [D, N, H] the first cell state.
    """
    double = _per_gate(weight, 1, 1, 2, 1)
    table, weight = table * double, weight * double[:, None]
    outputs, cell = _Scan.apply(table, index, weight, hidden, 2 * cell)  # type: ignore[no-untyped-call]
    return outputs, cell / 2


def _per_gate(weight: Tensor, *factors: float) -> Tensor:
    return weight.new_tensor(factors).repeat_interleave(weight.shape[-1])


class _Scan(torch.autograd.Function):
    """With i, f, g, o all sigmoids:  c' = f c + 4 i (g - 1/2);  h = 2 o (sigmoid(c') - 1/2).

    Views of every step are made in bulk: slicing inside the loops would cost as much as the sums.
    """

    @staticmethod
    def forward(
        ctx: Any, table: Tensor, index: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        steps, directions, rows = index.shape
        size = weight.shape[-1]
        # With no backward pass to come, every step writes over the one before.
        kept = steps if any(ctx.needs_input_grad) else 1
        gates = table.new_empty(kept, directions, rows, 4 * size)
        squashed = table.new_empty(kept, directions, rows, size)
        cells = table.new_empty(kept + 1, directions, rows, size)
        states = table.new_empty(steps + 1, directions, rows, size)
        cells[0], states[0] = cell, hidden
        recurrent = weight.transpose(1, 2).contiguous()
        centred, zero, half = torch.empty_like(cell), table.new_zeros(()), table.new_tensor(0.5)

        parts = gates.flatten(1, 2), gates, *gates.chunk(4, dim=-1), squashed
        views = cycle(zip(*(part.unbind() for part in parts), strict=True))
        loop = index.flatten(1), views, pairwise(cycle(cells)), pairwise(states)
        for inputs, (flat, gate, i, f, g, o, s), (c, cell), (h, hidden) in zip(*loop, strict=False):
            torch.index_select(table, 0, inputs, out=flat)
            gate.baddbmm_(h, recurrent).sigmoid_()
            torch.sub(g, half, out=centred)
            torch.mul(f, c, out=cell).addcmul_(i, centred, value=4)
            torch.sub(torch.sigmoid(cell, out=s), half, out=centred)
            torch.addcmul(zero, o, centred, value=2, out=hidden)

        ctx.save_for_backward(index, weight, gates, states, cells, squashed)
        ctx.distinct = len(table)
        return states[1:], cell

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        """What does not wait for a later step is done for a span of steps, while it is cached."""
        index, weight, gates, states, cells, squashed = ctx.saved_tensors
        steps, directions, rows, size = squashed.shape
        # The loop leaves out each gate's constant factor; the products around it put it back.
        scale = _per_gate(weight, 4, 1, 4, 2)
        recurrent = weight * scale[:, None]
        d_table, d_weight = gates.new_zeros(ctx.distinct, 4 * size), torch.zeros_like(weight)
        dc, dh = d_cell.clone(memory_format=torch.contiguous_format), torch.zeros_like(cells[0])
        dc_by_gate, span = dc[:, :, None], min(max(_CACHED // gates[0].numel(), 1), steps)

        d_gates = gates.new_empty(directions, span, rows, 4 * size).transpose(0, 1)
        slopes, by_gate = torch.empty_like(squashed[:span]), d_gates.unflatten(-1, (4, size))
        parts = d_gates, by_gate[..., :3, :], by_gate[..., 3, :], slopes
        views = list(zip(*(part.unbind() for part in parts), strict=True))
        for start in reversed(range(0, steps, span)):
            now = slice(start, min(start + span, steps))
            local, s = d_gates[: now.stop - start], squashed[now]
            (i, f, g, o), (di, df, dg, do) = gates[now].chunk(4, dim=-1), local.chunk(4, dim=-1)
            torch.sub(g, 0.5, out=di)
            df.copy_(cells[now])
            dg.copy_(i)
            torch.sub(s, 0.5, out=do)
            _sigmoid_backward(local, gates[now], grad_input=local)
            _sigmoid_backward(o, s, grad_input=slopes[: len(s)])

            each = list(zip(views, d_outputs[now], f, strict=False))
            for (d_gate, d_first_three, d_fourth, slope), dy, forget in reversed(each):
                dc.addcmul_(dh.add_(dy), slope, value=2)
                d_first_three.mul_(dc_by_gate)
                d_fourth.mul_(dh)
                dc.mul_(forget)
                torch.bmm(d_gate, recurrent, out=dh)

            done, before = (part.transpose(0, 1).flatten(1, 2) for part in (local, states[now]))
            d_table.index_add_(0, index[now].transpose(0, 1).flatten(), done.flatten(0, 1))
            d_weight.baddbmm_(done.mT, before)
        return d_table * scale, None, d_weight * scale[:, None], dh, dc
