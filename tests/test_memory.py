"""Recovering from running out of memory."""

import weakref
from unittest.mock import Mock, call

import pytest
import torch

import zhaiyao
from tests.helpers.networks import DETERMINISTIC
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.models.network import Seq2Seq


@pytest.fixture(
    params=[torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")], ids=repr
)
def limit_memory(monkeypatch, request):
    """Have the device run out of memory for a batch of more than the given number of rows."""

    def limit_memory(rows):
        start = Seq2Seq.start

        def limited_start(network, sources):
            if len(sources) > rows:
                raise request.param
            return start(network, sources)

        monkeypatch.setattr("zhaiyao.models.network.Seq2Seq.start", limited_start)

    return limit_memory


@pytest.mark.slow
@pytest.mark.parametrize("task", ["summarize", "lm"])
def test_training_uses_micro_batches_when_out_of_memory(pairs, limit_memory, task):
    data = [source for source, _ in pairs[:99]] if task == "lm" else pairs[:99]
    settings = DETERMINISTIC | {"embedding": 8, "decoder": 8, "valid_rows": 9}

    def losses():
        run = zhaiyao.train(data, task=task, steps=6, settings=settings).training
        return [*run.losses, run.history[0].valid_loss]

    expected = losses()
    limit_memory(5)
    assert losses() == pytest.approx(expected, rel=1e-4)
    limit_memory(0)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*max_source"):
        losses()


@pytest.mark.slow
def test_decoding_halves_its_batches_when_out_of_memory(model, new_pairs, limit_memory):
    texts = [source for source, _ in new_pairs[:20]]
    expected = model.predict(texts)
    limit_memory(3)
    assert model.predict(texts) == expected
    limit_memory(0)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*--beam"):
        model.predict(texts)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("Invalid buffer size: 20.00 GB"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("DefaultCPUAllocator: not enough memory"),
        Exception("Failed to allocate memory for requested buffer"),
        Exception("std::bad_alloc"),
    ],
    ids=repr,
)
def test_the_micro_batch_is_halved_until_it_fits(error):
    work = Mock(side_effect=[error, error, "result"])
    assert halve_on_out_of_memory(work, 9, "Buy more.") == "result"
    assert work.call_args_list == [call(9), call(5), call(3)]


def test_one_row_that_does_not_fit_gives_the_remedy():
    work = Mock(side_effect=MemoryError)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*Buy more\."):
        halve_on_out_of_memory(work, 3, "Buy more.")
    assert work.call_args_list == [call(3), call(2), call(1)]


@pytest.mark.parametrize("error", [RuntimeError("illegal memory access"), KeyboardInterrupt()])
def test_other_errors_are_not_retried(error):
    work = Mock(side_effect=error)
    with pytest.raises(type(error)):
        halve_on_out_of_memory(work, 8, "Buy more.")
    work.assert_called_once_with(8)


def test_a_failed_attempts_tensors_are_freed_before_the_next():
    tensors = []

    def work(rows):
        activations = torch.zeros(rows)
        tensors.append(weakref.ref(activations))
        if rows > 1:
            raise MemoryError
        return [tensor() is not None for tensor in tensors]

    assert halve_on_out_of_memory(work, 4, "Buy more.") == [False, False, True]
