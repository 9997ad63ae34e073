"""The one way in: any file or Python object that holds rows becomes a `Table`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from zhaiyao.data.cells import Grid, Uncomputed, cell_text, filled, plain_text
from zhaiyao.data.delimited import is_table, parse_delimited
from zhaiyao.data.files import decode, format_of, read_aligned, read_bytes
from zhaiyao.data.headers import find_header
from zhaiyao.data.parquet import is_parquet, read_parquet
from zhaiyao.data.records import frame_table, parse_json, records_table
from zhaiyao.data.table import Layout, Table
from zhaiyao.data.workbooks import WORKBOOK_SUFFIXES, is_workbook, read_sheet
from zhaiyao.errors import InputError
from zhaiyao.limits import check_lengths, check_shape
from zhaiyao.text.lines import lines_of

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Table
"""A file, a data frame, or a list of (source, target) pairs, dictionaries or texts."""


def read_table(data: Data, layout: Layout) -> Table:
    """Return the rows of a file or a Python object. There is at least one."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        table = _read_file(Path(data), layout)
    elif hasattr(data, "columns"):
        table = frame_table(data)
    else:
        table = records_table(data, "the list")
    return _with_rows(table)


def table_in(data: bytes, name: Path, layout: Layout) -> Table:
    """As `read_table`, for a file's content. No file is opened: its name gives only the format."""
    return _with_rows(_parse(data, name, layout))


def read_documents(data: Data, encoding: str | None) -> tuple[list[Path], list[str]]:
    """Return some files, with the .txt and .md files in any folders, and the text of each."""
    paths: list[Path] = []
    for path in map(
        Path, cast(Iterable[str], [data] if isinstance(data, str | os.PathLike) else data)
    ):
        inside = (file for file in path.glob("*") if format_of(file) in (".txt", ".md"))
        paths += sorted(inside) if path.is_dir() else [path]
    if not paths:
        raise InputError("There is no .txt or .md file to read.")
    texts = []
    for path in paths:
        if is_workbook(content := read_bytes(path)) or content.startswith(b"%PDF"):
            raise InputError(f"{path} is no text file. Save it as .txt.")
        texts.append(plain_text(decode(content, path, encoding)))
        check_lengths(path, texts[-1:], [1])
    return paths, texts


def files_of(data: Data, layout: Layout) -> list[Path]:
    """Return the files that `read_table` reads."""
    return [Path(f) for f in (data, layout.target_file) if isinstance(f, str | os.PathLike)]


def _with_rows(table: Table) -> Table:
    if not table.rows or not table.width:
        raise InputError(f"There are no rows in {table.name}.")
    return table


def _read_file(path: Path, layout: Layout) -> Table:
    if layout.target_file:
        files = read_aligned([path, Path(layout.target_file)], layout.encoding)
        return records_table(zip(*files, strict=True), str(path))
    return _parse(read_bytes(path), path, layout)


def _parse(data: bytes, path: Path, layout: Layout) -> Table:
    suffix = format_of(path)
    if is_workbook(data):
        grid, worksheet = read_sheet(data, path, layout)
        return replace(_from_grid(grid, path, layout), worksheet=worksheet)

    if layout.sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheet {layout.sheet}.")
    if is_parquet(data):
        return read_parquet(data, path)
    text = decode(data, path, layout.encoding)
    if suffix in WORKBOOK_SUFFIXES and text.lstrip().startswith("<"):
        raise InputError(
            f"{path} is an HTML or XML page, not a workbook. Open it and save it as .xlsx."
        )
    if suffix in (".json", ".jsonl", ".ndjson"):
        return records_table(parse_json(text, path), str(path))
    if suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES) or layout.separator or is_table(text, layout):
        grid, separator = parse_delimited(text, path, layout)
        return replace(_from_grid(grid, path, layout), separator=separator)
    return records_table(lines_of(text), str(path))


def _from_grid(grid: Grid, path: Path, layout: Layout) -> Table:
    """Part the header and all above it from the rows, and drop the blank rows at the end."""
    while grid and not (filled(grid[-1]) or Uncomputed in map(type, grid[-1])):
        grid.pop()
    header = find_header(grid, layout)
    start = 0 if header is None else header + 1
    width = len(next(filter(filled, grid), []) if header is None else grid[header])
    check_shape(path, len(grid) - start, width)
    rows = grid[start:]
    for i, row in enumerate(rows):
        if len(row) == width:
            continue
        if filled(row[width:]):
            raise InputError(
                f"{path}, row {start + i + 1}: {len(row)} fields, where the table has {width}. "
                "Put quotes around text that holds the separator, or name it with --separator."
            )
        rows[i] = (row + [""] * width)[:width]
    names = None if header is None else list(map(cell_text, grid[header]))
    return Table(str(path), names, rows, start + 1, above=grid[: header or 0])
