"""The PyTorch backend: a network behind the NumPy interface that the search uses."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from zhaiyao.contract import (
    MAX_WORKERS,
    Batch,
    Floats,
    Ids,
    Item,
    Loss,
    LossTotals,
    Memory,
    Network,
    Result,
    State,
    Step,
    all_token_ids,
    map_arrays,
)
from zhaiyao.data.batches import micro_batches
from zhaiyao.i18n import _
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.models.devices import to_device
from zhaiyao.models.threads import map_in_context

_SMALL_NETWORK_WEIGHTS = 20_000_000
_MIN_TWO_STAGE_ELEMENTS = 2**16


class TorchBackend:
    """Implements `contract.Backend` for any `contract.Network` that is in evaluation mode."""

    min_rows_per_worker = 32  # with fewer, the threads mostly wait for the GIL

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network = network
        self._tensor = partial(to_device, device=device)
        num_weights = sum(weight.numel() for weight in cast(nn.Module, network).parameters())
        # A small network's operations are too short to parallelize, so each core takes a batch.
        is_small = device.type == "cpu" and num_weights < _SMALL_NETWORK_WEIGHTS
        self.workers = min(torch.get_num_threads(), MAX_WORKERS) if is_small else 1

    @torch.inference_mode()
    def total_loss(self, batches: Iterable[Batch]) -> LossTotals:
        total, tokens, correct, state = 0.0, 0, 0, None
        for batch in batches:
            work = partial(self._losses, batch, state)
            for loss in halve_on_out_of_memory(work, len(batch.targets), _("Use the CPU.")):
                total += float(loss.total)
                tokens += loss.tokens
                correct += int(loss.correct)
                state = loss.state
        return LossTotals(total, tokens, correct)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        threads, workers = torch.get_num_threads(), min(self.workers, len(batches))
        if workers < 2:
            yield from map(work, batches)
            return
        try:
            with ThreadPoolExecutor(
                workers, "decoding", initializer=_set_num_threads, initargs=(threads // workers,)
            ) as pool:
                yield from map_in_context(pool, work, batches)
        finally:
            torch.set_num_threads(threads)

    @torch.inference_mode()
    def start(self, sources: Ids) -> tuple[Memory, State]:
        return self.network.start(self._tensor(sources))

    @torch.inference_mode()
    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        step = self.network.step(memory, state, self._tensor(tokens))
        in_numpy: Step = map_arrays(lambda tensor: tensor.cpu().numpy(), step._replace(state=None))
        return in_numpy._replace(state=step.state)

    @torch.inference_mode()
    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Floats, Ids, State]:
        step = self.network.step(memory, state, self._tensor(tokens))
        allowed = step.probs.scatter_(-1, self._tensor(banned), 0)
        if count is None:
            log_probs = allowed.log_().cpu().numpy()
            return log_probs, all_token_ids(log_probs), step.state
        probs, ids = _topk(allowed, min(count, allowed.shape[-1]))
        return probs.log_().cpu().numpy(), ids.cpu().numpy(), step.state

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        return map_arrays(partial(torch.index_select, dim=0, index=self._tensor(rows)), memory)

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        def select(tensor: Tensor) -> Tensor:
            index = self._tensor((rows[:, None] * tensor.shape[1] + beams).ravel())
            return torch.unflatten(tensor.flatten(0, 1).index_select(0, index), 0, beams.shape)

        return map_arrays(select, state)

    def _losses(self, batch: Batch, state: State, rows: int) -> list[Loss]:
        """Score micro-batches of `rows` rows. A batch that continues `state` has only one row."""
        return [self.network.loss(micro, state) for _rows, micro in micro_batches(batch, rows)]


def _set_num_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(count)


def _topk(probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `probs.topk(count)`, which is slow on a CPU, so large inputs [..., V] take two stages.

    The last axis is viewed as a grid. The top `count` values must lie in the `count` columns with
    the largest maxima, or in the remainder that does not fill a row, so only those are searched.
    """
    size = probs.shape[-1]
    height = math.isqrt(size // count)
    if height < 4 or probs.numel() < _MIN_TWO_STAGE_ELEMENTS or not probs.is_cpu:
        return probs.topk(count)
    width, ids = size // height, torch.arange(size)
    maxima = probs[..., : height * width].unflatten(-1, (height, width)).amax(-2)
    columns = maxima.topk(count, sorted=False).indices
    shortlist = (columns[..., None] + ids[: height * width : width]).flatten(-2)
    shortlist = torch.cat([shortlist, ids[height * width :].expand(*columns.shape[:-1], -1)], -1)
    values, indices = probs.gather(-1, shortlist).topk(count)
    return values, shortlist.gather(-1, indices)
