"""The progress bar, and a line for each validation."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from zhaiyao.cli.terminal import say, stderr
from zhaiyao.results import (
    DataProgress,
    Event,
    OnProgress,
    RowProgress,
    TrainingProgress,
    Validation,
    score_name,
)

_SECONDS_BETWEEN_LINES = 10
_bars: list[Progress] = []


@contextmanager
def progress_shown() -> Iterator[OnProgress]:
    """Yield a callback that draws a bar on a terminal, and elsewhere writes a line now and then."""
    bar = Progress(
        BarColumn(16),
        TextColumn("{task.description}"),
        console=stderr,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    )
    task, written = bar.add_task("", total=None, visible=False), time.monotonic()

    def show(event: Event) -> None:
        nonlocal written
        if isinstance(event, Validation):
            say(_validation_line(event))
            return
        done, status = _status(event)
        total = None if done is None else 1
        bar.update(task, total=total, completed=done, description=status, visible=True)
        if bar.disable and time.monotonic() - written > _SECONDS_BETWEEN_LINES:
            say(status)
            written = time.monotonic()

    if bar.disable:  # some versions of rich end even such a bar with a blank line
        yield show
        return
    with bar:
        _bars.append(bar)
        try:
            yield show
        finally:
            _bars.remove(bar)


@contextmanager
def bar_hidden() -> Iterator[None]:
    """Hide the progress bar while a block prints to stdout."""
    for bar in _bars:
        bar.stop()
    yield
    sys.stdout.flush()
    for bar in _bars:
        bar.start()


def _status(event: TrainingProgress | RowProgress | DataProgress) -> tuple[float | None, str]:
    if isinstance(event, DataProgress):
        return event.done / event.total, f"{event.stage}: {event.done:,} of {event.total:,} rows"
    if isinstance(event, RowProgress):
        return event.done / event.total, f"{event.done:,} of {event.total:,} rows"
    left = event.seconds_left
    return event.done, (
        f"epoch {event.epoch:.1f}  loss {event.loss:.2f}  {event.tokens_per_second:,.0f} tokens/s  "
        + ("until no gain" if left is None else f"{timedelta(seconds=round(left))} left")
    )


def _validation_line(event: Validation) -> str:
    accuracy = "" if event.accuracy is None else f"  accuracy {event.accuracy:.1f}"
    score = "" if event.too_few_rows else f"  {score_name(event.metric)} {event.score:.1f}"
    return (
        f"epoch {event.epoch:.1f}  {event.seconds:.0f} s  validation loss {event.valid_loss:.2f}"
        f"{score}{accuracy}" + ("  best so far" if event.best else "")
    )
