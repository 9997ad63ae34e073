"""The LSTM recurrence in plain tensor operations, with its own backward pass, for the CPU.

It needs less memory than the stock kernel, and gains on it as the layer widens. Inputs are
projected once per distinct token and not once per position, all directions share each product, and
the weight gradient is one product at the end. It never calls tanh, which is slower than a sigmoid:
tanh(x) = 2 (sigmoid(2x) - 1/2), and the factors of two are folded into the weights and the cell.

Axes: T steps, D directions, N sequences, H units, U distinct inputs. Gates are in torch's order:
input, forget, candidate, output.
"""

from typing import Any

import torch
from torch import Tensor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input


def lstm_scan(
    table: Tensor, index: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
) -> tuple[Tensor, Tensor]:
    """Run D independent LSTMs, and return every output [D, T, N, H] and the last cell [D, N, H].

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
        gates = table.new_empty(directions, kept, rows, 4 * size).expand(-1, steps, -1, -1)
        squashed = table.new_empty(kept, directions, rows, size).expand(steps, -1, -1, -1)
        states = table.new_empty(directions, steps + 1, rows, size)
        cells = table.new_empty(steps + 1, directions, rows, size)
        cells[0], states[:, 0] = cell, hidden
        recurrent = weight.transpose(1, 2).contiguous()
        sums, centred = table.new_empty(directions, rows, 4 * size), torch.empty_like(cells[0])
        flat_sums, zero, half = sums.flatten(0, 1), table.new_zeros(()), table.new_tensor(0.5)

        i, f, g, o = (part.unbind(1) for part in gates.chunk(4, dim=-1))
        gate, h, c, s = gates.unbind(1), states.unbind(1), cells.unbind(), squashed.unbind()
        for t, inputs in enumerate(index.flatten(1)):
            torch.index_select(table, 0, inputs, out=flat_sums)
            torch.sigmoid(sums.baddbmm_(h[t], recurrent), out=gate[t])
            torch.sub(g[t], half, out=centred)
            torch.mul(f[t], c[t], out=c[t + 1]).addcmul_(i[t], centred, value=4)
            torch.sub(torch.sigmoid(c[t + 1], out=s[t]), half, out=centred)
            torch.addcmul(zero, o[t], centred, value=2, out=h[t + 1])

        ctx.save_for_backward(index, weight, gates, states, cells, squashed)
        ctx.distinct = len(table)
        return states[:, 1:], cells[-1]

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        index, weight, gates, states, cells, squashed = ctx.saved_tensors
        # The loop leaves out each gate's constant factor; the products around it put it back.
        scale = _per_gate(weight, 4, 1, 4, 2)
        recurrent = weight * scale[:, None]
        dc, dh = d_cell.clone(memory_format=torch.contiguous_format), torch.zeros_like(cells[0])
        work, half = torch.empty_like(dh), dh.new_tensor(0.5)
        d_gate = dh.new_empty(gates[:, 0].shape)

        di, df, dg, do = d_gate.chunk(4, dim=-1)
        i, f, g, o = (part.unbind(1) for part in gates.chunk(4, dim=-1))
        gate, dy, c, s = gates.unbind(1), d_outputs.unbind(1), cells.unbind(), squashed.unbind()
        for t in reversed(range(len(gate))):
            dh.add_(dy[t])
            _sigmoid_backward(torch.mul(dh, o[t], out=work), s[t], grad_input=work)
            dc.add_(work, alpha=2)
            torch.mul(dh, torch.sub(s[t], half, out=work), out=do)
            torch.mul(dc, torch.sub(g[t], half, out=work), out=di)
            torch.mul(dc, c[t], out=df)
            torch.mul(dc, i[t], out=dg)
            dc.mul_(f[t])
            # The step's gates are no longer needed, so their gradients take their place.
            _sigmoid_backward(d_gate, gate[t], grad_input=gate[t])
            torch.bmm(gate[t], recurrent, out=dh)

        d_table = gates.new_zeros(ctx.distinct, gates.shape[-1])
        d_table.index_add_(0, index.transpose(0, 1).flatten(), gates.flatten(0, 2))
        d_weight = gates.flatten(1, 2).transpose(1, 2) @ states[:, :-1].flatten(1, 2)
        return d_table * scale, None, d_weight * scale[:, None], dh, dc
