"""The optimizer step: gradient clipping, AdamW, and an exponential moving average (EMA).

Both states are kept here, as torch's classes give the same weights more slowly. In CPU time, with
torch 2.13, one thread and the default network:

- `optim.AdamW` spends 1.3 s importing `torch._dynamo`, and then 0.40 ms a step against 0.36.
- `swa_utils.AveragedModel` takes 0.40 ms a step against 0.08.
"""

from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.models.devices import copy_network, on_host


class Optimizer:
    """AdamW (Loshchilov and Hutter 2019) with gradient clipping and an EMA of the weights.

    Args:
        frozen_rows: for some of the weight matrices, the indices of rows that must not change.

    Attributes:
        ema: a copy of the network with its recent weights averaged. This is the one to validate
            and save: it is as good as if the learning rate had already decayed. The window grows
            with the run, and covers about the share of its steps that the setting `average` says.
    """

    def __init__(
        self,
        network: nn.Module,
        settings: TrainingSettings,
        frozen_rows: Mapping[Tensor, Tensor] | None = None,
    ) -> None:
        self._settings, self._steps = settings, 0
        self._frozen_rows = frozen_rows or {}
        self._trainable: dict[str, Tensor] = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        self._weights = list(self._trainable.values())
        shared = {id(weight): weight for weight in network.parameters() if not weight.requires_grad}
        self.ema = copy_network(network, shared).eval().requires_grad_(False)
        self._ema_weights: list[Tensor] = list(map(self.ema.get_parameter, self._trainable))
        self._state: dict[str, dict[str, Tensor]] = {}  # AdamW's, by the name of the weight
        # The names of the weights, by their weight decay and their factor on the learning rate.
        self._param_groups: dict[tuple[float, float], list[str]] = {}
        for name, weight in self._trainable.items():
            decay = (
                settings.weight_decay
                if weight.ndim > 1 and weight not in self._frozen_rows
                else 0.0
            )
            scale = (
                settings.pretrained_rate / settings.learning_rate if ".pretrained." in name else 1
            )
            self._param_groups.setdefault((decay, scale), []).append(name)

    @torch.no_grad()
    def step(self, loss: Tensor, lr: float) -> Tensor:
        """Update the weights from their `grad`, and then the EMA. Return `loss`, a scalar.

        If the loss or the gradient is not finite, the step is skipped and NaN is returned. On CUDA
        the fused kernel does the skipping, so that the host need not wait for the device.
        """
        for weight, rows in self._frozen_rows.items():
            if weight.grad is not None:
                weight.grad.index_fill_(0, rows, 0)
        grad_norm = nn.utils.clip_grad_norm_(self._weights, self._settings.clip)
        not_finite = ~(loss + grad_norm).isfinite()
        check_on_host = on_host(loss) or loss.is_mps
        if not (check_on_host and not_finite):
            for (weight_decay, scale), names in self._param_groups.items():
                found_inf = None if check_on_host else not_finite.float()
                self._adamw(names, lr * scale, weight_decay, found_inf)
            ema_rate = 1 / (1 + self._settings.average * self._steps)
            torch._foreach_lerp_(self._ema_weights, self._weights, ema_rate)
            self._steps += 1
        return loss.masked_fill(not_finite, torch.nan)

    def ema_snapshot(self) -> dict[str, Tensor]:
        """Return the EMA's state dict, with copies of the weights that training changes."""
        return {
            name: weight.clone() if name in self._trainable else weight
            for name, weight in self.ema.state_dict().items()
        }

    def state_dict(self) -> dict[str, Any]:
        return {
            "moments": {name: self._state.get(name) for name in self._trainable},
            "averaged": self.ema.state_dict(),
            "steps": self._steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, weight in self._trainable.items():
            if moments := state["moments"][name]:
                if not moments["exp_avg"].shape == moments["exp_avg_sq"].shape == weight.shape:
                    raise ValueError(f"the moments of {name} do not fit it")
                self._state[name] = {key: value.to(weight.device) for key, value in moments.items()}
        self.ema.load_state_dict(state["averaged"])
        self._steps = state["steps"]

    def _adamw(
        self, names: list[str], lr: float, weight_decay: float, found_inf: Tensor | None
    ) -> None:
        """Apply torch's functional AdamW to those of the named weights that have a gradient."""
        names = [name for name in names if self._trainable[name].grad is not None]
        for name in set(names).difference(self._state):
            self._state[name] = {
                "exp_avg": torch.zeros_like(self._trainable[name]),
                "exp_avg_sq": torch.zeros_like(self._trainable[name]),
                "step": torch.zeros((), device=self._trainable[name].device),
            }
        adamw(
            params=[self._trainable[name] for name in names],
            grads=[cast(Tensor, self._trainable[name].grad) for name in names],
            exp_avgs=[self._state[name]["exp_avg"] for name in names],
            exp_avg_sqs=[self._state[name]["exp_avg_sq"] for name in names],
            max_exp_avg_sqs=[],
            state_steps=[self._state[name]["step"] for name in names],
            fused=True,
            found_inf=found_inf,
            amsgrad=False,
            beta1=0.9,
            beta2=self._settings.beta2,
            lr=lr,
            weight_decay=weight_decay,
            eps=1e-8,
            maximize=False,
        )
