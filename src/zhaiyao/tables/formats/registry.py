"""The table formats. To add one, write its module and list it in `READERS` or `WRITERS`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from zhaiyao.results import Finding
from zhaiyao.tables.formats import delimited, parquet, records, tagged
from zhaiyao.tables.formats.workbooks.reading import is_workbook, read_web_page, read_workbook
from zhaiyao.tables.formats.workbooks.writing import check_fits, write_xlsx
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table


class Reader(NamedTuple):
    """How one format is recognized and read.

    Attributes:
        read: a binary format's takes an `InputFile`, and returns its table. A text format's takes
            a `TextFile`, and returns None if the file is in another format.
        magic: for a binary format, recognizes it by a file's first bytes.
        has_sheets: whether --sheet applies.
    """

    read: Callable[[Any, ReadOptions], Table | None]
    magic: Callable[[bytes], bool] | None = None
    has_sheets: bool = False


class Writer(NamedTuple):
    """How one format is written.

    Attributes:
        write: writes a table to a path. The rows may be a stream that allows only one pass.
        check: raises InputError, before any work is done, if the table cannot be written.
        needs_header: whether every column must have a name.
        has_sheets: whether the input's other sheets are written too. If so, `write` returns the
            warnings about whatever it leaves out.
        needs_xlsx_input: whether it can only be written as a copy of an xlsx or xlsm input.
        substitute_for: the extensions of inputs whose rows are written in this format by default.
    """

    write: Callable[[Table, Path], list[Finding] | None]
    check: Callable[[Table], object] = lambda table: None
    needs_header: bool = False
    has_sheets: bool = False
    needs_xlsx_input: bool = False
    substitute_for: tuple[str, ...] = ()


# In order of detection. Text formats with sheets must come before those without.
READERS = (
    Reader(read_workbook, magic=is_workbook, has_sheets=True),
    Reader(parquet.read_parquet, magic=parquet.is_parquet),
    Reader(read_web_page, has_sheets=True),
    Reader(records.read_json),
    Reader(tagged.read_tagged),
    Reader(delimited.read_delimited),
)

# By extension, in the order in which messages list them.
WRITERS = {
    ".xlsx": Writer(
        write_xlsx, check=check_fits, has_sheets=True, substitute_for=(".xls", ".xlsm", ".ods")
    ),
    ".xlsm": Writer(
        partial(write_xlsx, macros=True), check=check_fits, has_sheets=True, needs_xlsx_input=True
    ),
    ".csv": Writer(delimited.write_delimited),
    ".tsv": Writer(partial(delimited.write_delimited, separator="\t")),
    ".jsonl": Writer(records.write_json, needs_header=True, substitute_for=(".json",)),
    ".json": Writer(partial(records.write_json, as_list=True), needs_header=True),
    ".parquet": Writer(
        parquet.write_parquet, check=lambda table: parquet.import_arrow(), needs_header=True
    ),
}
