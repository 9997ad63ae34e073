"""Limits on the size of inputs. They are checked before the memory or the time is spent."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_sentences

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


def check_size(name: object, size: int, limit: int = MAX_UNSTREAMED, packed: bool = True) -> None:
    """Raise `InputError` if `size` bytes, of a file as it is or once unpacked, exceed the limit."""
    if size > (limit := min(limit, _current_limits.get()[0])):
        most = f"{limit / 1e9:g} GB" if limit >= 1e9 else f"{limit / 1e6:g} MB"
        if packed:
            cause = _(
                "{name} unpacks to more than {most}, which is the limit.", name=name, most=most
            )
        else:
            cause = _("{name} contains more than {most}, which is the limit.", name=name, most=most)
        raise InputError(join_sentences(cause, _("Split it into smaller files.")))


def check_shape(name: object, rows: int, columns: int) -> None:
    """Refuse a table of too many rows, columns or cells."""
    cells, limit = rows * columns, _current_limits.get()[1]
    if rows > MAX_ROWS:
        cause = _(
            "{name} has {rows:,} rows, and the limit is {limit:,}.",
            name=name,
            rows=rows,
            limit=MAX_ROWS,
        )
    elif columns > MAX_COLUMNS:
        cause = _(
            "{name} has {columns:,} columns, and the limit is {limit:,}.",
            name=name,
            columns=columns,
            limit=MAX_COLUMNS,
        )
    elif cells > limit:
        cause = _(
            "{name} has {cells:,} cells ({rows:,} rows by {columns:,} columns), and the limit "
            "is {limit:,}.",
            name=name,
            cells=cells,
            rows=rows,
            columns=columns,
            limit=limit,
        )
    else:
        return
    raise InputError(
        join_sentences(cause, _("Delete any stray cells far from the table, or split it."))
    )


def check_lengths(name: object, texts: Sequence[str], numbers: Iterable[int]) -> None:
    """Refuse a text that is too long, and name its row."""
    if max(map(len, texts), default=0) <= MAX_TEXT:
        return
    for text, number in zip(texts, numbers, strict=True):
        if len(text) > MAX_TEXT:
            raise InputError(
                _(
                    "Row {number} of {name} has a text of {length:,} characters, and the limit is "
                    "{limit:,}. Break it up, or delete it.",
                    number=number,
                    name=name,
                    length=len(text),
                    limit=MAX_TEXT,
                )
            )
