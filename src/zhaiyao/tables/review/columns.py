"""Finding the columns that an earlier `fill` added to a table, wherever they have been moved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice, takewhile

from zhaiyao.tables.cells import plain_text
from zhaiyao.tables.names import (
    CHECKED,
    CHECKSUM_ENDING,
    DETAILS,
    PREDICTION,
    is_checked_name,
    is_checksum_name,
    is_output,
    name_key,
    unnumbered_key,
)
from zhaiyao.tables.review.marks import Checksum, text_hash
from zhaiyao.tables.table import Table

_ROWS_TO_MATCH = 200


@dataclass(frozen=True)
class ReviewColumns:
    """The indices of the columns in which predictions are reviewed. Any of them may be absent.

    Attributes:
        checked: the columns of marks. A person may have added 已核对 beside `checked`.
        details: those of `DETAILS` that the table has, by name.
    """

    prediction: int | None = None
    checksum: int | None = None
    checked: tuple[int, ...] = ()
    details: Mapping[str, int] = field(default_factory=dict)

    @property
    def indices(self) -> set[int]:
        single = {i for i in (self.prediction, self.checksum) if i is not None}
        return {*single, *self.checked, *self.details.values()}


def find_review_columns(table: Table) -> ReviewColumns:
    """Return the columns of an earlier round.

    A `prediction` with no checksum, `review` or `checked` beside it may be anybody's, and is not
    one of them. Nor is a `checked` that is in use before there are predictions to check.
    """
    if table.header is None:
        return _by_content(table)
    names = table.names[: table.width]
    checksum = max((i for i, name in enumerate(names) if is_checksum_name(name)), default=None)
    checked = [i for i, name in enumerate(names) if is_checked_name(name)]
    if numbered := [i for i in checked if name_key(names[i]).removeprefix(CHECKED).isdecimal()]:
        checked = numbered[-1:]  # it was added because the others were in use
    prediction = _find_prediction(table, checksum, has_marks=bool(checked))
    if prediction is None:
        is_free = checksum is not None or not any(
            plain_text(row[i]) for i in checked for row in table.rows
        )
        return ReviewColumns(None, checksum, tuple(checked) if is_free else ())
    if checksum is not None and checksum > prediction:
        beside = list(range(prediction + 1, checksum))
    else:
        beside = list(takewhile(lambda i: is_output(names, i), range(prediction + 1, len(names))))
    if checksum is not None:  # --confidence, given in a later round, adds its columns at the end
        beside += takewhile(lambda i: is_output(names, i), range(checksum + 1, len(names)))
    details = {d: i for i in beside for d in DETAILS if unnumbered_key(names[i]) == name_key(d)}
    return ReviewColumns(prediction, checksum, tuple(checked), details)


def _find_prediction(table: Table, checksum: int | None, has_marks: bool) -> int | None:
    keys = list(map(name_key, table.names[: table.width]))
    if checksum is not None:
        key = keys[checksum].removesuffix(name_key(CHECKSUM_ENDING))
        return keys.index(key) if key in keys else _matching_column(table, checksum)
    named = [i for i, key in enumerate(keys) if unnumbered_key(key) == PREDICTION]
    reviewed = [
        i
        for i in named
        if i + 1 < len(keys) and unnumbered_key(keys[i + 1]) in ("confidence", "review")
    ]
    return next(iter(reviewed[-1:] or (named if has_marks else ())), None)


def _by_content(table: Table) -> ReviewColumns:
    """With no header, the checksums show where the columns are. They must be in their order."""

    def has_checksums(column: int) -> bool:
        first = next(filter(None, (plain_text(row[column]) for row in head)), None)
        return Checksum.parse(first) is not None

    head = table.head
    checksum = next(filter(has_checksums, range(3, table.width)), None)
    if checksum is None:
        return ReviewColumns()
    prediction = _matching_column(table, checksum)
    if prediction is None:  # every prediction was edited
        prediction = checksum - 3
    between = range(prediction + 1, checksum - 1)
    details = dict(zip(reversed(DETAILS), reversed(between), strict=False))
    return ReviewColumns(prediction, checksum, (checksum - 1,), details)


def _matching_column(table: Table, checksum: int) -> int | None:
    """Return the column whose texts the checksums are of, whatever it is called now."""
    parsed = ((row, Checksum.parse(row[checksum])) for row in table.head)
    rows = list(islice(((row, c.prediction) for row, c in parsed if c), _ROWS_TO_MATCH))
    matches, column = max(
        (sum(text_hash(plain_text(row[i])) == expected for row, expected in rows), i)
        for i in range(table.width)
    )
    return column if matches else None
