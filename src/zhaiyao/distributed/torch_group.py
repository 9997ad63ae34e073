"""A process group on torch.distributed, with NCCL for CUDA gradients and gloo for the rest."""

import atexit
import re
import signal
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import PrefixStore, Store
from torch.distributed.constants import default_pg_timeout
from torch.distributed.rendezvous import rendezvous

from zhaiyao.distributed.process_group import Item, ProcessGroup
from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _
from zhaiyao.interrupts import Terminated, uninterrupted

# torch.distributed raises RuntimeError for all of these. The first pattern to match gives the
# message.
_FAILURES = {
    "address already in use|EADDRINUSE": N_("The port is taken ({reason}). Give torchrun another."),
    "unable to find (address|interface)|resolve hostname|name or service not known": N_(
        "This machine's address cannot be found ({reason}). "
        "Check --master-addr and GLOO_SOCKET_IFNAME."
    ),
    "timed out|timeout": N_(
        "Another process of this run did not answer in time ({reason}). See that all were started, "
        "and that no firewall is between them."
    ),
    "by peer|connection (was likely )?(closed|refused|reset)|broken pipe|failed to recv|"
    "remote process exited|socket closed": N_(
        "Another process of this run has ended, or cannot be reached ({reason})."
    ),
}


@contextmanager
def _explaining_failures() -> Iterator[None]:
    """Turn the failures that a user can fix into `InputError`, and leave the others as they are."""
    try:
        yield
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].rpartition("] ")[2].partition(". ")[0]
        for pattern, message in _FAILURES.items():
            if re.search(pattern, str(error), re.IGNORECASE):
                raise InputError(_(message, reason=reason)) from None
        raise


class TorchProcessGroup(ProcessGroup):
    """The processes that torchrun has started. See `ProcessGroup` for what each method does."""

    @_explaining_failures()
    def __init__(self) -> None:
        if not dist.is_initialized():
            store, rank, world_size = next(rendezvous("env://"))
            store = PrefixStore(_agree_on_prefix(store, rank, world_size), store)
            dist.init_process_group("gloo", store=store, rank=rank, world_size=world_size)
            atexit.register(dist.destroy_process_group)
        self._gloo = dist.new_group(backend="gloo")
        self.rank, self.world_size = dist.get_rank(), dist.get_world_size()
        self._now = 0.0
        self._local_signals: list[int] = []  # received by this rank, and held back
        self._shared_signal = 0  # the highest that any rank had at the last `sync_clock`

    def broadcast(self, work: Callable[[], Item]) -> Item:
        objects = [work() if self.is_main else None]
        with _explaining_failures():
            dist.broadcast_object_list(objects, src=0, group=self._gloo)
        return cast(Item, objects[0])

    @_explaining_failures()
    def scatter(self, items: Sequence[Item] | None) -> Item:
        received = [None]
        dist.scatter_object_list(received, list(items) if items else None, src=0, group=self._gloo)
        return cast(Item, received[0])

    @_explaining_failures()
    def all_gather(self, value: Item) -> list[Item]:
        values = [value] * self.world_size
        dist.all_gather_object(values, value, group=self._gloo)
        return values

    def all_reduce(self, tensor: Tensor) -> Tensor:
        total = tensor if tensor.is_cuda else tensor.cpu()
        with _explaining_failures(), torch.cuda.device_of(total):
            dist.all_reduce(total, group=self._nccl if total.is_cuda else self._gloo)
        return total.to(tensor.device)

    def clock(self) -> float:
        return self._now

    @_explaining_failures()
    def sync_clock(self) -> None:
        now = time.perf_counter() if self.is_main else 0
        message = torch.tensor([now, max(self._local_signals, default=0)], dtype=torch.float64)
        dist.all_reduce(message, dist.ReduceOp.MAX, group=self._gloo)
        self._now, self._shared_signal = float(message[0]), int(message[1])

    @contextmanager
    def deferred_interrupts(self) -> Iterator[Callable[[], None]]:
        def raise_if_interrupted() -> None:
            if number := self._shared_signal:
                raise KeyboardInterrupt if number == signal.SIGINT else Terminated(number)

        with uninterrupted() as self._local_signals:
            self.sync_clock()
            yield raise_if_interrupted

    @cached_property
    def _nccl(self) -> Any:
        return dist.new_group(backend="nccl")


def _agree_on_prefix(store: Store, rank: int, world_size: int) -> str:
    """Return a prefix for the store's keys that all ranks share, and no earlier attempt has used.

    torchrun keeps its store through a restart, with the addresses of the processes that have ended.
    So each rank asks with a random name of its own, and rank 0 answers with its one.
    """
    name = uuid.uuid4().hex
    deadline = time.monotonic() + default_pg_timeout.total_seconds()
    if rank > 0:
        store.set(f"zhaiyao/asks/{rank}", name)
        name = store.get(f"zhaiyao/answers/{name}").decode()
        store.add(f"{name}/here", 1)
    while rank == 0 and store.add(f"{name}/here", 0) < world_size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("timed out")
        for other in range(1, world_size):
            store.set(f"zhaiyao/answers/{store.get(f'zhaiyao/asks/{other}').decode()}", name)
        time.sleep(0.02)
    return name
