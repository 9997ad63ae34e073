"""Limits on the size of inputs. They are checked before the memory or the time is spent."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from zhaiyao.errors import InputError

MAX_FILE = 10**10  # bytes
MAX_UNSTREAMED = 10**9  # bytes, unpacked, in a file that cannot be read a line at a time
MAX_LINE = 5 * 10**7  # characters
MAX_ROWS = 10**7
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 3 * 10**7  # blank ones too
MAX_TEXT = 2 * 10**6  # characters
MAX_COMPARED = 50_000  # ROUGE-L takes time in the product of two lengths: at most this, squared
MAX_BEAM = 256
MAX_TOKENS = 4096
MAX_WEIGHTS = 5 * 10**8

_current_limits = ContextVar("ceilings", default=(MAX_FILE, MAX_CELLS))


@contextmanager
def lowered_limits(size: int, cells: int) -> Iterator[None]:
    """Within a block, lower the limits on a file's unpacked bytes and on its cells."""
    token = _current_limits.set((size, cells))
    try:
        yield
    finally:
        _current_limits.reset(token)


def max_unpacked_size() -> int:
    """Return the maximum unpacked size, in bytes, of a file that is read into memory."""
    return min(MAX_UNSTREAMED, _current_limits.get()[0])


def check_size(
    name: object, size: int, limit: int = MAX_UNSTREAMED, verb: str = "unpacks to"
) -> None:
    """Raise `InputError` if `size` bytes exceed the limit. The message reads "NAME VERB more"."""
    if size > (limit := min(limit, _current_limits.get()[0])):
        most = f"{limit / 1e9:g} GB" if limit >= 1e9 else f"{limit / 1e6:g} MB"
        raise InputError(
            f"{name} {verb} more than {most}, which is the limit. Split it into smaller files."
        )


def check_shape(name: object, rows: int, columns: int) -> None:
    """Refuse a table of too many rows, columns or cells."""
    for count, limit, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, _current_limits.get()[1], f"cells ({rows:,} rows by {columns:,} columns)"),
    ):
        if count > limit:
            raise InputError(
                f"{name} has {count:,} {noun}, and the limit is {limit:,}. "
                "Delete any stray cells far from the table, or split it."
            )


def check_lengths(name: object, texts: Sequence[str], numbers: Iterable[int]) -> None:
    """Refuse a text that is too long, and name its row."""
    if max(map(len, texts), default=0) <= MAX_TEXT:
        return
    for text, number in zip(texts, numbers, strict=True):
        if len(text) > MAX_TEXT:
            raise InputError(
                f"Row {number} of {name} has a text of {len(text):,} characters, and the limit is "
                f"{MAX_TEXT:,}. Break it up, or delete it."
            )
