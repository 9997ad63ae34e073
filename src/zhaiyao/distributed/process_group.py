"""What the work asks of the processes that share it. Most often there is only one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from zhaiyao.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

Item = TypeVar("Item")


class ProcessGroup:
    """A process by itself. In a larger team, all make the same calls in the same order."""

    rank, size = 0, 1

    @property
    def is_main(self) -> bool:
        """Whether this is the process that decides, and that writes."""
        return not self.rank

    def broadcast(self, work: Callable[[], Item]) -> Item:
        """Have the leader alone do some work, and give all of them its result."""
        return work()

    def scatter(self, shares: Sequence[Item] | None) -> Item:
        """Give each its own of the leader's shares."""
        assert shares
        return shares[0]

    def all_gather(self, value: Item) -> list[Item]:
        """Give each the values of all."""
        return [value]

    def all_reduce(self, values: Tensor) -> Tensor:
        """Give each the sum of the tensors of all."""
        return values

    def require_same(self, value: object, what: str) -> None:
        if any(other != value for other in self.all_gather(value)):
            raise InputError(f"The processes have different {what}. Give every machine the same.")

    def clock(self) -> float:
        """Return a time in seconds on which all agree."""
        return time.perf_counter()

    def sync_clock(self) -> None:
        """Bring the clock up to date, and learn whether any has been told to stop."""

    @contextmanager
    def deferred_interrupts(self) -> Iterator[Callable[[], None]]:
        """Yield what raises, in all at once, an interrupt that any had before the last tick."""
        yield lambda: None
