"""Which columns hold the sources and the targets: as named, as usually named, or by content."""

import logging
from collections.abc import Collection, Sequence

from zhaiyao.errors import InputError, suggest
from zhaiyao.tables.cells import joined_text
from zhaiyao.tables.contents import Contents
from zhaiyao.tables.names import (
    ABSTRACT_NAMES,
    SOURCE_NAMES,
    TARGET_NAMES,
    TRANSLATION_NAMES,
    name_key,
    role_key,
)
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.table import Table

log = logging.getLogger(__name__)


def choose_columns(
    table: Table, layout: ReadOptions, with_target: bool = True
) -> tuple[list[int], list[int]]:
    """Return the source and target columns: as given, as a model remembers, or as recognised."""
    source = [find_column(table, name) for name in layout.given.source]
    target = [find_column(table, name) for name in layout.given.target]
    chosen_for_user = not source or (with_target and not target)
    contents = Contents(table)
    for known in layout.remembered, table.suggested:
        source = source or _remembered(table, contents, known.source, taken=target)
        if with_target:
            target = target or _remembered(table, contents, known.target, taken=source)
    if not source or (with_target and not target):
        source, target = _recognised(table, contents, source, target, with_target, layout)
    if both := set(source) & set(target):
        raise InputError(f"Column {_label(table, both.pop())} cannot be both source and target.")

    if chosen_for_user and len(table.names) > 1:
        sides = [" + ".join(_label(table, i) for i in side) for side in (source, target) if side]
        log.info("Columns of %s: %s", table.name, " -> ".join(sides))
    return source, target


def find_column(table: Table, name: str | int) -> int:
    """Return the index of a column, from its name in any letter case or its number from 1.

    A name comes before a number. An `int`, or # before the digits, is always a number.
    """
    matches = [] if isinstance(name, int) else _named(table, name)
    digits = str(name).removeprefix("#")
    number = int(digits) if digits.isdecimal() and 1 <= int(digits) <= len(table.names) else None
    if len(matches) > 1:
        options = " or ".join(_label(table, i) for i in matches)
        raise InputError(f"{table.name} has several columns {name}. Say which: {options}.")
    if matches and number and matches != [number - 1]:
        log.warning(
            "%s is both a column's name and a number. Taking the column of that name, which is "
            "column %s. For column %s, write '#%s'.",
            *(name, matches[0] + 1, number, number),
        )
    if matches or number:
        return matches[0] if matches else int(digits) - 1
    hint = suggest(digits, table.names)
    raise InputError(f"{table.name} has no column {digits}.{hint} {listing(table)}")


def remember(table: Table, source: Sequence[int], target: Sequence[int]) -> Columns:
    """Return names that will find these columns again."""
    return Columns.of([_label(table, i) for i in source], [_label(table, i) for i in target])


def check_has_text(table: Table, columns: Sequence[int]) -> None:
    """Refuse columns that are blank in every row."""
    if not any(any(part.texts(columns)) for part in table.parts(256)):
        names = " + ".join(_label(table, i) for i in columns)
        raise InputError(
            f"Column {names} of {table.name} is empty in every row. Name the one that holds the "
            f"texts with --source. {listing(table)}"
        )


def listing(table: Table) -> str:
    """Return a sentence that lists a table's columns."""
    names = table.names if table.header else list(map(joined_text, next(iter(table.rows))))
    listed = ", ".join(f"{i} {name[:32]}" for i, name in enumerate(names, 1) if name)
    if table.header:
        return f"Its columns are: {listed}."
    return f"It has no header (--header-row N says that it has), and its columns begin: {listed}."


def _remembered(
    table: Table, contents: Contents, names: Sequence[str], taken: Sequence[int]
) -> list[int]:
    """Return a model's columns if the table has any of them: then it must have them all."""
    if table.header is None:
        numbers = [int(name) - 1 for name in names if name.isdecimal()]
        found = numbers if numbers and set(numbers) <= contents.lengths.keys() else []
    elif any(_named(table, name) for name in names):
        found = [find_column(table, name) for name in names]
    else:
        found = []
    return [] if set(found) & set(taken) else found


def _recognised(
    table: Table,
    contents: Contents,
    source: list[int],
    target: list[int],
    with_target: bool,
    layout: ReadOptions,
) -> tuple[list[int], list[int]]:
    """Fill in the sides that are missing. Usual names narrow the choice, and content settles it."""
    named_sources, named_targets = _by_usual_names(table, contents, source, target, layout)
    free = [i for i in contents.lengths if i not in (*source, *target)]
    sources = named_sources or [i for i in free if i not in named_targets or len(free) == 1]
    if not source and len(sources) == 1:
        source = sources
    if not source and layout.translation and table.header is None and len(sources) == 2:
        source = sources[:1]
    if not (source or layout.translation):
        shorter = target or named_targets or free
        source = contents.source_among(sources, shorter, in_order=table.header is None)

    targets = named_targets or [i for i in free if i not in source]
    if with_target and not target:
        # A lone column that nothing speaks for may be anything, such as an author's name.
        is_all_there_is = named_targets or table.header is None or layout.given != Columns()
        if len(targets) == 1 and is_all_there_is and targets != source:
            target = targets
        elif source and not named_targets and not layout.translation:
            target = contents.drawn_from(source, targets)
        if source and not targets:
            raise InputError(
                f"{table.name} has texts but no targets. Add a column of them, or name a "
                "line-aligned file with --target-file, or the separator with --separator. "
                + listing(table)
            )
    missing = ["source"] * (not source) + ["target"] * (with_target and not target)
    if missing:
        sides, flags = ", and which the ".join(missing), " and --".join(missing)
        raise InputError(
            f"It is not clear which column of {table.name} is the {sides}. Give --{flags}. "
            + listing(table)
        )
    return source, target


def _by_usual_names(
    table: Table, contents: Contents, source: list[int], target: list[int], layout: ReadOptions
) -> tuple[list[int], list[int]]:
    """Return the columns that are named like a source, and those that are named like a target."""

    def named(keys: Collection[str], taken: Sequence[int]) -> list[int]:
        found = [i for i, name in enumerate(table.names) if role_key(_last(name)) in keys]
        found = [i for i in found if i not in taken]
        return [i for i in found if i < table.width] or found

    if named({"source"}, []) and named({"target"}, []):
        return named({"source"}, target), named({"target"}, source)
    sources = named(SOURCE_NAMES, target) or named(ABSTRACT_NAMES, target)
    taken = source or sources
    targets = named(TRANSLATION_NAMES, [*taken, *contents.nested]) if layout.translation else []
    targets = targets or named(TARGET_NAMES | ABSTRACT_NAMES, taken)
    if sources and not (source or target or layout.translation or named(SOURCE_NAMES, [])):
        # A summary beside the longer text that it is drawn from is the target, as beside 报告.
        text = contents.source_among(list(contents.lengths), sources)
        if text and targets in ([], text) and contents.drawn_from(text, sources):
            return text, sources
    return sources, targets


def _named(table: Table, name: str) -> list[int]:
    """Look in the names, then in those that lack their group's, and then in the upper row."""
    if not (key := name_key(name)):
        return []
    for names in table.names, table.header or [], list(map(_last, table.names)), table.upper:
        if found := [i for i, each in enumerate(names) if name_key(each) == key]:
            return found
    return []


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _label(table: Table, column: int) -> str:
    name, number = table.names[column].strip(), str(column + 1)
    if _named(table, name) == [column] and (name == number or not name.isdecimal()):
        return name
    return f"#{number}" if _named(table, number) else number
