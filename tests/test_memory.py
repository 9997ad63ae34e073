"""Recovering from running out of memory."""

import pytest
import torch

import zhaiyao
from tests.helpers.networks import STEADY
from zhaiyao.models.network import Seq2Seq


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
