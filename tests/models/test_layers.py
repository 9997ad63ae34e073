"""Each part of the network against a plain version of it."""

import math

import pytest
import torch
from torch import nn

from tests.helpers.networks import same_gradients
from zhaiyao.config.settings import ModelSettings, Settings
from zhaiyao.models.attention import Attention
from zhaiyao.models.backend import _topk
from zhaiyao.models.embedding import Embedded
from zhaiyao.models.encoded import Encoded
from zhaiyao.models.layers import LayerState, new_layer, run_sequence, step
from zhaiyao.models.network import Seq2Seq
from zhaiyao.models.output import Output
from zhaiyao.models.recurrent import RecurrentEncoder

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize(("layer", "own_scan"), [("lstm", True), ("lstm", False), ("gru", False)])
def test_the_encoder_equals_torchs_on_each_row_alone(monkeypatch, layer, own_scan, bidirectional):
    monkeypatch.setattr("zhaiyao.models.devices._HOST_DEVICE_TYPES", ["cpu"] if own_scan else [])
    shape = {"embedding": 3, "encoder": 4, "encoder_layers": 3, "bidirectional": bidirectional}
    encoder = RecurrentEncoder(ModelSettings(layer=layer, **shape))
    stock = getattr(nn, layer.upper())(3, 4, 3, bidirectional=bidirectional)
    for mine, theirs in zip(encoder.parameters(), stock.parameters(), strict=True):
        theirs.data.copy_(mine)
    tokens, lengths = Embedded(torch.randn(6, 3), torch.randint(6, (3, 5))), [2, 5, 1]
    encoded = encoder(tokens, torch.arange(5) < torch.tensor(lengths)[:, None])
    ours, expected = [], []
    for row, length in enumerate(lengths):
        outputs, finals = stock(tokens.vectors()[row, :length])
        ours.append(encoded.states[row, :length])
        expected.append(outputs)
        for part, final in enumerate(finals if layer == "lstm" else [finals]):
            ours.append(torch.stack([state[part][row] for state in encoded.finals]))
            expected.append(final.view(3, -1))
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        torch.autograd.grad(sum(part.sin().sum() for part in ours), list(encoder.parameters())),
        torch.autograd.grad(sum(part.sin().sum() for part in expected), list(stock.parameters())),
    )


@pytest.mark.parametrize("kind", ["dot", "general", "additive"])
def test_attention_follows_the_papers(kind):
    attention = Attention(ModelSettings(encoder=4, decoder=4, attention=kind, coverage=True))
    nn.init.normal_(attention.coverage)
    states, query, covered = torch.randn(5, 4), torch.randn(4), torch.rand(5)
    if kind == "additive":
        sums = (
            attention.key(states) + attention.query(query) + covered[:, None] * attention.coverage
        )
        scores = attention.score(sums.tanh())[:, 0]
    else:
        scores = states @ (query if kind == "dot" else attention.query(query) / 2)
        scores = scores + attention.coverage * covered
    source = attention.start(Encoded(states[None], torch.zeros(1, 5)))
    attended = attention(source, query.view(1, 1, 1, 4), None, covered.view(1, 1, 1, 5))
    torch.testing.assert_close(attended.context.flatten(), scores.softmax(0) @ states)


@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_a_single_step_equals_torchs(kind):
    layer, inputs = new_layer(kind, 3, 4), torch.randn(2, 1, 3)
    state = LayerState(torch.randn(2, 4), torch.randn(2, 4) if kind == "lstm" else None)
    torch.testing.assert_close(
        step(layer, inputs[:, 0], state), run_sequence(layer, inputs, state)[1]
    )


@pytest.mark.parametrize("size", [2168, 50_001])
def test_the_best_candidates_are_those_of_topk(size):
    probs = torch.randperm(40 * size).float().view(10, 4, size)
    probs[0, 0, -1] = 1e9
    torch.testing.assert_close(_topk(probs, 5), tuple(probs.topk(5)))


def test_label_smoothing_equals_torchs():
    output = Output(ModelSettings(label_smoothing=0.2), 4, 9)
    nn.init.normal_(output.bias)
    features, targets = torch.randn(6, 4, requires_grad=True), torch.randint(9, (6,))
    for training, share in (True, 0.2), (False, 0):
        log_prob, _ = output.train(training).log_prob(features, None, targets)
        logits = output.logits(features, None)
        loss = nn.functional.cross_entropy(logits, targets, reduction="none", label_smoothing=share)
        torch.testing.assert_close(-log_prob, loss)
        same_gradients(-log_prob, loss, [features, *output.parameters()])


@pytest.mark.parametrize("count", [10, 999])
def test_the_sampled_softmax_estimates_the_whole_one(count):
    output = Output(ModelSettings(sampled_softmax=count), 4, 60)
    features, targets = torch.randn(6, 4), torch.randint(60, (6,))
    draws = [output.log_prob(features, None, targets) for _ in range(300)]
    assert draws[0][1].shape[1] == min(len(targets.unique()) + count, 60)
    estimate = torch.stack([(-log_prob).exp() for log_prob, _ in draws]).mean(0)
    exact = (-output.eval().log_prob(features, None, targets)[0]).exp()
    torch.testing.assert_close(estimate, exact, rtol=0.03, atol=0)


def test_initialisations():
    def weights(init):
        return dict(Seq2Seq(Settings(model={"init": init}), 50, 50, 50).named_parameters())

    assert all(0.07 < weight.abs().max() <= 0.08 for weight in weights("uniform").values())
    largest = weights("xavier")["encoder.layers.0.0.weight_hh_l0"].abs().max().item()
    assert largest == pytest.approx(math.sqrt(6 / (128 + 4 * 128)), rel=0.01)


def test_tying_shares_weights():
    def size(tie):
        network = Seq2Seq(Settings(model={"tie": tie}), 1000, 1000, 1000)
        return sum(len(weight) == 1000 and weight.ndim == 2 for weight in network.parameters())

    assert [size(tie) for tie in ("none", "output", "all")] == [3, 2, 1]
