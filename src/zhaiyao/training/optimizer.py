"""One update of the weights, and their moving average."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from zhaiyao.config import TrainingSettings


class Optimizer:
    """AdamW with gradient clipping.

    Attributes:
        averaged: a copy of the network with its recent weights averaged. This is the one to
            validate and keep: it is as good as if the rate had already fallen.
    """

    def __init__(
        self,
        network: nn.Module,
        settings: TrainingSettings,
        frozen: Mapping[Tensor, Tensor] | None = None,
    ) -> None:
        """`frozen` gives, for some of the weight matrices, the rows that must not change."""
        self._frozen = frozen or {}
        self.averaged = copy.deepcopy(network).eval().requires_grad_(False)
        self._settings, self._steps = settings, 0
        self._weights = list(network.parameters())
        decays = {w: w.ndim > 1 and w not in self._frozen for w in self._weights}
        groups: list[dict[str, Any]] = [
            {"params": [w for w in self._weights if decays[w]]},
            {"params": [w for w in self._weights if not decays[w]], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(
            groups, betas=(0.9, settings.beta2), weight_decay=settings.weight_decay, fused=True
        )

    def update(self, loss: Tensor, learning_rate: float) -> None:
        """Take a step down the loss, unless its gradient is not finite."""
        self._adam.zero_grad()
        torch.autograd.backward(loss)
        for weight, rows in self._frozen.items():
            if weight.grad is not None:
                weight.grad[rows] = 0
        if not nn.utils.clip_grad_norm_(self._weights, self._settings.clip).isfinite():
            return
        for group in self._adam.param_groups:
            group["lr"] = learning_rate
        self._adam.step()

        share = 1 / (1 + self._settings.average * self._steps)
        for mean, weight in zip(self.averaged.parameters(), self._weights, strict=True):
            mean.lerp_(weight.detach(), share)
        self._steps += 1
