"""The hand-written CPU kernels against plain versions of them."""

import pytest
import torch

from tests.helpers.networks import same_gradients
from zhaiyao.config.settings import Settings
from zhaiyao.contract import PAD, Batch
from zhaiyao.models.kernels.dropout import Dropout
from zhaiyao.models.kernels.scan import lstm_scan
from zhaiyao.models.network import Seq2Seq

pytestmark = pytest.mark.usefixtures("seeded")


def plain_lstm(table, index, weight, hidden, cell):
    outputs = []
    for inputs in index:
        i, f, g, o = (table[inputs] + hidden @ weight.transpose(1, 2)).chunk(4, dim=-1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        hidden = o.sigmoid() * cell.tanh()
        outputs.append(hidden)
    return torch.stack(outputs), cell


@pytest.mark.parametrize(("steps", "directions", "rows"), [(7, 2, 3), (1, 1, 1)])
def test_the_scan_equals_autograd(monkeypatch, steps, directions, rows):
    monkeypatch.setattr("zhaiyao.models.kernels.scan._CHUNK_ELEMENTS", 300)  # spans of three steps
    shapes = (5, 16), (directions, 16, 4), (directions, rows, 4), (directions, rows, 4)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    index = torch.randint(5, (steps, directions, rows))
    ours, plain = (f(inputs[0], index, *inputs[1:]) for f in (lstm_scan, plain_lstm))
    seeds = [torch.randn_like(output) for output in plain]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, seeds), torch.autograd.grad(plain, inputs, seeds)
    )


@pytest.mark.parametrize("attention", ["general", "additive"])
@pytest.mark.parametrize("feed", ["none", "concat"])
@pytest.mark.parametrize("layer", ["lstm", "gru"])
def test_gathered_gradients_equal_autograds(monkeypatch, layer, feed, attention):
    monkeypatch.setattr(
        "zhaiyao.models.kernels.additive._CHUNK_ELEMENTS", 50
    )  # two rows at a time, at most
    shape = {"embedding": 3, "encoder": 4, "decoder": 4, "layer": layer}
    settings = Settings(model=shape | {"feed": feed, "attention": attention})
    network = Seq2Seq(settings, 9, 9, 9).double()
    sources, targets = torch.randint(4, 9, (4, 6)), torch.randint(4, 9, (4, 6))
    for row, length in enumerate([6, 2, 4, 3]):
        sources[row, 7 - length :] = targets[row, length:] = PAD
    ours = network.loss(Batch(sources.numpy(), targets[:, :-1].numpy(), targets[:, 1:].numpy()))

    monkeypatch.setattr("zhaiyao.models.attention.shared", lambda tensor: tensor)
    (memory, state), plain = network.start(sources), 0
    for token, wanted in zip(targets.T[:-1], targets.T[1:], strict=True):
        probs, state, *_ = network.step(memory, state, token[:, None])
        plain -= probs[range(4), 0, wanted][wanted != PAD].log().sum()
    torch.testing.assert_close(ours.total, plain)
    same_gradients(ours.total, plain, list(network.parameters()))


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = Dropout(0.3)(torch.ones(301, 333))
    assert (kept == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert kept.max() == pytest.approx(1 / 0.7, rel=1e-4)
