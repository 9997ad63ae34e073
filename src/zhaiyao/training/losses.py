"""The loss of each step. A GPU's are read now and then, since a reading makes the host wait."""

import math
from collections.abc import Iterable
from statistics import fmean

import torch
from torch import Tensor

from zhaiyao.models.devices import on_host

RECENT = 20  # steps


class LossHistory:
    """`known` has those that have been read, with NaN where a step was skipped as not finite."""

    def __init__(self, known: Iterable[float] = ()) -> None:
        self.known, self._waiting = list(known), list[Tensor]()

    def add(self, loss: Tensor) -> None:
        self._waiting.append(loss)
        if on_host(loss) or not self.known or len(self._waiting) == RECENT:
            self.read()

    def read(self) -> list[float]:
        """Return them all."""
        if self._waiting:
            self.known += torch.stack(self._waiting).tolist()
            self._waiting.clear()
        return self.known

    def mean(self, start: int) -> float:
        """Return the mean of the finite ones that are known, from some step on."""
        return fmean(list(filter(math.isfinite, self.known[start:])) or [math.nan])

    @property
    def diverged(self) -> bool:
        return sum(map(math.isnan, self.known[-RECENT:])) == RECENT
