"""A table's usable rows, as sources with their targets."""

import hashlib
import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zhaiyao.data.columns import choose_columns, find_column, remember
from zhaiyao.data.table import Cell, Columns, Layout, Table, filled
from zhaiyao.errors import InputError, count_of, name_rows

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    """A source and its targets, none of them empty, with the row's number in the user's file."""

    number: int
    source: str
    targets: list[str]
    group: str = ""


def read_pairs(
    table: Table, layout: Layout, group: str | int | None = None
) -> tuple[list[Pair], Columns]:
    """Return the rows that have a source and a target, and name those that lack one."""
    source, target = choose_columns(table, layout)
    groups = _groups(table, group)
    pairs, skipped = [], []
    rows = zip(table.numbers, table.rows, table.texts(source), groups, strict=True)
    for number, row, text, label in rows:
        targets = filled([part for i in target for part in _parts(row[i])])
        if text and targets:
            pairs.append(Pair(number, text, targets, label))
        elif filled(row):
            skipped.append(number)
    if not pairs:
        raise InputError(f"No row of {table.name} has both a source and a target.")
    if skipped:
        log.warning(
            "Skipped %s of %s with an empty source or target: %s.",
            count_of(len(skipped), "row"),
            table.name,
            name_rows(skipped),
        )
    return pairs, remember(table, source, target)


def read_texts(
    table: Table, layout: Layout, group: str | int | None = None
) -> tuple[list[Pair], Columns]:
    """Return the rows that have a text, for a language model. They have no targets."""
    if layout.given.target or layout.target_file:
        raise InputError("A language model has no targets. Name its column with --source.")
    source, _ = choose_columns(table, layout, with_target=False)
    rows = zip(table.numbers, table.texts(source), _groups(table, group), strict=True)
    pairs = [Pair(number, text, [], label) for number, text, label in rows if text]
    if not pairs:
        raise InputError(f"No row of {table.name} has a text.")
    return pairs, remember(table, source, [])


def fingerprints(pairs: Iterable[Pair]) -> NDArray[np.uint64]:
    """Return a hash of each source, which letter case and spacing do not change."""
    keys = ("".join(pair.source.casefold().split()).encode() for pair in pairs)
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<u8")


def count_seen(pairs: Iterable[Pair], seen: NDArray[np.uint64]) -> int:
    """Count the pairs whose source is among some fingerprints."""
    return int(np.isin(fingerprints(pairs), seen).sum())


def _groups(table: Table, group: str | int | None) -> list[str]:
    return table.texts([] if group is None else [find_column(table, str(group))])


def _parts(cell: Cell) -> list[Cell]:
    return list(cell) if isinstance(cell, list | tuple) else [cell]
