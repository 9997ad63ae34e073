"""What a person has done with the predictions in a table: which are labels, and which guesses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _
from zhaiyao.results import Finding
from zhaiyao.tables.cells import SHEET_ERRORS, plain_text
from zhaiyao.tables.headers import is_number
from zhaiyao.tables.review.columns import ReviewColumns
from zhaiyao.tables.review.marks import Checksum, read_mark
from zhaiyao.tables.table import Table


class State(Enum):
    """Whose a prediction is. Only a guess may be replaced, and only a label learned from."""

    GUESS = auto()
    EDITED = auto()
    CHECKED = auto()
    UNCLEAR = auto()


# The message and the remedy for each kind of finding.
_MESSAGES = {
    "unclear prediction": (
        N_(
            "In {rows} of {table}, it is not clear whether the prediction is a person's or a "
            "model's, so it is kept and not learned from."
        ),
        N_("Put 1 in a column named checked if it is right, or clear it to get a new one."),
    ),
    "unclear mark": (
        N_(
            "In {rows} of {table}, the checked mark is neither yes nor no, so the prediction is "
            "kept and not learned from."
        ),
        N_("Write 1 if it is right, or clear the mark to get a new one."),
    ),
    "checked blank": (
        N_("There is a checked mark but no prediction in {rows} of {table}, so none is written."),
        N_("Clear the mark to get one."),
    ),
    "moved prediction": (
        N_(
            "In {rows} of {table}, the checksum is another row's, so the prediction is kept and "
            "not learned from."
        ),
        N_(
            "See whether only some columns were sorted. If the row is right, clear its checksum "
            "and mark it as checked."
        ),
    ),
    "changed source": (
        N_("The source has changed since its prediction was written in {rows} of {table}."),
        N_(
            "The prediction is still learned from. If it no longer fits, clear it and its checked "
            "mark."
        ),
    ),
}


@dataclass(frozen=True)
class Reviews:
    """The predictions of an earlier round, by row number.

    Attributes:
        states: has every row with a prediction or a checked mark.
        labels: the texts of the predictions that are edited or checked.
    """

    states: dict[int, State] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def is_open(self, number: int) -> bool:
        """Return whether a row's prediction may be written."""
        return self.states.get(number, State.GUESS) is State.GUESS


class _Row(NamedTuple):
    number: int
    text: str  # of the prediction
    now: Checksum  # of the row as it is
    written: Checksum | None
    checked: bool | None
    needs_label: bool  # it has a source and no target


def read_reviews(
    table: Table, columns: ReviewColumns, source: Sequence[int], target: Sequence[int]
) -> Reviews:
    """Tell a person's predictions from the model's. The order of the rows is no evidence."""
    if columns.prediction is None:
        return Reviews()
    rows = list(_rows(table, columns, source, target))
    sources = {row.now.source for row in rows}
    guesses = {row.written.prediction for row in rows if row.written}
    reviews, rows_by_kind = Reviews(), defaultdict(list)
    for row in rows:
        if row.text or row.checked:
            state, kind = _classify(row, sources, guesses)
            reviews.states[row.number] = state
            if row.needs_label:
                rows_by_kind[kind].append(row.number)
            if state in (State.EDITED, State.CHECKED):
                reviews.labels[row.number] = row.text
    for kind, (message, remedy) in _MESSAGES.items():
        if numbers := rows_by_kind[kind]:
            text = _(message, rows=count_of(len(numbers), "row"), table=table.name)
            reviews.findings.append(Finding(kind, text, _(remedy), numbers))
    return reviews


def _rows(
    table: Table, columns: ReviewColumns, source: Sequence[int], target: Sequence[int]
) -> Iterator[_Row]:
    assert columns.prediction is not None
    for chunk in table.chunks():
        texts = map(plain_text, chunk.cells(columns.prediction))
        targets = chunk.texts(target) if target else [""] * len(chunk.rows)
        for number, row, text, source_text, target_text in zip(
            chunk.numbers, chunk.rows, texts, chunk.texts(source), targets, strict=True
        ):
            if table.is_header(row):
                continue
            written = None if columns.checksum is None else Checksum.parse(row[columns.checksum])
            marks = {read_mark(row[i]) for i in columns.checked if plain_text(row[i])} or {False}
            checked = marks.pop() if len(marks) == 1 else None
            needs_label = bool(source_text) and (not target_text or target_text in SHEET_ERRORS)
            yield _Row(number, text, Checksum.of(text, source_text), written, checked, needs_label)


def _classify(row: _Row, sources: set[str], guesses: set[str]) -> tuple[State, str | None]:
    """Return a row's state, and the kind of any finding, given the table's hashes of each kind."""
    written = row.written
    if not row.text:
        return State.UNCLEAR, "checked blank"
    if row.text in SHEET_ERRORS or (written is None and not row.checked):
        return State.UNCLEAR, "unclear prediction"
    if written is None:
        return State.CHECKED, None
    same_source = written.source == row.now.source
    if not same_source and written.source in sources:
        is_guess = row.checked is False and row.now.prediction in guesses
        return (State.GUESS, None) if is_guess else (State.UNCLEAR, "moved prediction")
    kind = None if same_source else "changed source"
    if written.prediction == row.now.prediction:
        if row.checked is None:
            return State.UNCLEAR, "unclear mark"
        return (State.CHECKED, kind) if row.checked else (State.GUESS, None)
    # A spreadsheet program rewrites numbers and dates, and saves as ? what its encoding lacks.
    may_be_converted = is_number(row.text) or ("?" in row.text and not same_source)
    if may_be_converted and not row.checked:
        return State.UNCLEAR, "unclear prediction"
    return State.EDITED, kind
