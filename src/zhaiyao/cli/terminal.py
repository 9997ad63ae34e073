"""Writing to the terminal. Users' text stays text: no markup, and no control characters."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.text import Text

from zhaiyao.errors import log
from zhaiyao.text.lines import as_line

stdout = Console(highlight=False)
stderr = Console(highlight=False, stderr=True)

# What a line may not break within: a word, or a Chinese character, with its punctuation.
_WIDE, _OPENING, _CLOSING = "\u2e80-\u9fff\uff00-\uffef", r"（《“‘\[", r"，。、；：？！）》”’\]"
_UNBROKEN = rf"[{_OPENING}]*(?:[{_WIDE}]|[^\s{_WIDE}{_OPENING}]+|$)[{_CLOSING}]*(?::(?= ))? *"


class Wrapped:
    """Text that may wrap between Chinese characters. rich itself wraps only at spaces."""

    def __init__(self, text: Text) -> None:
        self.text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for paragraph in self.text.split(allow_blank=True):
            breaks, used = [], 0
            for piece in re.finditer(_UNBROKEN, paragraph.plain):
                if used and piece[0] and used + cell_len(piece[0].rstrip()) > options.max_width:
                    breaks.append(piece.start())
                    used = 0
                used += cell_len(piece[0])
            for line in paragraph.divide(breaks):
                line.rstrip()
                line.end, line.overflow = "\n", "fold"
                yield line

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(2, Measurement.get(console, options, self.text).maximum)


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
