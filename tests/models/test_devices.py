"""What a GPU would run, tried without one. The meta device has no values to be read."""

import pytest
import torch

import zhaiyao
from tests.helpers.networks import DETERMINISTIC, VARIANTS, batch_for, gradients, network_of
from zhaiyao.config.settings import TrainingSettings
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.models.devices import choose_device
from zhaiyao.training.gradients import GradientAccumulator
from zhaiyao.training.losses import LossHistory
from zhaiyao.training.optimizer import Optimizer


@pytest.fixture
def use_gpu_code_path(monkeypatch):
    return lambda: monkeypatch.setattr("zhaiyao.models.devices._HOST_DEVICE_TYPES", [])


@pytest.mark.slow
def test_a_gpu_is_used_only_when_it_is_asked_for(monkeypatch, pairs, tiny):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(zhaiyao.InputError, match="cuda is not available"):
        choose_device("cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("auto").type == "mps"
    model = zhaiyao.train(pairs[:20], steps=1, settings=tiny)
    assert all(weight.is_cpu for weight in model.backend.network.parameters())

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [str(choose_device(name)) for name in ("auto", "cuda:1")] == ["cuda:0", "cuda:1"]
    for name, value in {
        "RANK": "3",
        "WORLD_SIZE": "4",
        "LOCAL_RANK": "1",
        "MASTER_ADDR": "a",
    }.items():
        monkeypatch.setenv(name, value)
    assert str(choose_device("cuda")) == "cuda:1"


@pytest.mark.slow
@pytest.mark.parametrize("forcing", [1, 0.5])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_never_reads_from_the_device(variant, forcing):
    network, settings = network_of(variant).to("meta"), TrainingSettings(carry_state=True)
    loss, _ = GradientAccumulator(network, settings, ProcessGroup()).backward(
        [batch_for(network)], forcing
    )
    losses = LossHistory([1.0])
    losses.add(Optimizer(network, settings).step(loss, 0.1))
    with pytest.raises(NotImplementedError, match="meta"):
        losses.read()


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_gpu_code_path_gives_the_cpus_gradients(variant, use_gpu_code_path):
    network = network_of(variant, **DETERMINISTIC).double()
    expected = gradients(network, [batch_for(network)])
    use_gpu_code_path()
    torch.testing.assert_close(gradients(network, [batch_for(network)]), expected)


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_bf16_stays_near_fp32(variant, on_gpu, use_gpu_code_path):
    network = network_of(variant, **DETERMINISTIC)
    loss, exact = gradients(network, [batch_for(network)])
    if on_gpu:
        use_gpu_code_path()
    near, rough = gradients(network, [batch_for(network)], precision="bf16")
    assert near.item() == pytest.approx(loss.item(), rel=0.02)
    assert 0 < (rough - exact).norm() < 0.15 * exact.norm()


@pytest.mark.parametrize("variant", VARIANTS)
def test_bf16_works_with_scheduled_sampling(variant):
    network = network_of(variant)
    accumulator = GradientAccumulator(network, TrainingSettings(precision="bf16"), ProcessGroup())
    assert accumulator.backward([batch_for(network)], 0.5)[0].isfinite()


@pytest.mark.slow
def test_the_gpu_code_path_gives_the_cpus_losses_over_a_run(pairs, tiny, use_gpu_code_path):
    options = {"steps": 45, "settings": tiny | DETERMINISTIC}
    expected = zhaiyao.train(pairs[:200], **options).training.losses
    use_gpu_code_path()
    assert zhaiyao.train(pairs[:200], **options).training.losses == pytest.approx(expected, 1e-3)
