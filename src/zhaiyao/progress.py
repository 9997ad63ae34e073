"""Progress through a large input, told to the caller from however deep the work lies."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from zhaiyao.results import DataProgress, OnProgress, ignore_progress

Item = TypeVar("Item")

_ITEMS_BETWEEN = 16_384
_listener: ContextVar[OnProgress] = ContextVar("listener", default=ignore_progress)


@contextmanager
def reporting(on_progress: OnProgress) -> Iterator[None]:
    """Send what is told within a block to a callback."""
    token = _listener.set(on_progress)
    try:
        yield
    finally:
        _listener.reset(token)


def tell(stage: str, done: int, total: int) -> None:
    """Say how far a stage has come. One that takes a single go is never heard of."""
    if 0 < done < total:
        _listener.get()(DataProgress(stage, done, total))


def watched(items: Collection[Item], stage: str) -> Iterator[Item]:
    """Yield some items, and now and then say how many are done."""
    for done, item in enumerate(items):
        if not done % _ITEMS_BETWEEN:
            tell(stage, done, len(items))
        yield item
