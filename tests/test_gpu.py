"""These need a GPU, and skip without one. `make gpu` runs them."""

import pytest
import torch

import zhaiyao
from tests.helpers.networks import DETERMINISTIC, VARIANTS, batch_for, gradients, network_of
from tests.helpers.torchrun import finish
from zhaiyao.config.settings import TrainingSettings
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.training.gradients import GradientAccumulator
from zhaiyao.training.optimizer import Optimizer

pytestmark = pytest.mark.slow

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        pytest.param("cuda", "fp32", marks=cuda),
        pytest.param("cuda", "bf16", marks=cuda),
        pytest.param("mps", "fp32", marks=mps),
    ],
)
def test_a_model_from_a_gpu_works_on_the_cpu(pairs, new_pairs, device, precision):
    model = zhaiyao.train(pairs, "m", steps=200, device=device, settings={"precision": precision})
    score = zhaiyao.evaluate(model, new_pairs).rougeL
    assert score > 85
    assert zhaiyao.evaluate("m", new_pairs).rougeL == pytest.approx(score, abs=0.5)


@cuda
@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_equal_the_cpus(variant):
    network = network_of(variant, **DETERMINISTIC).double()
    expected = gradients(network, [batch_for(network)])
    found = gradients(network.cuda(), [batch_for(network)])
    torch.testing.assert_close(found, expected, check_device=False, rtol=1e-5, atol=1e-6)


@cuda
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_never_waits_for_the_gpu(variant):
    network, settings = network_of(variant).cuda(), TrainingSettings()
    accumulator, optimizer = (
        GradientAccumulator(network, settings, ProcessGroup()),
        Optimizer(network, settings),
    )
    try:
        for mode in "default", "error":  # the first step sets things up
            torch.cuda.set_sync_debug_mode(mode)
            loss = optimizer.step(accumulator.backward([batch_for(network)], 1)[0], 0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@cuda
def test_training_recovers_when_the_gpu_is_out_of_memory(pairs, caplog):
    wide = {"embedding": 512, "encoder": 512, "training.batch_size": 1000, "batch_tokens": 10**6}
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e9 / torch.cuda.mem_get_info()[1])
    try:
        with caplog.at_level("INFO", "zhaiyao"):
            model = zhaiyao.train(pairs, steps=3, device="cuda", settings=wide | {"valid_rows": 8})
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "ran out of memory" in caplog.text
    assert model.training.steps == 3


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two CUDA devices")
def test_two_gpus_train_over_nccl(torchrun, pairs, new_pairs, save_csv):
    path = save_csv("a.csv", [("正文", "摘要"), *pairs])
    process = torchrun.start("train", path, "--out", "m", "--steps", 200, "--device", "cuda")
    assert finish(process)[0] == 0
    assert zhaiyao.evaluate("m", new_pairs).rougeL > 85
