"""One update of the weights, and their moving average."""

import copy
from collections import defaultdict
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
        self._settings, self._steps = settings, 0
        self._named = {name: w for name, w in network.named_parameters() if w.requires_grad}
        shared = {id(w): w for w in network.parameters() if not w.requires_grad}
        self.averaged = copy.deepcopy(network, shared).eval().requires_grad_(False)
        self._means = list(map(self.averaged.get_parameter, self._named))
        self._weights = list(self._named.values())
        kinds: defaultdict[tuple[bool, bool], list[Tensor]] = defaultdict(list)
        for name, weight in self._named.items():
            kinds[weight.ndim > 1 and weight not in self._frozen, ".pretrained." in name].append(
                weight
            )
        slow = settings.pretrained_rate / settings.learning_rate
        groups: list[dict[str, Any]] = [
            {
                "params": weights,
                "weight_decay": settings.weight_decay * decays,
                "scale": slow if pretrained else 1,
            }
            for (decays, pretrained), weights in kinds.items()
        ]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, settings.beta2), fused=True)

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
            group["lr"] = learning_rate * group["scale"]
        self._adam.step()

        share = 1 / (1 + self._settings.average * self._steps)
        for mean, weight in zip(self._means, self._weights, strict=True):
            mean.lerp_(weight.detach(), share)
        self._steps += 1
        return True

    def snapshot(self) -> dict[str, Tensor]:
        """Return the averaged weights, with a copy of those that change."""
        weights = self.averaged.state_dict().items()
        return {name: weight.clone() if name in self._named else weight for name, weight in weights}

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
