"""A torch network behind the search's NumPy interface."""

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
    Ids,
    Item,
    Loss,
    LossTotals,
    Memory,
    Network,
    Result,
    Scores,
    State,
    Step,
    every_id,
    map_arrays,
)
from zhaiyao.data.batches import micro_batches
from zhaiyao.memory import halve_on_out_of_memory
from zhaiyao.models.devices import upload

_SMALL = 20_000_000  # weights
_MANY = 2**16  # probabilities


class TorchBackend:
    """Fulfils `contract.Backend` for any `contract.Network` in evaluation mode."""

    min_rows_per_worker = 32  # with fewer, the lanes mostly wait for the interpreter

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network, self._device = network, device
        weights = sum(weight.numel() for weight in cast(nn.Module, network).parameters())
        # A small network's operations are too short to share out, so each core takes a batch.
        small = device.type == "cpu" and weights < _SMALL
        self.workers = min(torch.get_num_threads(), MAX_WORKERS) if small else 1

    @torch.inference_mode()
    def measure(self, batches: Iterable[Batch]) -> LossTotals:
        total, tokens, correct, state = 0.0, 0, 0, None
        for batch in batches:
            work = partial(self._losses, batch, state)
            for loss in halve_on_out_of_memory(work, len(batch.targets), "Use the CPU."):
                total, state = total + float(loss.total), loss.state
                tokens, correct = tokens + loss.tokens, correct + int(loss.correct)
        return LossTotals(total, tokens, correct)

    def map(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterator[Result]:
        threads, workers = torch.get_num_threads(), min(self.workers, len(batches))
        if workers < 2:
            yield from map(work, batches)
            return
        try:
            with ThreadPoolExecutor(
                workers, "decoding", _use_threads, (threads // workers,)
            ) as pool:
                yield from pool.map(work, batches)
        finally:
            torch.set_num_threads(threads)

    @torch.inference_mode()
    def start(self, sources: Ids) -> tuple[Memory, State]:
        return self.network.start(self._tensor(sources))

    @torch.inference_mode()
    def step(self, memory: Memory, state: State, tokens: Ids) -> Step:
        step = self.network.step(memory, state, self._tensor(tokens))
        views: Step = map_arrays(lambda part: part.cpu().numpy(), step._replace(state=None))
        return views._replace(state=step.state)

    @torch.inference_mode()
    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Scores, Ids, State]:
        step = self.network.step(memory, state, self._tensor(tokens))
        allowed = step.probs.scatter_(-1, self._tensor(banned), 0)
        if count is None:
            every = allowed.log_().cpu().numpy()
            return every, every_id(every), step.state
        probs, ids = _best(allowed, min(count, allowed.shape[-1]))
        return probs.log_().cpu().numpy(), ids.cpu().numpy(), step.state

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        index = self._tensor(rows)
        return map_arrays(lambda part: part.index_select(0, index), memory)

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        def select(part: Tensor) -> Tensor:
            index = self._tensor((rows[:, None] * part.shape[1] + beams).ravel())
            return torch.unflatten(part.flatten(0, 1).index_select(0, index), 0, beams.shape)

        return map_arrays(select, state)

    def _losses(self, batch: Batch, state: State, rows: int) -> list[Loss]:
        """Score micro-batches of `rows` rows. A batch that continues `state` has only one row."""
        return [self.network.loss(part, state) for _, part in micro_batches(batch, rows)]

    def _tensor(self, ids: Ids) -> Tensor:
        return upload(ids, self._device)


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(count)


def _best(probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, which is slow on a CPU. The best lie in the columns whose maxima are the best."""
    size = probs.shape[-1]
    height = math.isqrt(size // count)
    if height < 4 or probs.numel() < _MANY or not probs.is_cpu:
        return probs.topk(count)
    width, ids = size // height, torch.arange(size)
    maxima = probs[..., : height * width].unflatten(-1, (height, width)).amax(-2)
    columns = maxima.topk(count, sorted=False).indices
    near = (columns[..., None] + ids[: height * width : width]).flatten(-2)
    near = torch.cat([near, ids[height * width :].expand(*near.shape[:-1], -1)], dim=-1)
    best, places = probs.gather(-1, near).topk(count)
    return best, near.gather(-1, places)
