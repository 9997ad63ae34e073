"""A table's usable rows, as sources with their targets."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zhaiyao.config import Task
from zhaiyao.data.cells import SHEET_ERRORS, filled
from zhaiyao.data.columns import choose_columns, find_column, remember
from zhaiyao.data.table import Columns, Layout, Table
from zhaiyao.errors import InputError, count_of
from zhaiyao.limits import check_lengths
from zhaiyao.results import Finding

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    """A source and its targets, none of them empty, with the row's number in the user's file."""

    number: int
    source: str
    targets: list[str]
    group: str = ""


class Rows(NamedTuple):
    """A table's usable rows, the columns that they came from, and what was left out."""

    pairs: list[Pair]
    columns: Columns
    findings: list[Finding]


def read_rows(
    table: Table, layout: Layout, task: Task = "summarize", group: str | int | None = None
) -> Rows:
    """Return the rows that have a source and a target. A language model's have only a source."""
    paired = task != "lm"
    if not paired and (layout.given.target or layout.target_file):
        raise InputError("A language model has no targets. Name its column with --source.")
    source, target = choose_columns(table, layout, with_target=paired)
    groups = table.texts([] if group is None else [find_column(table, str(group))])
    pairs, skipped, headers = [], [], []
    rows = zip(table.numbers, table.texts(source), targets_of(table, target), groups, strict=True)
    for row, pair in zip(table.rows, map(Pair._make, rows), strict=True):
        if paired and row == table.header:
            headers.append(pair.number)
        elif pair.source and (pair.targets or not paired):
            pairs.append(pair)
        elif paired and filled(row):
            skipped.append(pair.number)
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


def read_pairs(
    table: Table, layout: Layout, task: Task = "summarize", group: str | int | None = None
) -> list[Pair]:
    """As `read_rows`, with a warning for what was left out."""
    rows = read_rows(table, layout, task, group)
    for finding in rows.findings:
        log.warning("%s", finding)
    return rows.pairs


def targets_of(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """Return each row's targets. An error such as #N/A, from a failed lookup, is none."""
    rows: list[list[str]] = [[] for _ in table.rows]
    for column in columns:
        for targets, cell in zip(rows, table.cells(column), strict=True):
            parts = filled(cell if isinstance(cell, list | tuple) else [cell])
            targets += [text for text in parts if text not in SHEET_ERRORS]
    check_lengths(table.name, (max(row, key=len, default="") for row in rows), table.numbers)
    return rows


def fingerprints(pairs: Iterable[Pair]) -> NDArray[np.uint64]:
    """Return a hash of each source, which letter case and spacing do not change."""
    keys = ("".join(pair.source.casefold().split()).encode() for pair in pairs)
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<u8")


def count_seen(pairs: Iterable[Pair], seen: NDArray[np.uint64]) -> int:
    """Count the pairs whose source is among some fingerprints."""
    return int(np.isin(fingerprints(pairs), seen).sum())
