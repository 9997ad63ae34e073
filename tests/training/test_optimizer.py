import copy

import pytest
import torch
from torch import nn

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.training.optimizer import Optimizer


@pytest.mark.slow
def test_an_update_equals_torchs_adamw():
    torch.manual_seed(0)
    ours = nn.Linear(3, 2)
    theirs, inputs = copy.deepcopy(ours), torch.randn(5, 3)
    optimizer = Optimizer(ours, TrainingSettings(weight_decay=0.3, beta2=0.9, clip=1e9))
    groups = [{"params": theirs.weight}, {"params": theirs.bias, "weight_decay": 0}]
    stock = torch.optim.AdamW(groups, 0.1, (0.9, 0.9), weight_decay=0.3)
    for _ in range(3):
        ours.zero_grad()
        loss = ours(inputs).square().sum()
        loss.backward()
        optimizer.step(loss, 0.1)
        stock.zero_grad()
        theirs(inputs).square().sum().backward()
        stock.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("host", [["cpu"], []])
def test_a_gradient_that_is_not_finite_changes_nothing(monkeypatch, host):
    monkeypatch.setattr("zhaiyao.models.devices._HOST_DEVICE_TYPES", host)
    network = torch.nn.Linear(2, 1)
    before, optimizer = network.weight.clone(), Optimizer(network, TrainingSettings())
    network.weight.grad = torch.full((1, 2), torch.nan)
    assert optimizer.step(torch.tensor(1.0), 0.1).isnan()
    assert network.weight.equal(before)
    network.weight.grad = torch.ones(1, 2)
    assert optimizer.step(torch.tensor(1.0), 0.1) == 1
    assert (optimizer.ema.weight < before).all()
