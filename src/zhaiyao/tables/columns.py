"""Choosing the source and target columns: from the options, by their names, or by their content."""

from collections.abc import Collection, Sequence

from zhaiyao.errors import InputError, log, suggest
from zhaiyao.i18n import _, advice, join_list, join_sentences
from zhaiyao.tables.cells import joined_text
from zhaiyao.tables.column_stats import ColumnStats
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


class ColumnError(InputError):
    """A table lacks a column that was named, or its columns cannot be detected."""


class NoTargets(ColumnError):
    """A table has a source column, and no column that could be its target."""


def choose_columns(
    table: Table, options: ReadOptions, with_target: bool = True, ignored: Collection[int] = ()
) -> tuple[list[int], list[int]]:
    """Return the indices of the source columns and of the target columns.

    In order of precedence, they are those that the user named, that the model was trained on, that
    a known data set schema suggests, and that are detected. Raise InputError if that is ambiguous.
    The content of the `ignored` columns is no evidence.
    """
    source = [find_column(table, name) for name in options.explicit.source]
    target = [find_column(table, name) for name in options.explicit.target]
    is_automatic = not source or (with_target and not target)
    stats = ColumnStats(table, ignored)
    for known in options.remembered, table.suggested:
        source = source or _find_known(stats, known.source, taken=target)
        if with_target:
            target = target or _find_known(stats, known.target, taken=source)
    if not source or (with_target and not target):
        source, target = _detect_columns(stats, source, target, with_target, options)
    if both := set(source) & set(target):
        name = _label(table, both.pop())
        raise InputError(_("Column {name} cannot be both source and target.", name=name))

    if is_automatic and len(table.names) > 1:
        sides = [" + ".join(_label(table, i) for i in side) for side in (source, target) if side]
        log.info(_("Columns of {table}: {columns}", table=table.name, columns=" -> ".join(sides)))
    return source, target


def find_column(table: Table, name: str | int) -> int:
    """Return the index of a column, from its name in any letter case or its number from 1.

    A name takes precedence over a number. An `int`, or # before the digits, is always a number.
    """
    matches = [] if isinstance(name, int) else _columns_named(table, name)
    digits = str(name).removeprefix("#")
    number = int(digits) if digits.isdecimal() and 1 <= int(digits) <= len(table.names) else None
    if len(matches) > 1:
        choices = _(" or ").join(_label(table, i) for i in matches)
        raise InputError(
            _(
                "{table} has several columns {name}. Say which: {choices}.",
                table=table.name,
                name=name,
                choices=choices,
            )
        )
    if matches and number and matches != [number - 1]:
        log.warning(
            _(
                "{name} is both a column's name and a number. Taking the column of that name, "
                "which is column {named}. For column {number}, write '#{number}'.",
                name=name,
                named=matches[0] + 1,
                number=number,
            )
        )
    if matches or number:
        return matches[0] if matches else int(digits) - 1
    missing = _("{table} has no column {name}.", table=table.name, name=digits)
    raise ColumnError(join_sentences(missing + suggest(digits, table.names), _describe(table)))


def column_labels(table: Table, source: Sequence[int], target: Sequence[int]) -> Columns:
    """Return labels from which `find_column` finds these columns again, to save with a model."""
    return Columns.of([_label(table, i) for i in source], [_label(table, i) for i in target])


def check_has_text(table: Table, columns: Sequence[int]) -> None:
    """Raise InputError if these columns are blank in every row."""
    if not any(any(chunk.texts(columns)) for chunk in table.chunks(256)):
        names = " + ".join(_label(table, i) for i in columns)
        raise InputError(
            join_sentences(
                _("Column {name} of {table} is empty in every row.", name=names, table=table.name),
                advice(
                    _("Name the one that contains the texts with --source."),
                    on_page=_("Choose the column that contains the texts."),
                ),
                _describe(table),
            )
        )


def _describe(table: Table) -> str:
    """Return a sentence that lists a table's columns, for an error message."""
    names = table.names if table.header else list(map(joined_text, next(iter(table.rows))))
    listed = join_list(f"{i} {name[:32]}" for i, name in enumerate(names, 1) if name)
    if table.header:
        return _("Its columns are: {columns}.", columns=listed)
    return advice(
        _(
            "It has no header (set one with --header-row N), and its columns begin: {columns}.",
            columns=listed,
        ),
        on_page=_("No header row was found. Its columns begin: {columns}.", columns=listed),
    )


def _find_known(stats: ColumnStats, names: Sequence[str], taken: Sequence[int]) -> list[int]:
    """Return the columns of a model or a schema, or [] if they are absent or already `taken`.

    A table that has any of the names must have them all.
    """
    if stats.table.header is None:
        indices = [int(name) - 1 for name in names if name.isdecimal()]
        return indices if set(indices) <= stats.lengths.keys() - set(taken) else []
    has_any = any(_columns_named(stats.table, name) for name in names)
    columns = [find_column(stats.table, name) for name in names] if has_any else []
    return [] if set(columns) & set(taken) else columns


def _detect_columns(
    stats: ColumnStats,
    source: list[int],
    target: list[int],
    with_target: bool,
    options: ReadOptions,
) -> tuple[list[int], list[int]]:
    """Fill in a missing source or target. Common names narrow the choice, and content decides."""
    table = stats.table
    named_sources, named_targets = _by_common_names(stats, source, target, options.translation)
    free = [i for i in stats.lengths if i not in (*source, *target)]
    sources = named_sources or [i for i in free if i not in named_targets or len(free) == 1]
    is_parallel_text = options.translation and table.header is None and len(sources) == 2
    if not source and (len(sources) == 1 or is_parallel_text):
        source = sources[:1]
    if not (source or options.translation):
        source = stats.best_source(
            sources, targets=target or named_targets or free, prefer_first=table.header is None
        )

    targets = named_targets or [i for i in free if i not in source]
    if with_target and not target:
        # Without such evidence, the one remaining column may be anything, such as an author's name.
        has_evidence = named_targets or table.header is None or options.explicit != Columns()
        if len(targets) == 1 and has_evidence and targets != source:
            target = targets
        elif source and not named_targets and not options.translation:
            target = stats.best_target(source, targets)
        if source and not targets:
            remedy = advice(
                _(
                    "Add a column of them, or name a line-aligned file with --target-file, or the "
                    "separator with --separator."
                ),
                on_page=_("Add a column of them."),
            )
            cause = _("{table} has texts but no targets.", table=table.name)
            raise NoTargets(join_sentences(cause, remedy, _describe(table)))
    lacks_target = with_target and not target
    if lacks_target or not source:
        raise (NoTargets if source and not stats.has_possible_target(source) else ColumnError)(
            join_sentences(*_unclear(table, not source, lacks_target), _describe(table))
        )
    return source, target


def _unclear(table: Table, source: bool, target: bool) -> tuple[str, str]:
    """Return the cause and the remedy if the source, the target or both could not be detected."""
    if source and target:
        return (
            _(
                "It is not clear which column of {table} is the source, and which the target.",
                table=table.name,
            ),
            advice(_("Give --source and --target."), _("Choose the text and summary columns.")),
        )
    if source:
        return (
            _("It is not clear which column of {table} is the source.", table=table.name),
            advice(_("Give --source."), _("Choose the column that contains the texts.")),
        )
    return (
        _("It is not clear which column of {table} is the target.", table=table.name),
        advice(_("Give --target."), _("Choose the summary column.")),
    )


def _by_common_names(
    stats: ColumnStats, source: list[int], target: list[int], translation: bool
) -> tuple[list[int], list[int]]:
    """Return the columns that are named like a source, and those that are named like a target."""

    def named(keys: Collection[str], taken: Sequence[int]) -> list[int]:
        """Return the free columns with such names. Nested fields count only if no other does."""
        matches = [
            i
            for i, name in enumerate(stats.table.names)
            if role_key(_unqualified(name)) in keys and i not in taken
        ]
        return [i for i in matches if i < stats.table.width] or matches

    if named({"source"}, []) and named({"target"}, []):
        return named({"source"}, target), named({"target"}, source)
    sources = named(SOURCE_NAMES, target) or named(ABSTRACT_NAMES, target)
    taken = source or sources
    translations = named(TRANSLATION_NAMES, [*taken, *stats.nested]) if translation else []
    targets = translations or named(TARGET_NAMES | ABSTRACT_NAMES, taken)
    if sources and not (source or target or translation or named(SOURCE_NAMES, [])):
        # An abstract is the target if it is taken from a longer text, even one named 报告.
        full_text = stats.best_source(list(stats.lengths), sources)
        if full_text and targets in ([], full_text) and stats.best_target(full_text, sources):
            return full_text, sources
    return sources, targets


def _columns_named(table: Table, name: str) -> list[int]:
    """Return the columns of a name: a full name, else an unqualified one, else a group's."""
    key = name_key(name)
    for names in table.names, table.header or [], map(_unqualified, table.names), table.upper:
        if key and (matches := [i for i, other in enumerate(names) if name_key(other) == key]):
            return matches
    return []


def _unqualified(name: str) -> str:
    """Return en for translation.en."""
    return name.rpartition(".")[2]


def _label(table: Table, column: int) -> str:
    """Return a column's name if that identifies it, or else its number."""
    name, number = table.names[column].strip(), str(column + 1)
    if _columns_named(table, name) == [column] and (name == number or not name.isdecimal()):
        return name
    return f"#{number}" if _columns_named(table, number) else number
