"""A team on torch.distributed. Gradients on a GPU go by NCCL, and all else by gloo."""

import atexit
import re
import signal
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import PrefixStore, Store
from torch.distributed.constants import default_pg_timeout
from torch.distributed.rendezvous import rendezvous

from zhaiyao.distributed.process_group import Item, ProcessGroup
from zhaiyao.errors import InputError
from zhaiyao.interrupts import Terminated, uninterrupted

# torch.distributed raises RuntimeError for them all. The first whose signs match is told.
_FAILURES = {
    "address already in use|EADDRINUSE": "The port is taken ({}). Give torchrun another.",
    "unable to find (address|interface)|resolve hostname|name or service not known": (
        "This machine's address cannot be found ({}). Check --master-addr and GLOO_SOCKET_IFNAME."
    ),
    "timed out|timeout": (
        "Another process of this run did not answer in time ({}). See that all were started, "
        "and that no firewall is between them."
    ),
    "by peer|connection (was likely )?(closed|refused|reset)|broken pipe|failed to recv|"
    "remote process exited|socket closed": (
        "Another process of this run has ended, or cannot be reached ({})."
    ),
}


class TorchProcessGroup(ProcessGroup):
    """The processes that torchrun has started."""

    def __init__(self) -> None:
        with _explained():
            if not dist.is_initialized():
                store, rank, size = next(rendezvous("env://"))
                own = PrefixStore(_fresh_name(store, rank, size), store)
                dist.init_process_group("gloo", store=own, rank=rank, world_size=size)
                atexit.register(dist.destroy_process_group)
            self._group = dist.new_group(backend="gloo")
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self._now, self._told, self._received = 0.0, 0, list[int]()

    def broadcast(self, work: Callable[[], Item]) -> Item:
        box: list[Any] = [work() if self.is_main else None]
        with _explained():
            dist.broadcast_object_list(box, 0, self._group)
        result: Item = box[0]
        return result

    def scatter(self, shares: Sequence[Item] | None) -> Item:
        box: list[Any] = [None]
        with _explained():
            dist.scatter_object_list(box, list(shares) if shares else None, 0, self._group)
        share: Item = box[0]
        return share

    def all_gather(self, value: Item) -> list[Item]:
        values = [value] * self.size
        with _explained():
            dist.all_gather_object(values, value, self._group)
        return values

    def all_reduce(self, values: Tensor) -> Tensor:
        sums = values if values.is_cuda else values.cpu()
        with _explained(), torch.cuda.device_of(sums):
            dist.all_reduce(sums, group=self._nccl if sums.is_cuda else self._group)
        return sums.to(values.device)

    def clock(self) -> float:
        return self._now

    def sync_clock(self) -> None:
        own = time.perf_counter() * self.is_main, max(self._received, default=0)
        news = torch.tensor(own, dtype=torch.float64)
        with _explained():
            dist.all_reduce(news, dist.ReduceOp.MAX, self._group)
        self._now, self._told = float(news[0]), int(news[1])

    @contextmanager
    def deferred_interrupts(self) -> Iterator[Callable[[], None]]:
        def stop_if_told() -> None:
            if self._told:
                raise KeyboardInterrupt if self._told == signal.SIGINT else Terminated(self._told)

        with uninterrupted() as self._received:
            self.sync_clock()
            yield stop_if_told

    @cached_property
    def _nccl(self) -> Any:
        return dist.new_group(backend="nccl")


def _fresh_name(store: Store, rank: int, size: int) -> str:
    """Agree on a name that no earlier attempt has used.

    torchrun keeps its store through a restart, with the addresses of the processes that have ended.
    """
    name, deadline = uuid.uuid4().hex, time.monotonic() + default_pg_timeout.total_seconds()
    if rank:
        store.set(f"zhaiyao/asks/{rank}", name)
        name = store.get(f"zhaiyao/answers/{name}").decode()
        store.add(f"{name}/here", 1)
    while not rank and store.add(f"{name}/here", 0) < size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("timed out")
        for other in range(1, size):
            store.set(f"zhaiyao/answers/{store.get(f'zhaiyao/asks/{other}').decode()}", name)
        time.sleep(0.02)
    return name


@contextmanager
def _explained() -> Iterator[None]:
    """Turn the failures that a user can mend into messages, and leave the others as they are."""
    try:
        yield
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].rpartition("] ")[2].partition(". ")[0]
        for signs, message in _FAILURES.items():
            if re.search(signs, str(error), re.IGNORECASE):
                raise InputError(message.format(reason)) from None
        raise
