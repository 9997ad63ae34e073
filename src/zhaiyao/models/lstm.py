"""The LSTM layers: a bidirectional one that padding cannot change, and one that carries state."""

import torch
from torch import Tensor, nn

from zhaiyao.models.embedding import Embedded
from zhaiyao.models.scan import lstm_scan

_SCAN_DEVICES = ("cpu",)  # an accelerator has a fused kernel of its own


class BidirectionalLSTM(nn.Module):
    """Two LSTMs: one reads right-padded rows, and the other each row reversed within its length.

    So both meet the padding last, with none of the cost of packed sequences.
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.left = open_lstm(inputs, size)
        self.right = open_lstm(inputs, size)

    def forward(self, tokens: Embedded, lengths: Tensor) -> Tensor:
        """Return both directions' outputs, side by side: [B, S, 2H]."""
        table, index = tokens
        rows, width = index.shape
        position = torch.arange(width, device=index.device)
        mirror = (lengths[:, None] - 1 - position) % width
        reverse = Embedded(table, index.gather(1, mirror))
        if table.device.type in _SCAN_DEVICES:
            outputs = _scan([self.left, self.right], [tokens, reverse])
        else:
            outputs = torch.stack(
                [self.left(tokens.vectors())[0], self.right(reverse.vectors())[0]]
            ).transpose(1, 2)

        # One gather undoes the reversal, puts rows first and joins the directions.
        steps = torch.stack([position.expand_as(mirror), width + mirror], dim=-1)
        wanted = steps * rows + torch.arange(rows, device=index.device)[:, None, None]
        return outputs.flatten(0, 2).index_select(0, wanted.flatten()).view(rows, width, -1)


def open_lstm(inputs: int, size: int) -> nn.LSTM:
    """Return a batch-first LSTM whose forget gates start open (Jozefowicz et al. 2015)."""
    lstm = nn.LSTM(inputs, size, batch_first=True)
    nn.init.ones_(lstm.get_parameter("bias_hh_l0")[size : 2 * size])
    return lstm


def advance(lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Read inputs [N, T, E] from a state [N, H]. Return all outputs and the last cell."""
    if inputs.shape[1] == 1:  # the layer's kernel spends longer setting up than one step takes
        hidden, cell = torch.lstm_cell(inputs[:, 0], [hidden, cell], *lstm.parameters())
        return hidden[:, None], cell
    outputs, (_, cell) = lstm(inputs, (hidden[None], cell[None]))
    return outputs, cell[0]


def _scan(lstms: list[nn.LSTM], inputs: list[Embedded]) -> Tensor:
    """Run each LSTM on its input, from a state of zeros: [D, S, B, H]."""
    tables: list[Tensor] = []
    weights: list[Tensor] = []
    indices = []
    for lstm, (table, index) in zip(lstms, inputs, strict=True):
        weight_in, weight_back, bias_in, bias_back = lstm.parameters()
        indices.append(index.T + sum(len(earlier) for earlier in tables))
        tables.append(nn.functional.linear(table, weight_in, bias_in + bias_back))
        weights.append(weight_back)
    index, weight = torch.stack(indices, dim=1), torch.stack(weights)
    zeros = weight.new_zeros(*index.shape[1:], weight.shape[-1])
    return lstm_scan(torch.cat(tables), index, weight, zeros, zeros)[0]
