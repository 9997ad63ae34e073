"""Which columns hold the sources and the targets."""

import logging
from collections.abc import Sequence
from itertools import islice
from statistics import mean

from zhaiyao.data.cells import joined_text
from zhaiyao.data.headers import (
    ABSTRACT_NAMES,
    SOURCE_NAMES,
    TARGET_NAMES,
    TRANSLATION_NAMES,
    is_number,
    name_key,
)
from zhaiyao.data.table import Columns, Layout, Table
from zhaiyao.errors import InputError, suggest

log = logging.getLogger(__name__)


def choose_columns(
    table: Table, layout: Layout, with_target: bool = True
) -> tuple[list[int], list[int]]:
    """Return the source and target columns: as given, as a model remembers, or as recognised."""
    source = [find_column(table, name) for name in layout.given.source]
    target = [find_column(table, name) for name in layout.given.target]
    chosen_for_user = not source or (with_target and not target)
    source = source or _remembered(table, layout.remembered.source, taken=target)
    if with_target:
        target = target or _remembered(table, layout.remembered.target, taken=source)
    # The only text column left is taken unnamed, unless its name is all that there is to go by.
    by_elimination = not (with_target and table.header) or layout.given != Columns()
    source = source or _recognise(table, "source", target, by_elimination, layout.translation)
    if with_target:
        target = target or _recognise(table, "target", source, by_elimination, layout.translation)
    if both := set(source) & set(target):
        raise InputError(f"Column {_label(table, both.pop())} cannot be both source and target.")

    if chosen_for_user and table.width > 1:
        sides = [" + ".join(_label(table, i) for i in side) for side in (source, target) if side]
        log.info("Columns of %s: %s", table.name, " -> ".join(sides))
    return source, target


def find_column(table: Table, name: str) -> int:
    """Return the index of a column, from its name in any letter case or its number from 1."""
    matches = _named(table, {name_key(name)})
    if len(matches) > 1:
        numbers = " or ".join(str(i + 1) for i in matches)
        raise InputError(f"{table.name} has several columns {name}. Give its number: {numbers}.")
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= table.width:
        return int(name) - 1
    hint = suggest(name, table.header or [])
    raise InputError(f"{table.name} has no column {name}.{hint} {_listing(table)}")


def remember(table: Table, source: Sequence[int], target: Sequence[int]) -> Columns:
    """Return names that will find these columns again."""
    return Columns.of([_label(table, i) for i in source], [_label(table, i) for i in target])


def _remembered(table: Table, names: Sequence[str], taken: Sequence[int]) -> list[int]:
    """Return a model's columns if the table has any of them: then it must have them all."""
    if table.header is None:
        numbers = [int(name) - 1 for name in names if name.isdecimal()]
        found = numbers if set(numbers) <= _text_lengths(table).keys() else []
    elif _named(table, {name_key(name) for name in names}):
        found = [find_column(table, name) for name in names]
    else:
        found = []
    return [] if set(found) & set(taken) else found


def _recognise(
    table: Table, side: str, taken: Sequence[int], by_elimination: bool, translation: bool
) -> list[int]:
    """Return the one column that can be the source or the target."""

    def named(names: frozenset[str] | set[str]) -> list[int]:
        return [i for i in _named(table, names) if i not in taken]

    lengths = {i: length for i, length in _text_lengths(table).items() if i not in taken}
    if _named(table, {"source"}) and _named(table, {"target"}):
        found = named({side})
    elif side == "target":
        found = named(TRANSLATION_NAMES) if translation else []
        found = found or named(TARGET_NAMES | ABSTRACT_NAMES)
    else:
        found = named(SOURCE_NAMES) or named(ABSTRACT_NAMES)
    if not found and by_elimination and len(lengths) == 1:
        found = list(lengths)
    if not found and side == "source" and table.header is None and len(lengths) == 2:
        first, second = lengths
        summary_first = not translation and lengths[second] > 1.5 * lengths[first] + 4
        found = [second if summary_first else first]
    if len(found) == 1:
        return found
    if side == "target" and not found and not lengths:
        raise InputError(
            f"{table.name} has texts but no targets. Add a column of them, or name a "
            "line-aligned file with --target-file, or the separator with --separator. "
            + _listing(table)
        )
    raise InputError(
        f"It is not clear which column of {table.name} is the {side}. Name it with --{side}. "
        + _listing(table)
    )


def _named(table: Table, keys: frozenset[str] | set[str]) -> list[int]:
    return [i for i, name in enumerate(table.header or []) if name and name_key(name) in keys]


def _text_lengths(table: Table) -> dict[int, float]:
    """Return the mean length of each column that holds text, and not just numbers or nothing."""
    lengths: dict[int, float] = {}
    rows = table.head
    for column in range(table.width):
        texts = list(islice(filter(None, (joined_text(row[column]) for row in rows)), 1000))
        if not all(map(is_number, texts)):
            lengths[column] = mean(map(len, texts))
    return lengths


def _label(table: Table, column: int) -> str:
    name = table.header[column] if table.header else ""
    return name.strip() if _named(table, {name_key(name)}) == [column] else str(column + 1)


def _listing(table: Table) -> str:
    names = map(joined_text, table.header or next(iter(table.rows)))
    listed = ", ".join(f"{i} {name[:24]}" for i, name in enumerate(names, 1) if name)
    if table.header:
        return f"Its columns are: {listed}."
    return f"It has no header (--header says that it has), and its columns begin: {listed}."
