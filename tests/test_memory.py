"""Recovering from running out of memory."""

import pytest
import torch

import zhaiyao
from tests.helpers.networks import DETERMINISTIC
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

        monkeypatch.setattr(Seq2Seq, "start", limited_start)

    return limit_memory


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


def test_decoding_halves_its_batches_when_out_of_memory(model, new_pairs, limit_memory):
    texts = [source for source, _ in new_pairs[:20]]
    expected = model.predict(texts)
    limit_memory(3)
    assert model.predict(texts) == expected
    limit_memory(0)
    with pytest.raises(zhaiyao.InputError, match=r"Out of memory.*--beam"):
        model.predict(texts)
