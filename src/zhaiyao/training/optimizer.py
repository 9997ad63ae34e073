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
        self._named = dict(network.named_parameters())
        self._weights = list(self._named.values())
        decays = {w: w.ndim > 1 and w not in self._frozen for w in self._weights}
        groups: list[dict[str, Any]] = [
            {"params": [w for w in self._weights if decays[w]]},
            {"params": [w for w in self._weights if not decays[w]], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(
            groups, betas=(0.9, settings.beta2), weight_decay=settings.weight_decay, fused=True
        )

    def update(self, loss: Tensor, learning_rate: float) -> bool:
        """Take a step down the loss, unless it or its gradient is not finite. Say which."""
        self._adam.zero_grad()
        torch.autograd.backward(loss)
        for weight, rows in self._frozen.items():
            if weight.grad is not None:
                weight.grad[rows] = 0
        if not (loss + nn.utils.clip_grad_norm_(self._weights, self._settings.clip)).isfinite():
            return False
        for group in self._adam.param_groups:
            group["lr"] = learning_rate
        self._adam.step()

        share = 1 / (1 + self._settings.average * self._steps)
        for mean, weight in zip(self.averaged.parameters(), self._weights, strict=True):
            mean.lerp_(weight.detach(), share)
        self._steps += 1
        return True

    def state(self) -> dict[str, Any]:
        """Return the moments under the names of their weights, and the average."""
        moments = {name: self._adam.state.get(weight) for name, weight in self._named.items()}
        return {"moments": moments, "averaged": self.averaged.state_dict(), "steps": self._steps}

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, weight in self._named.items():
            if moments := state["moments"][name]:
                self._adam.state[weight] = {k: v.to(weight.device) for k, v in moments.items()}
                if {moments[key].shape for key in ("exp_avg", "exp_avg_sq")} != {weight.shape}:
                    raise ValueError(f"the moments of {name} do not fit it")
        self.averaged.load_state_dict(state["averaged"])
        self._steps = state["steps"]
