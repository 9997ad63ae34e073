"""The contract's properties, over every preset and over mixtures of their options."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch import nn

from tests.helpers import settings_of
from tests.helpers.networks import SOURCES, VARIANTS, WRITABLE, batch_for, build, shrunk
from zhaiyao import InputError
from zhaiyao.config.combinations import check_combination
from zhaiyao.config.settings import DecodingSettings, Settings
from zhaiyao.contract import BOS, EOS, PAD, Batch
from zhaiyao.models.backend import TorchBackend
from zhaiyao.search.beam import beam_search
from zhaiyao.search.rules import Rules


def steps(network, batch):
    memory, state = network.start(torch.from_numpy(batch.sources))
    for tokens in torch.from_numpy(batch.inputs).split(1, dim=1):
        step = network.step(memory, state, tokens)
        state = step.state
        yield step


@pytest.fixture(params=VARIANTS)
def network(request):
    preset, overrides = VARIANTS[request.param]
    return build(settings_of(preset, overrides=overrides))


def check_step_by_step(network):
    batch, total = batch_for(network), 0
    for step, wanted in zip(steps(network, batch), batch.targets.T, strict=True):
        torch.testing.assert_close(step.probs.sum(-1), torch.ones(2, 1))
        assert step.attention is None or step.attention[1, 0, 4:].sum() == 0
        total -= step.probs[[0, 1], 0, wanted][wanted != PAD].log().sum()
    loss = network.loss(batch)
    assert loss.tokens == 13
    torch.testing.assert_close(total, loss.total, rtol=1e-5, atol=0)


def check_padding_and_order(network):
    batch = batch_for(network)[:3]
    alone = network.loss(Batch(*(ids[:1] for ids in batch))).total
    alone += network.loss(Batch(*(ids[1:, :4] for ids in batch))).total
    padded = Batch(*(np.pad(ids[::-1], [(0, 0), (0, 6)], constant_values=PAD) for ids in batch))
    torch.testing.assert_close(network.loss(padded).total, alone, rtol=1e-5, atol=0)


@pytest.mark.slow
def test_step_by_step_equals_teacher_forcing(network):
    check_step_by_step(network)


def test_padding_and_order_change_nothing(network):
    check_padding_and_order(network)


@pytest.mark.slow
def test_a_wide_beam_equals_brute_force(network):
    source = np.array([[4, 5, 4, EOS]])

    def score(ids):
        targets = np.array([[*ids, EOS][:3]])
        inputs = np.insert(targets[:, :-1], 0, BOS, axis=1)
        return -network.loss(Batch(source, inputs, targets)).total.item()

    backend = TorchBackend(network, torch.device("cpu"))
    wide = DecodingSettings(beam=200, length_penalty=0)
    (found,) = beam_search(backend, source, np.array([[BOS]]), Rules(wide, 3), wide)
    allowed = [ids for n in (1, 2, 3) for ids in product(range(EOS + 1, WRITABLE), repeat=n)]
    expected = {ids: score(ids) for ids in allowed}
    assert {tuple(ids): total for ids, total, _ in found} == pytest.approx(expected, rel=1e-4)


def test_every_weight_gets_a_gradient(network):
    network.train().loss(batch_for(network), teacher_forcing=0.5).total.backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_without_teacher_forcing_the_decoder_reads_its_own_predictions(network):
    batch = batch_for(network)
    guessed = batch.inputs.copy()
    for t, step in enumerate(steps(network, batch._replace(inputs=guessed[:, :-1])), 1):
        guessed[:, t] = step.probs[:, 0].argmax(-1)  # `steps` reads this very array
    free = network.loss(batch, teacher_forcing=0).total
    torch.testing.assert_close(free, network.loss(batch._replace(inputs=guessed)).total)
    assert free != network.loss(batch).total


@pytest.mark.slow
@given(
    st.fixed_dictionaries(
        {
            "layer": st.sampled_from(["lstm", "gru", "transformer"]),
            "encoder_layers": st.sampled_from([2, 3]),
            "decoder_layers": st.sampled_from([1, 2]),
            "first_state": st.sampled_from(["final", "mean", "zeros"]),
            "attention": st.sampled_from(["additive", "dot", "general", "context", "none"]),
            "query": st.sampled_from(["current", "previous"]),
            "feed": st.sampled_from(["concat", "add", "none"]),
            "tie": st.sampled_from(["none", "output", "all"]),
        }
        | dict.fromkeys(
            ["bidirectional", "copying", "coverage", "match_cues", "layer_norm"], st.booleans()
        )
    )
)
def test_any_accepted_mixture_of_options_keeps_the_contract(model):
    settings = shrunk(Settings(model=model, training={"steps": 1}))
    try:
        check_combination(settings)
    except InputError:
        assume(False)
    network = build(settings)
    check_step_by_step(network)
    check_padding_and_order(network)
    network.train().loss(batch_for(network)).total.backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_the_coverage_loss_is_the_overlap_with_earlier_attention():
    network = build(settings_of("additive-gru", overrides={"coverage": True, "coverage_loss": 3}))
    batch = batch_for(network, slice(1))
    attention = torch.cat([step.attention[0] for step in steps(network, batch)])
    overlap = torch.minimum(attention, attention.cumsum(0) - attention).sum()
    extra = network.train().loss(batch).total - network.eval().loss(batch).total
    torch.testing.assert_close(extra, 3 * overlap)


def test_the_fixed_context_stays_the_encoders_at_every_step():
    network = build(settings_of("context-gru"))
    first = network.start(torch.from_numpy(SOURCES))[1]
    *_, last = steps(network, batch_for(network))
    assert last.state.fed[:, :, 0].equal(first.stack[-1].hidden)
    assert not last.state.stack[-1].hidden.equal(first.stack[-1].hidden)


@pytest.mark.parametrize("gate", [-50, 50])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_saturated_copy_gate_keeps_all_finite(gate, dtype):
    network = build(settings_of())
    nn.init.constant_(network.decoder.gate.bias, gate)
    loss = network.train().to(dtype).loss(batch_for(network))
    loss.total.backward()
    assert loss.total / loss.tokens < 60
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
