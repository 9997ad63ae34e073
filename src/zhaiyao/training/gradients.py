"""The gradient of one step: the mean over all its target tokens, however the rows are divided.

Rows are divided among batches (gradient accumulation), among ranks (data parallelism), and into
micro-batches that fit the device's memory.
"""

import sys
from collections.abc import Sequence
from operator import itemgetter
from typing import cast

import torch
from torch import Tensor, nn

from zhaiyao.config.settings import TrainingSettings
from zhaiyao.contract import (
    PAD,
    Batch,
    Network,
    State,
    flatten_arrays,
    map_arrays,
    unflatten_arrays,
)
from zhaiyao.data.batches import micro_batches, slice_batch
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.errors import log
from zhaiyao.i18n import _
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.models.devices import in_precision


class GradientAccumulator:
    """Runs the forward and backward passes of a step.

    Attributes:
        hidden: for truncated backpropagation through time (truncated BPTT, the setting
            `carry_state`), the detached state at the end of this rank's rows of the last batch.
    """

    def __init__(
        self, network: nn.Module, settings: TrainingSettings, process_group: ProcessGroup
    ) -> None:
        self._network = cast(Network, network)
        self._settings, self._process_group = settings, process_group
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._device = self._weights[0].device
        self._micro_batch_size = sys.maxsize  # until memory runs out
        self.hidden: State = None

    def backward(self, batches: Sequence[Batch], teacher_forcing: float) -> tuple[Tensor, int]:
        """Set each weight's `grad` to the gradient of the mean loss per target token.

        Every rank passes the same batches, and computes on its own share of their rows. Returns
        that mean loss, a scalar, and the number of target tokens.
        """
        tokens = sum(int((batch.targets != PAD).sum()) for batch in batches)
        rank, world_size = self._process_group.rank, self._process_group.world_size
        shards = [slice_batch(batch, slice(rank, None, world_size)) for batch in batches]
        first_size = min(self._micro_batch_size, max(1, *(len(shard.targets) for shard in shards)))

        def accumulate(size: int) -> Tensor:
            if size < first_size:
                log.info("%s ran out of memory: micro-batch size is now %s.", self._device, size)
                self._micro_batch_size = size
            return self._accumulate(shards, size, tokens, teacher_forcing)

        loss = halve_on_out_of_memory(
            accumulate,
            first_size,
            _("Lower max_source and max_target, or choose a smaller network."),
        )
        return self._all_reduce(loss) if world_size > 1 else loss, tokens

    def _accumulate(
        self, batches: list[Batch], size: int, tokens: int, teacher_forcing: float
    ) -> Tensor:
        """Backpropagate micro-batches of `size` rows, and return their loss divided by `tokens`."""
        for weight in self._weights:
            weight.grad = None
        mean_loss = self._weights[0].new_zeros(())
        hidden = self.hidden  # which stays as it is until the end, in case memory runs out
        for batch in batches:
            batch = batch._replace(continues=batch.continues and hidden is not None)
            states = []
            for rows, micro_batch in micro_batches(batch, size):
                with in_precision(self._device, self._settings.precision):
                    loss = self._network.loss(
                        micro_batch, map_arrays(itemgetter(rows), hidden), teacher_forcing
                    )
                scaled_loss = loss.total / tokens
                scaled_loss.backward()
                mean_loss += scaled_loss.detach()
                if self._settings.carry_state:
                    states.append(loss.state)
            hidden = _concatenate(states) if states else None
        self.hidden = hidden
        return mean_loss

    def _all_reduce(self, loss: Tensor) -> Tensor:
        """Sum the gradients and the loss over all ranks, in one message. Return the loss."""
        grads = [torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights]
        flat = self._process_group.all_reduce(torch.cat([t.flatten() for t in (*grads, loss)]))
        *grads, loss = flat.split([*(weight.numel() for weight in self._weights), 1])
        for weight, grad in zip(self._weights, grads, strict=True):
            weight.grad = grad.view_as(weight)
        return loss[0].clone()


def _concatenate(states: list[State]) -> State:
    """Join the states of some micro-batches along the batch axis, and detach the result."""
    by_field = zip(*map(flatten_arrays, states), strict=True)
    return unflatten_arrays(states[0], (torch.cat(tensors).detach() for tensors in by_field))
