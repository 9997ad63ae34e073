"""Several tables as one set of rows. Each keeps its own columns, and findings name their table."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_sentences, ngettext
from zhaiyao.io.files import suffix_of
from zhaiyao.results import Finding
from zhaiyao.tables.columns import ColumnError
from zhaiyao.tables.formats.workbooks.reading import WORKBOOK_SUFFIXES
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import Data
from zhaiyao.tables.writing import TABLE_SUFFIXES

Result = TypeVar("Result")

_FILE_SUFFIXES = *TABLE_SUFFIXES, *WORKBOOK_SUFFIXES, ".txt", ".ndjson", ".gz"


class Part(NamedTuple):
    """One of several tables. In the joined rows, its row `n` has the number `offset + n`."""

    name: str
    offset: int


def split_files(data: Data) -> list[Data]:
    """Return the files in a list of files, or else a list of `data` alone.

    A list is of files if it has a `Path`, or if every string in it has a table's extension.
    """
    if not (isinstance(data, list | tuple) and data):
        return [data]
    if not all(isinstance(item, str | os.PathLike) for item in data):
        return [data]
    has_path = any(isinstance(item, os.PathLike) for item in data)
    is_files = has_path or all(item.lower().endswith(_FILE_SUFFIXES) for item in data)
    return list(data) if is_files else [data]


def options_for_each(files: Sequence[Data], options: ReadOptions) -> list[ReadOptions]:
    """Return the options for each of several files. Only workbooks have a sheet."""
    if options.target_file:
        raise InputError(_("--target-file goes with one file of sources, and not with several."))
    has_sheets = [suffix_of(Path(str(file))) in WORKBOOK_SUFFIXES for file in files]
    return [
        options if is_workbook or not any(has_sheets) else replace(options, sheet=None)
        for is_workbook in has_sheets
    ]


def read_each(
    options: Sequence[ReadOptions],
    read: Callable[[int, ReadOptions], Result],
    columns_of: Callable[[Result], Columns],
) -> list[Result]:
    """Call `read` with each table's index and options, and return the results.

    The columns of the first table that can be read are looked for in the others. So the columns
    that the user names need only be in one table: in one that lacks them, they are detected.
    """
    results: dict[int, Result] = {}
    errors, known = [], Columns()
    for i, own in enumerate(options):
        try:
            results[i] = read(i, own if own.remembered.source else replace(own, remembered=known))
        except ColumnError as error:
            errors.append(error)
        else:
            known = known if known.source else columns_of(results[i])
    if not results:
        raise errors[0]
    return [
        results[i] if i in results else read(i, replace(own, explicit=Columns(), remembered=known))
        for i, own in enumerate(options)
    ]


def in_table(finding: Finding, name: str) -> Finding:
    """Return a finding about one of several tables, with that table's name in its message."""
    if name in finding.message:
        return replace(finding, table=name)
    message = _("{table}: {message}", table=name, message=finding.message)
    return replace(finding, message=message, table=name)


def by_table(findings: Iterable[Finding], parts: Sequence[Part]) -> Iterator[Finding]:
    """Split each finding about joined rows into one for each table, with its own row numbers."""
    offsets = [part.offset for part in parts]
    for finding in findings:
        if not (parts and finding.rows):
            yield finding
            continue
        for part, numbers in groupby(finding.rows, lambda n: parts[bisect_left(offsets, n) - 1]):
            rows = [number - part.offset for number in numbers]
            share = ngettext(
                "Of those, {count:,} is in {table}.",
                "Of those, {count:,} are in {table}.",
                len(rows),
                table=part.name,
            )
            message = join_sentences(finding.message, share)
            yield replace(finding, message=message, rows=rows, table=part.name)
