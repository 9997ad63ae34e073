"""The training loss of each step."""

import math
from collections.abc import Iterable
from statistics import fmean

import torch
from torch import Tensor

from zhaiyao.models.devices import on_host

RECENT_STEPS = 20


class LossHistory:
    """The losses so far, with NaN where a step was skipped as not finite.

    Reading a tensor on a GPU makes the host wait, so those are read only every `RECENT_STEPS`.
    """

    def __init__(self, values: Iterable[float] = ()) -> None:
        self._values = list(values)
        self._unread: list[Tensor] = []

    def add(self, loss: Tensor) -> None:
        self._unread.append(loss)
        if on_host(loss) or not self._values or len(self._unread) == RECENT_STEPS:
            self.read()

    def read(self) -> list[float]:
        """Fetch any losses that are still on the device, and return all of them."""
        if self._unread:
            self._values += torch.stack(self._unread).tolist()
            self._unread.clear()
        return self._values

    def mean(self, start: int) -> float:
        """Return the mean of the finite losses that have been read, from index `start` on."""
        return fmean(list(filter(math.isfinite, self._values[start:])) or [math.nan])

    @property
    def diverged(self) -> bool:
        """Whether all of the recent steps were skipped."""
        return sum(map(math.isnan, self._values[-RECENT_STEPS:])) == RECENT_STEPS
