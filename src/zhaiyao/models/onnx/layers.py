"""Exporting a recurrent layer as ONNX's LSTM or GRU operator, which takes rows of any length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# For each gate in ONNX's order, its index in torch's order.
_GATE_ORDER = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


def onnx_rnn(
    directions: Sequence[nn.RNNBase], vectors: Tensor, lengths: Tensor
) -> tuple[Tensor, ...]:
    """Emit the operator for a layer's D directions, over vectors [B, S, E] with lengths [B].

    Returns the outputs [B, S, D * H], the final hidden state [B, D * H], and an LSTM's final cell.
    """
    kind, size = directions[0].mode, directions[0].hidden_size

    def stacked(weights: Sequence[Tensor]) -> Tensor:
        by_gate = (weight.split(size) for weight in weights)
        return torch.stack([torch.cat([gates[i] for i in _GATE_ORDER[kind]]) for gates in by_gate])

    parameters = zip(*(layer.parameters() for layer in directions), strict=True)
    weight_ih, weight_hh, *biases = map(stacked, parameters)
    state_shape = [len(directions), vectors.size(0), size]
    shapes = [[vectors.size(1), *state_shape]] + [state_shape] * (2 if kind == "LSTM" else 1)
    outputs, *finals = torch.onnx.ops.symbolic_multi_out(
        kind,
        [vectors.transpose(0, 1), weight_ih, weight_hh, torch.cat(biases, 1), lengths.int()],
        {"hidden_size": size, "direction": "bidirectional" if len(directions) == 2 else "forward"}
        | ({"linear_before_reset": 1} if kind == "GRU" else {}),
        dtypes=[vectors.dtype] * len(shapes),
        shapes=shapes,
    )
    return outputs.permute(2, 0, 1, 3).flatten(2), *(f.transpose(0, 1).flatten(1) for f in finals)
