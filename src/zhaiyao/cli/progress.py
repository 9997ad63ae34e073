"""The progress bar, and a line for each validation."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from zhaiyao.cli.terminal import say, stderr
from zhaiyao.i18n import _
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
    if isinstance(event, DataProgress | RowProgress):
        rows = _("{done:,} of {total:,} rows", done=event.done, total=event.total)
        if isinstance(event, DataProgress):
            rows = _("{stage}: {rows}", stage=_(event.stage), rows=rows)
        return event.done / event.total, rows
    left = event.seconds_left
    parts = [
        _("epoch {epoch:.1f}", epoch=event.epoch),
        _("loss {loss:.2f}", loss=event.loss),
        _("{speed:,.0f} tokens/s", speed=event.tokens_per_second),
        _("until no gain")
        if left is None
        else _("{time} left", time=timedelta(seconds=round(left))),
    ]
    return event.done, "  ".join(parts)


def _validation_line(event: Validation) -> str:
    parts = [
        _("epoch {epoch:.1f}", epoch=event.epoch),
        _("{seconds:.0f} s", seconds=event.seconds),
        _("validation loss {loss:.2f}", loss=event.valid_loss),
    ]
    if not event.too_few_rows:
        parts.append(f"{score_name(event.metric)} {event.score:.1f}")
    if event.accuracy is not None:
        parts.append(_("accuracy {accuracy:.1f}", accuracy=event.accuracy))
    if event.best:
        parts.append(_("best so far"))
    return "  ".join(parts)
