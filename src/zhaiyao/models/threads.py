"""Running batches in a pool's threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_context(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """As `pool.map`, but `work` sees the caller's context variables, such as the language."""
    context = copy_context()
    return pool.map(lambda item: context.copy().run(work, item), items)
