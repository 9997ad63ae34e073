"""The collective operations that training and prediction use, and their single-process form."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Literal, TypeVar

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_sentences

if TYPE_CHECKING:
    from torch import Tensor

Item = TypeVar("Item")


class ProcessGroup:
    """A group of one process. `TorchProcessGroup` overrides it for several.

    All ranks must make the same calls in the same order.
    """

    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is rank 0, which makes the decisions and writes the files."""
        return self.rank == 0

    def broadcast(self, work: Callable[[], Item]) -> Item:
        """Call `work()` on rank 0 only, and return its result on every rank.

        The other ranks never call `work`, so it must not use a collective operation itself.
        """
        return work()

    def scatter(self, items: Sequence[Item] | None) -> Item:
        """Send `items[i]` from rank 0 to rank i, and return this rank's. The others pass None."""
        assert items
        return items[0]

    def all_gather(self, value: Item) -> list[Item]:
        """Return every rank's value, in order of rank."""
        return [value]

    def all_reduce(self, tensor: Tensor) -> Tensor:
        """Return the elementwise sum of every rank's tensor. It may overwrite the argument."""
        return tensor

    def require_same(self, value: object, what: Literal["models", "rows or settings"]) -> None:
        """Raise `InputError` unless all ranks have an equal value. `what` names it."""
        if any(other != value for other in self.all_gather(value)):
            cause = _("The processes have different rows or settings.")
            if what == "models":
                cause = _("The processes have different models.")
            raise InputError(join_sentences(cause, _("Give every machine the same.")))

    def clock(self) -> float:
        """Return a time in seconds that all ranks agree on: rank 0's, at the last `sync_clock`."""
        return time.perf_counter()

    def sync_clock(self) -> None:
        """Bring `clock` up to date, and tell every rank of an interrupt that any has received."""

    def deferred_interrupts(self) -> AbstractContextManager[Callable[[], None]]:
        """Return a context in which several ranks hold back interrupts, so as to stop together.

        It gives a function that raises on every rank if any was interrupted before the last
        `sync_clock`. A single process holds nothing back.
        """
        return nullcontext(lambda: None)
