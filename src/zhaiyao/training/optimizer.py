"""One update of the weights, and their moving average."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.models.devices import copy_of, on_host

_AVERAGES = "exp_avg", "exp_avg_sq"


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
        self._named: dict[str, Tensor] = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        shared = {id(w): w for w in network.parameters() if not w.requires_grad}
        self.averaged = copy_of(network, shared).eval().requires_grad_(False)
        self._means: list[Tensor] = list(map(self.averaged.get_parameter, self._named))
        self._weights = list(self._named.values())
        self._moments: dict[str, dict[str, Tensor]] = {}
        self._groups: defaultdict[tuple[float, float], list[str]] = defaultdict(list)
        slow = settings.pretrained_rate / settings.learning_rate
        for name, weight in self._named.items():
            decay = settings.weight_decay * (weight.ndim > 1 and weight not in self._frozen)
            self._groups[decay, slow if ".pretrained." in name else 1].append(name)

    @torch.no_grad()
    def update(self, loss: Tensor, learning_rate: float) -> Tensor:
        """Step down the gradient of a loss. Return the loss, or NaN if it or that is not finite.

        Such a step is skipped: on CUDA by the kernel itself, so that the host need not wait.
        """
        for weight, rows in self._frozen.items():
            if weight.grad is not None:
                weight.grad.index_fill_(0, rows, 0)
        failed = ~(loss + nn.utils.clip_grad_norm_(self._weights, self._settings.clip)).isfinite()
        waits = on_host(loss) or loss.is_mps
        if not (waits and failed):
            for (decay, scale), names in self._groups.items():
                self._adamw(names, learning_rate * scale, decay, None if waits else failed.float())
            share = 1 / (1 + self._settings.average * self._steps)
            torch._foreach_lerp_(self._means, self._weights, share)
            self._steps += 1
        return loss.masked_fill(failed, torch.nan)

    def snapshot(self) -> dict[str, Tensor]:
        """Return the averaged weights, with a copy of those that change."""
        weights = self.averaged.state_dict().items()
        return {name: weight.clone() if name in self._named else weight for name, weight in weights}

    def state(self) -> dict[str, Any]:
        """Return the moments under the names of their weights, and the average."""
        moments = {name: self._moments.get(name) for name in self._named}
        return {"moments": moments, "averaged": self.averaged.state_dict(), "steps": self._steps}

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, weight in self._named.items():
            if moments := state["moments"][name]:
                self._moments[name] = {k: v.to(weight.device) for k, v in moments.items()}
                if {moments[key].shape for key in _AVERAGES} != {weight.shape}:
                    raise ValueError(f"the moments of {name} do not fit it")
        self.averaged.load_state_dict(state["averaged"])
        self._steps = state["steps"]

    def _adamw(self, names: list[str], rate: float, decay: float, skip: Tensor | None) -> None:
        """torch's function, since its class takes over a second to import the compiler."""
        weights = {name: w for name in names if (w := self._named[name]).grad is not None}
        for name in weights.keys() - self._moments.keys():
            self._moments[name] = {key: torch.zeros_like(weights[name]) for key in _AVERAGES}
            self._moments[name]["step"] = torch.zeros((), device=weights[name].device)
        first, second, steps = (
            [self._moments[name][key] for name in weights] for key in (*_AVERAGES, "step")
        )
        gradients = [cast(Tensor, weight.grad) for weight in weights.values()]
        adamw(
            list(weights.values()),
            gradients,
            first,
            second,
            [],
            steps,
            fused=True,
            found_inf=skip,
            amsgrad=False,
            beta1=0.9,
            beta2=self._settings.beta2,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
