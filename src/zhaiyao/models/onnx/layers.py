"""A recurrent layer as ONNX's own operator, which runs over rows of any length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# The place in torch's order of each of ONNX's gates.
_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


def read_in_onnx(
    directions: Sequence[nn.RNNBase], vectors: Tensor, lengths: Tensor
) -> tuple[Tensor, ...]:
    """Read vectors [B, S, E]. Return outputs [B, S, H], the last hidden state, and any cell."""
    kind, size = directions[0].mode, directions[0].hidden_size

    def stacked(weights: Sequence[Tensor]) -> Tensor:
        by_gate = (weight.split(size) for weight in weights)
        return torch.stack([torch.cat([gates[i] for i in _GATES[kind]]) for gates in by_gate])

    parameters = zip(*(layer.parameters() for layer in directions), strict=True)
    weight_in, weight_back, *biases = map(stacked, parameters)
    (rows, width, _), sides = vectors.shape, len(directions)
    shapes = [[width, sides, rows, size]] + [[sides, rows, size]] * (2 if kind == "LSTM" else 1)
    outputs, *finals = torch.onnx.ops.symbolic_multi_out(
        kind,
        [vectors.transpose(0, 1), weight_in, weight_back, torch.cat(biases, 1), lengths.int()],
        {"hidden_size": size, "direction": "bidirectional" if sides == 2 else "forward"}
        | ({"linear_before_reset": 1} if kind == "GRU" else {}),
        dtypes=[vectors.dtype] * len(shapes),
        shapes=shapes,
    )
    return outputs.permute(2, 0, 1, 3).flatten(2), *(f.transpose(0, 1).flatten(1) for f in finals)
