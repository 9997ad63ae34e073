"""A torch network behind the search's NumPy interface."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from zhaiyao.contract import Batch, Ids, Measure, Memory, Network, Scores, State, map_arrays


class TorchBackend:
    """Fulfils `contract.Backend` for any `contract.Network` in evaluation mode."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.network, self._device = network, device

    @torch.inference_mode()
    def measure(self, batches: Iterable[Batch]) -> Measure:
        total, tokens, correct, state = 0.0, 0, 0, None
        for batch in batches:
            loss = self.network.loss(batch, state)
            total, state = total + float(loss.total), loss.state
            tokens, correct = tokens + int(loss.tokens), correct + int(loss.correct)
        return Measure(total, tokens, correct)

    @torch.inference_mode()
    def start(self, sources: Ids) -> tuple[Memory, State]:
        return self.network.start(self._tensor(sources))

    @torch.inference_mode()
    def candidates(
        self, memory: Memory, state: State, tokens: Ids, banned: Ids, count: int | None
    ) -> tuple[Scores, Ids, State]:
        step = self.network.step(memory, state, self._tensor(tokens))
        allowed = step.log_probs.scatter_(-1, self._tensor(banned), -torch.inf)
        if count is None:
            every = np.broadcast_to(np.arange(allowed.shape[-1]), allowed.shape)
            return allowed.cpu().numpy(), every, step.state
        log_probs, ids = allowed.topk(min(count, allowed.shape[-1]))
        return log_probs.cpu().numpy(), ids.cpu().numpy(), step.state

    def select_rows(self, memory: Memory, rows: Ids) -> Memory:
        index = self._tensor(rows)
        return map_arrays(lambda part: part.index_select(0, index), memory)

    def select_beams(self, state: State, rows: Ids, beams: Ids) -> State:
        index = self._tensor(rows[:, None]), self._tensor(beams)
        return map_arrays(lambda part: part[index], state)

    def _tensor(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self._device)
