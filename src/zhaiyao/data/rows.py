"""A table's usable rows, as pairs."""

import logging
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

from zhaiyao.config import Task
from zhaiyao.data.cells import SHEET_ERRORS, filled, stripped
from zhaiyao.data.columns import choose_columns, find_column, remember
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.data.table import Columns, Layout, Table
from zhaiyao.errors import InputError, count_of
from zhaiyao.limits import check_lengths
from zhaiyao.results import Finding

log = logging.getLogger(__name__)


class Rows(NamedTuple):
    """A table's usable rows, the columns that they came from, and what is wrong with them."""

    pairs: Pairs
    columns: Columns
    findings: list[Finding]

    def warn(self) -> None:
        """Tell what is serious."""
        for finding in self.findings:
            if finding.serious:
                log.warning("%s", finding)


def read_rows(
    table: Table,
    layout: Layout,
    task: Task = "summarize",
    group: str | int | None = None,
    for_training: Pairs | None = None,
) -> Rows:
    """Return the rows that have a source and a target. A language model's have only a source.

    Rows that are for training go into the given pairs.
    """
    paired, pairs = task != "lm", Pairs() if for_training is None else for_training
    if not paired and (layout.given.target or layout.target_file):
        raise InputError("A language model has no targets. Name its column with --source.")
    source, target = choose_columns(table, layout, with_target=paired)
    grouping = [] if group is None else [find_column(table, str(group))]
    skipped, headers = [], []
    for part in table.parts():
        usable, found = [], map(Pair, part.numbers, part.texts(source), targets_of(part, target))
        for row, pair in zip(part.rows, found, strict=True):
            if paired and row == table.header:
                headers.append(pair.number)
            elif pair.source and len(pair.targets) > 1 and for_training is not None:
                raise InputError(
                    f"Training takes one target a row, and row {pair.number} has more."
                )
            elif pair.source and (pair.targets or not paired):
                usable.append(pair)
            elif paired and filled(row):
                skipped.append(pair.number)
        groups = part.texts(grouping) if grouping else []
        pairs.add(usable, groups and [groups[pair.number - part.first_row] for pair in usable])
    if not pairs:
        lacking = "both a source and a target" if paired else "a text"
        raise InputError(f"No row of {table.name} has {lacking}.")

    findings = []
    for kind, numbers, reason, remedy in (
        ("empty", skipped, "with an empty source or target", "Fill them in, or leave them."),
        ("header", headers, "where the header is repeated", "They can stay."),
    ):
        if numbers:
            message = f"Skipped {count_of(len(numbers), 'row')} of {table.name} {reason}."
            findings.append(Finding(kind, message, remedy, numbers))
    return Rows(pairs, remember(table, source, target), findings)


def targets_of(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """Return each row's targets. An error such as #N/A, from a failed lookup, is none."""
    rows: list[list[str]] = [[] for _ in table.rows]
    for cells in map(table.cells, columns):
        if texts := stripped(cells):
            found = [[text] if text else [] for text in texts]
        else:
            found = [filled(cell if isinstance(cell, list | tuple) else [cell]) for cell in cells]
            texts = [max(parts, key=len, default="") for parts in found]
        check_lengths(table.name, texts, table.numbers)
        for targets, parts in zip(rows, found, strict=True):
            targets += filterfalse(SHEET_ERRORS.__contains__, parts)
    return rows
