"""One update's gradient: the mean over all target tokens, however their rows are divided.

They are divided among batches that accumulate, among processes, and into pieces that fit a device.
"""

import logging
from collections.abc import Sequence
from operator import itemgetter
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from zhaiyao.config import TrainingSettings
from zhaiyao.contract import PAD, Batch, Network, State, arrays_of, map_arrays, with_arrays
from zhaiyao.data.batches import rows_of
from zhaiyao.errors import InputError, unless_out_of_memory
from zhaiyao.models.precision import in_precision
from zhaiyao.parallel.team import Team

log = logging.getLogger(__name__)


class Gradients:
    """Leaves each gradient with its weight.

    Attributes:
        carried: the state at the end of this process's rows of running text.
    """

    def __init__(self, network: nn.Module, settings: TrainingSettings, team: Team) -> None:
        self._network, self._settings, self._team = cast(Network, network), settings, team
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._device, self._pieces = self._weights[0].device, 1
        self.carried: State = None

    def take(self, batches: Sequence[Batch], forcing: float) -> tuple[Tensor, int]:
        """Return the mean loss of the whole team's batches, and how many tokens they have."""
        tokens, team = sum(int(np.sum(batch.targets != PAD)) for batch in batches), self._team
        own = [rows_of(batch, slice(team.rank, None, team.size)) for batch in batches]
        while True:
            with unless_out_of_memory():
                mean, self.carried = self._backward(own, tokens, forcing)
                break
            self._make_room(max(len(batch.targets) for batch in own))
        return self._shared(mean) if team.size > 1 else mean, tokens

    def _backward(self, batches: list[Batch], tokens: int, forcing: float) -> tuple[Tensor, State]:
        for weight in self._weights:
            weight.grad = None
        mean, carried = self._weights[0].new_zeros(()), self.carried
        for batch in batches:
            batch = batch._replace(continues=batch.continues and carried is not None)
            size, states = max(-(-len(batch.targets) // self._pieces), 1), []
            for start in range(0, len(batch.targets), size):
                rows = slice(start, start + size)
                piece = rows_of(batch, rows) if self._pieces > 1 else batch
                with in_precision(self._device, self._settings.precision):
                    loss = self._network.loss(piece, map_arrays(itemgetter(rows), carried), forcing)
                torch.autograd.backward(share := loss.total / tokens)
                mean += share.detach()
                states += [loss.state] * self._settings.carry_state
            carried = _joined(states) if states else None
        return mean, carried

    def _make_room(self, rows: int) -> None:
        if self._pieces >= rows:
            raise InputError(
                f"{self._device} has no room to train on even one row. Lower max_source and "
                "max_target, or choose a smaller network."
            )
        self._pieces *= 2
        log.info(
            "%s ran out of memory, so batches now go in %s pieces.", self._device, self._pieces
        )

    def _shared(self, mean: Tensor) -> Tensor:
        """Add up the team's gradients and losses, in one message."""
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights]
        sums = self._team.add_up(torch.cat([part.flatten() for part in (*gradients, mean)]))
        *parts, mean = sums.split([*(weight.numel() for weight in self._weights), 1])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view_as(weight)
        return mean[0].clone()


def _joined(states: list[State]) -> State:
    """Return the state of all the pieces' rows."""
    parts = zip(*map(arrays_of, states), strict=True)
    return with_arrays(states[0], (torch.cat(part).detach() for part in parts))
