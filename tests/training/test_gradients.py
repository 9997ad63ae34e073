import pytest
import torch

import zhaiyao
from tests.helpers.networks import DETERMINISTIC, batch_for, gradients, network_of


def test_gradient_accumulation_equals_one_batch_of_all_the_rows():
    network = network_of("pointer", **DETERMINISTIC).double()
    apart = [batch_for(network, slice(i, i + 1)) for i in range(2)]  # of 9 tokens, and of 4
    torch.testing.assert_close(gradients(network, apart), gradients(network, [batch_for(network)]))


@pytest.mark.slow
def test_accumulating_takes_fewer_steps_over_the_same_rows(pairs, tiny):
    settings = tiny | {"training.batch_size": 8, "accumulate": 3}
    run = zhaiyao.train(pairs[:104], epochs=1, settings=settings).training
    assert (run.steps, run.epochs) == (4, 1)
