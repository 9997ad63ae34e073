"""The contract's properties, and the hand-written gradient."""

import pytest
import torch
from torch import nn

from zhaiyao.config import resolve
from zhaiyao.contract import BOS, EOS, PAD, UNK
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.lstm import BidirectionalLSTM
from zhaiyao.models.pointer import Pointer
from zhaiyao.models.scan import lstm_scan

SIZE, WRITABLE = 12, 9  # 9 to 11 can only be copied, and 12 upward extend the vocabulary
SOURCES = torch.tensor([[4, 5, 6, 12, 10, 4, 5, 6, EOS], [7, 12, 13, EOS] + [PAD] * 5])
TARGETS = torch.tensor([[4, 5, 6, 12, 8, 10, 4, 5, EOS], [13, 8, UNK, EOS] + [PAD] * 5])


@pytest.fixture
def network():
    torch.manual_seed(0)
    settings = resolve(overrides={"embedding": 6, "encoder": 5, "decoder": 7}).model
    return Pointer(settings, SIZE, WRITABLE).eval()


def plain_lstm(table, index, weight, hidden, cell):
    outputs = []
    for inputs in index:
        i, f, g, o = (table[inputs] + hidden @ weight.transpose(1, 2)).chunk(4, dim=-1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        hidden = o.sigmoid() * cell.tanh()
        outputs.append(hidden)
    return torch.stack(outputs, dim=1), cell


@pytest.mark.parametrize(("steps", "directions", "rows"), [(7, 2, 3), (1, 1, 1)])
def test_the_scan_equals_autograd(steps, directions, rows):
    torch.manual_seed(0)
    shapes = (5, 16), (directions, 16, 4), (directions, rows, 4), (directions, rows, 4)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    index = torch.randint(5, (steps, directions, rows))
    ours, plain = (f(inputs[0], index, *inputs[1:]) for f in (lstm_scan, plain_lstm))
    seeds = [torch.randn_like(output) for output in plain]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, seeds), torch.autograd.grad(plain, inputs, seeds)
    )


@pytest.mark.parametrize("own_scan", [True, False], ids=["cpu", "accelerator"])
def test_the_encoder_equals_torchs_on_each_row_alone(monkeypatch, own_scan):
    monkeypatch.setattr("zhaiyao.models.lstm._SCAN_DEVICES", ["cpu"] * own_scan)
    torch.manual_seed(0)
    encoder, stock = BidirectionalLSTM(3, 4), nn.LSTM(3, 4, bidirectional=True)
    for mine, theirs in zip(encoder.parameters(), stock.parameters(), strict=True):
        theirs.data.copy_(mine)
    tokens, lengths = Embedded(torch.randn(6, 3), torch.randint(6, (3, 5))), torch.tensor([2, 5, 1])
    for row, inputs, length in zip(
        encoder(tokens, lengths), tokens.vectors(), lengths, strict=True
    ):
        torch.testing.assert_close(row[:length], stock(inputs[:length])[0])


def test_step_by_step_equals_teacher_forcing(network):
    memory, state = network.start(SOURCES)
    last, total = torch.full((2, 1), BOS), 0
    for wanted in TARGETS.T:
        step = network.step(memory, state, last)
        torch.testing.assert_close(step.log_probs.exp().sum(-1), torch.ones(2, 1))
        assert step.attention[1, 0, 4:].sum() == 0
        total -= step.log_probs[[0, 1], 0, wanted][wanted != PAD].sum()
        state, last = step.state, wanted[:, None]
    loss, count = network.loss(SOURCES, TARGETS)
    assert count == 13
    torch.testing.assert_close(total, loss)


def test_padding_and_order_change_nothing(network):
    alone = network.loss(SOURCES[:1], TARGETS[:1])[0]
    alone += network.loss(SOURCES[1:, :4], TARGETS[1:, :4])[0]
    padded = [nn.functional.pad(ids.flip(0), (0, 6), value=PAD) for ids in (SOURCES, TARGETS)]
    torch.testing.assert_close(network.loss(*padded)[0], alone)
    torch.testing.assert_close(
        network.start(padded[0])[0].states[0, :4], network.start(SOURCES[1:, :4])[0].states[0]
    )


@pytest.mark.parametrize("gate", [-50, 50])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_saturated_copy_gate_keeps_all_finite(network, gate, dtype):
    nn.init.constant_(network.gate.bias, gate)
    loss, count = network.train().to(dtype).loss(SOURCES, TARGETS)
    loss.backward()
    assert loss / count < 60
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
