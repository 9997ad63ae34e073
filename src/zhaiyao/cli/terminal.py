"""Writing to the terminal. Users' text stays text: no markup, and no control characters."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from zhaiyao.errors import log
from zhaiyao.text.lines import as_line

stdout = Console(highlight=False)
stderr = Console(highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Return text that is shown literally, on one line."""
    return Text(as_line([text]), style)


def say(message: str, style: str = "") -> None:
    """Write a note, a warning or an error to stderr."""
    stderr.print(plain(message, style), soft_wrap=True)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """Print the library's log records to stderr, from INFO upward."""
    handler, level = _StderrHandler(), log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def silenced(quiet: bool) -> Iterator[None]:
    """Print nothing within a block, if `quiet`."""
    stdout.quiet = stderr.quiet = quiet
    try:
        yield
    finally:
        stdout.quiet = stderr.quiet = False


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")
