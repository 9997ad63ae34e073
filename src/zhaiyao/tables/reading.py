"""Reading any file or Python object that contains rows into a `Table`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, advice, join_sentences
from zhaiyao.io.files import InputFile, as_input_file, suffix_of
from zhaiyao.io.text_files import TextFile, count_aligned
from zhaiyao.limits import check_lengths
from zhaiyao.tables.cells import plain_text
from zhaiyao.tables.formats.records import frame_table, records_table
from zhaiyao.tables.formats.registry import READERS
from zhaiyao.tables.formats.workbooks.reading import is_workbook
from zhaiyao.tables.nested_fields import with_nested_fields
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Table
"""A file, a data frame, or a list of (source, target) pairs, dictionaries or texts."""


def read_table(data: Data | InputFile, options: ReadOptions) -> Table:
    """Return a file or a Python object as a table. Raise InputError if it has no rows."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike | InputFile):
        table = _read_file(as_input_file(data), options)
    elif hasattr(data, "columns"):
        table = frame_table(data)
    else:
        table = records_table(list(data), _("the list"))
    if not table.rows or not table.width:
        raise InputError(_("There are no rows in {table}.", table=table.name))
    if options.header_row and table.first_row == 1:
        raise InputError(
            join_sentences(
                _("{table} has no header row.", table=table.name),
                advice(
                    _("Leave out --header-row."), on_page=_("Choose Automatic as the header row.")
                ),
            )
        )
    return with_nested_fields(table)


def read_documents(data: Data, encoding: str | None) -> tuple[list[Path], list[str]]:
    """Read files that are one document each, and return their paths and their texts.

    `data` is a path or several. A folder stands for the .txt and .md files in it.
    """
    names: Any = [data] if isinstance(data, str | os.PathLike) else data
    paths: list[Path] = []
    for path in map(Path, names):
        inside = (file for file in path.glob("*") if suffix_of(file) in (".txt", ".md"))
        paths += sorted(inside) if path.is_dir() else [path]
    if not paths:
        raise InputError(_("There is no .txt or .md file to read."))
    return paths, [_read_document(InputFile(path), encoding) for path in paths]


def input_files(data: Data, options: ReadOptions) -> list[Path]:
    """Return the files that `read_table` reads."""
    return [Path(f) for f in (data, options.target_file) if isinstance(f, str | os.PathLike)]


def _read_document(file: InputFile, encoding: str | None) -> str:
    if is_workbook(file.start) or file.start.startswith(b"%PDF"):
        raise InputError(_("{path} is not a text file. Save it as .txt.", path=file.name))
    text = plain_text(TextFile(file, encoding).read_all())
    check_lengths(file.name, [text], [1])
    return text


def _read_file(file: InputFile, options: ReadOptions) -> Table:
    """Read a file in the first format that recognizes it, or else as one text per line."""
    if options.target_file:
        return _read_aligned([file, as_input_file(options.target_file)], options.encoding)
    binary = [reader for reader in READERS if reader.magic and reader.magic(file.start)]
    source: Any = file if binary else TextFile(file, options.encoding)
    for reader in binary or [reader for reader in READERS if not reader.magic]:
        if options.sheet is not None and not reader.has_sheets:
            raise InputError(
                _(
                    "{path} is not a workbook, so it has no sheet {sheet}.",
                    path=file.name,
                    sheet=options.sheet,
                )
            )
        if table := reader.read(source, options):
            return table
    return records_table(source.rows(source.lines), str(file.name))


def _read_aligned(files: list[InputFile], encoding: str | None) -> Table:
    """Pair each line of a file of sources with the same line of a file of targets."""
    sources, targets = (TextFile(file, encoding) for file in files)
    count_aligned([sources, targets])
    pairs = sources.rows(lambda: zip(sources.lines(), targets.lines(), strict=True))
    return records_table(pairs, str(sources.name))
