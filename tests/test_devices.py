"""What a GPU would run, tried without one. The meta device has no values to be read."""

import pytest
import torch
from helpers import settings_of
from test_network import VARIANTS, batch_for, build

import zhaiyao
from zhaiyao.config.derived import for_gpus
from zhaiyao.config.settings import TrainingSettings
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.models.devices import choose_device
from zhaiyao.models.network import Seq2Seq
from zhaiyao.training.gradients import GradientAccumulator
from zhaiyao.training.losses import LossHistory
from zhaiyao.training.optimizer import Optimizer

STEADY = {"dropout": 0, "token_dropout": 0, "sampled_softmax": 0}


def network_of(variant, **changes):
    preset, options = VARIANTS[variant]
    return build(settings_of(preset, overrides=options | changes)).train()


def gradients(network, batches, **settings):
    loss, _ = GradientAccumulator(network, TrainingSettings(**settings), ProcessGroup()).backward(
        batches, 1
    )
    return loss, torch.cat([w.grad.flatten() for w in network.parameters() if w.grad is not None])


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    return lambda: monkeypatch.setattr("zhaiyao.models.devices._HOST", [])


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


@pytest.mark.parametrize("forcing", [1, 0.5])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_never_reads_from_the_device(variant, forcing):
    network, settings = network_of(variant).to("meta"), TrainingSettings(carry_state=True)
    loss, _ = GradientAccumulator(network, settings, ProcessGroup()).backward(
        [batch_for(network)], forcing
    )
    losses = LossHistory([1.0])
    losses.add(Optimizer(network, settings).update(loss, 0.1))
    with pytest.raises(NotImplementedError, match="meta"):
        losses.read()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_gpus_way_gives_the_cpus_gradients(variant, as_on_a_gpu):
    network = network_of(variant, **STEADY).double()
    expected = gradients(network, [batch_for(network)])
    as_on_a_gpu()
    torch.testing.assert_close(gradients(network, [batch_for(network)]), expected)


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_bf16_stays_near_fp32(variant, on_gpu, as_on_a_gpu):
    network = network_of(variant, **STEADY)
    loss, exact = gradients(network, [batch_for(network)])
    if on_gpu:
        as_on_a_gpu()
    near, rough = gradients(network, [batch_for(network)], precision="bf16")
    assert near.item() == pytest.approx(loss.item(), rel=0.02)
    assert 0 < (rough - exact).norm() < 0.15 * exact.norm()


@pytest.mark.parametrize("variant", VARIANTS)
def test_bf16_trains_on_its_own_guesses(variant):
    network = network_of(variant)
    taken = GradientAccumulator(network, TrainingSettings(precision="bf16"), ProcessGroup())
    assert taken.backward([batch_for(network)], 0.5)[0].isfinite()


def test_a_whole_run_goes_a_gpus_way(pairs, tiny, as_on_a_gpu):
    options = {"steps": 45, "settings": tiny | STEADY}
    expected = zhaiyao.train(pairs[:200], **options).training.losses
    as_on_a_gpu()
    assert zhaiyao.train(pairs[:200], **options).training.losses == pytest.approx(expected, 1e-3)


def test_accumulated_batches_equal_one_of_all_their_rows():
    network = network_of("pointer", **STEADY).double()
    apart = [batch_for(network, slice(i, i + 1)) for i in range(2)]  # of 9 tokens, and of 4
    torch.testing.assert_close(gradients(network, apart), gradients(network, [batch_for(network)]))


def test_accumulating_takes_fewer_steps_over_the_same_rows(pairs, tiny):
    settings = tiny | {"training.batch_size": 8, "accumulate": 3}
    run = zhaiyao.train(pairs[:104], epochs=1, settings=settings).training
    assert (run.steps, run.epochs) == (4, 1)


@pytest.fixture(
    params=[torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")], ids=repr
)
def room_for(monkeypatch, request):
    """Have the device run out of memory at more than so many rows."""

    def room_for(rows):
        start = Seq2Seq.start

        def cramped(network, sources):
            if len(sources) > rows:
                raise request.param
            return start(network, sources)

        monkeypatch.setattr(Seq2Seq, "start", cramped)

    return room_for


@pytest.mark.parametrize("task", ["summarize", "lm"])
def test_training_goes_on_in_pieces_when_memory_runs_out(pairs, room_for, task):
    data = [source for source, _ in pairs[:99]] if task == "lm" else pairs[:99]
    settings = STEADY | {"embedding": 8, "decoder": 8, "valid_rows": 9}

    def losses():
        run = zhaiyao.train(data, task=task, steps=6, settings=settings).training
        return [*run.losses, run.history[0].valid_loss]

    expected = losses()
    room_for(5)
    assert losses() == pytest.approx(expected, rel=1e-4)
    room_for(0)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*max_source"):
        losses()


def test_decoding_goes_on_in_halves_when_memory_runs_out(model, new_pairs, room_for):
    texts = [source for source, _ in new_pairs[:20]]
    expected = model.predict(texts)
    room_for(3)
    assert model.predict(texts) == expected
    room_for(0)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*--beam"):
        model.predict(texts)


def test_batches_suit_the_rows_and_the_memory_of_a_gpu():
    def sizes(rows, gigabytes, count=1, **given):
        fitted = for_gpus(rows, gigabytes, count, settings_of(overrides=given))
        training = settings_of(overrides=given, derived=[fitted]).training
        return training.batch_size, training.batch_tokens

    assert sizes(5000, 80) == (32, 16384)
    assert sizes(2_400_000, 80) == (256, 131_072)
    assert sizes(2_400_000, 4) == (256, 32_768)
    assert sizes(2_400_000, 80, 4) == (1024, 524_288)
    assert sizes(2_400_000, 80, **{"training.batch_size": 10})[0] == 10
