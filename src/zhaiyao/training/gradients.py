"""One update's gradient: the mean over all target tokens, however their rows are divided.

They are divided among batches that accumulate, among processes, and into pieces that fit a device.
"""

import logging
import sys
from collections.abc import Sequence
from operator import itemgetter
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import PAD, Batch, Network, State, arrays_of, map_arrays, with_arrays
from zhaiyao.data.batches import micro_batches, rows_of
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.models.precision import in_precision

log = logging.getLogger(__name__)


class GradientAccumulator:
    """Leaves each gradient with its weight.

    Attributes:
        carried: the state at the end of this process's rows of running text.
    """

    def __init__(
        self, network: nn.Module, settings: TrainingSettings, process_group: ProcessGroup
    ) -> None:
        self._network, self._settings, self._process_group = (
            cast(Network, network),
            settings,
            process_group,
        )
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._device, self._micro_batch_size = self._weights[0].device, sys.maxsize
        self.carried: State = None

    def backward(self, batches: Sequence[Batch], teacher_forcing: float) -> tuple[Tensor, int]:
        """Set each weight's `grad` to the gradient of the mean loss per target token.

        Every rank passes the same batches, and computes on its own share of their rows. Returns
        that mean loss, a scalar, and the number of target tokens.
        """
        tokens = sum(int(np.sum(batch.targets != PAD)) for batch in batches)
        rank, world_size = self._process_group.rank, self._process_group.size
        own = [rows_of(batch, slice(rank, None, world_size)) for batch in batches]
        first_size = min(self._micro_batch_size, max(1, *(len(batch.targets) for batch in own)))

        def accumulate(size: int) -> Tensor:
            if size < first_size:
                log.info("%s ran out of memory: micro-batch size is now %s.", self._device, size)
                self._micro_batch_size = size
            return self._accumulate(own, size, tokens, teacher_forcing)

        remedy = "Lower max_source and max_target, or choose a smaller network."
        mean = halve_on_out_of_memory(accumulate, first_size, remedy)
        return self._all_reduce(mean) if world_size > 1 else mean, tokens

    def _accumulate(self, batches: list[Batch], size: int, tokens: int, forcing: float) -> Tensor:
        """Backpropagate micro-batches of `size` rows, and return their loss over `tokens`."""
        for weight in self._weights:
            weight.grad = None
        mean, carried = self._weights[0].new_zeros(()), self.carried
        for batch in batches:
            batch, states = batch._replace(continues=batch.continues and carried is not None), []
            for rows, part in micro_batches(batch, size):
                with in_precision(self._device, self._settings.precision):
                    loss = self._network.loss(part, map_arrays(itemgetter(rows), carried), forcing)
                torch.autograd.backward(share := loss.total / tokens)
                mean += share.detach()
                if self._settings.carry_state:
                    states.append(loss.state)
            carried = _joined(states) if states else None
        self.carried = carried
        return mean

    def _all_reduce(self, mean: Tensor) -> Tensor:
        """Add up the team's gradients and losses, in one message."""
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights]
        sums = self._process_group.all_reduce(
            torch.cat([part.flatten() for part in (*gradients, mean)])
        )
        *parts, mean = sums.split([*(weight.numel() for weight in self._weights), 1])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view_as(weight)
        return mean[0].clone()


def _joined(states: list[State]) -> State:
    """Return the state of all the pieces' rows."""
    parts = zip(*map(arrays_of, states), strict=True)
    return with_arrays(states[0], (torch.cat(part).detach() for part in parts))
