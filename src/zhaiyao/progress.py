"""The one channel for progress.

A public function installs its `on_progress` callback with `reporting`. Code at any depth then
calls `report`, and passes no callback down.
"""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from zhaiyao.results import DataProgress, Event, OnProgress, ignore_progress

Item = TypeVar("Item")

_ITEMS_BETWEEN = 16_384
_callback: ContextVar[OnProgress] = ContextVar("on_progress", default=ignore_progress)


@contextmanager
def reporting(on_progress: OnProgress) -> Iterator[None]:
    """Send the events that are reported within a block to a callback."""
    token = _callback.set(on_progress)
    try:
        yield
    finally:
        _callback.reset(token)


def reporting_only(*kinds: type[Event]) -> AbstractContextManager[None]:
    """Within a block, pass on only events of these types, so that one stage has one bar."""
    outer = _callback.get()
    return reporting(lambda event: outer(event) if isinstance(event, kinds) else None)


def also_reporting(observer: OnProgress) -> AbstractContextManager[None]:
    """Within a block, send each event to `observer` as well, before the caller's callback."""
    outer = _callback.get()

    def both(event: Event) -> None:
        observer(event)
        outer(event)

    return reporting(both)


def report(event: Event) -> None:
    """Send an event to the callback. If that runs a model in turn, it is not called for that."""
    callback = _callback.get()
    with reporting(ignore_progress):
        callback(event)


def report_stage(stage: str, done: int, total: int) -> None:
    """Report the rows done in a stage such as "Reading". A stage of one chunk is not reported."""
    if 0 < done < total:
        report(DataProgress(stage, done, total))


def track(items: Collection[Item], stage: str) -> Iterator[Item]:
    """Yield the items, and report now and then how many are done."""
    for done, item in enumerate(items):
        if not done % _ITEMS_BETWEEN:
            report_stage(stage, done, len(items))
        yield item
