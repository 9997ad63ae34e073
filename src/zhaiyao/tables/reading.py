"""The one way in: any file or Python object that holds rows becomes a `Table`."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, cast

from zhaiyao.errors import InputError
from zhaiyao.io.files import Content, content_of, format_of
from zhaiyao.io.streams import like
from zhaiyao.io.text_files import Text, count_aligned
from zhaiyao.limits import check_lengths, check_shape
from zhaiyao.progress import track
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell, Uncomputed, cell_text, filled, plain_text
from zhaiyao.tables.formats.delimited import is_table, parse_delimited
from zhaiyao.tables.formats.parquet import is_parquet, read_parquet
from zhaiyao.tables.formats.records import frame_table, is_json, parse_json, records_table
from zhaiyao.tables.formats.tagged import parse_tagged
from zhaiyao.tables.formats.workbooks.reading import (
    WORKBOOK_SUFFIXES,
    is_web_page,
    is_workbook,
    read_sheet,
)
from zhaiyao.tables.headers import find_header, top_of
from zhaiyao.tables.nested_fields import with_fields
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Table
"""A file, a data frame, or a list of (source, target) pairs, dictionaries or texts."""


def read_table(data: Data | Content, layout: ReadOptions) -> Table:
    """Return the rows of a file or a Python object. There is at least one."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike | Content):
        table = _parse(content_of(data), layout)
    elif hasattr(data, "columns"):
        table = frame_table(data)
    else:
        table = records_table(list(data), "the list")
    if not table.rows or not table.width:
        raise InputError(f"There are no rows in {table.name}.")
    if layout.header_row and table.first_row == 1:
        raise InputError(f"{table.name} has no header row. Leave out --header-row.")
    return with_fields(table)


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
        content = Content(path)
        if is_workbook(content.start) or content.start.startswith(b"%PDF"):
            raise InputError(f"{path} is no text file. Save it as .txt.")
        texts.append(plain_text(Text(content, encoding).whole()))
        check_lengths(path, texts[-1:], [1])
    return paths, texts


def files_of(data: Data, layout: ReadOptions) -> list[Path]:
    """Return the files that `read_table` reads."""
    return [Path(f) for f in (data, layout.target_file) if isinstance(f, str | os.PathLike)]


def _parse(content: Content, layout: ReadOptions) -> Table:
    path, suffix = content.name, format_of(content.name)
    if layout.target_file:
        return _aligned([content, content_of(layout.target_file)], layout.encoding)
    if is_workbook(content.start):
        return _from_workbook(content.whole(), path, layout)
    text = None if is_parquet(content.start) else Text(content, layout.encoding)
    if text and is_web_page(text):
        return _from_workbook(text.whole(), path, layout)
    if layout.sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheet {layout.sheet}.")
    if not text:
        return read_parquet(content.whole(), path)

    told = layout.separator or layout.header_row
    if suffix in (".json", ".jsonl", ".ndjson") or (not told and is_json(text)):
        return records_table(parse_json(text), str(path))
    if not told and (tagged := parse_tagged(text)) is not None:
        return records_table(tagged, str(path))
    if suffix in WORKBOOK_SUFFIXES and text.start.lstrip().startswith("<"):
        raise InputError(
            f"{path} is an XML or HTML page with no table. Open it and save it as .xlsx."
        )
    if suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES) or told or is_table(text, layout):
        records, separator = parse_delimited(text, layout)
        return replace(_from_grid(text.rows(records), path, layout), separator=separator)
    return records_table(text.rows(text.lines), str(path))


def _from_workbook(data: bytes | str, path: Path, layout: ReadOptions) -> Table:
    sheet, worksheet = read_sheet(data, path, layout)
    table = _from_grid(sheet.grid, path, layout)
    findings = list(table.findings)
    if hidden := [n for n in sheet.hidden_rows if n in table.numbers and filled(sheet.grid[n - 1])]:
        message = f"Hidden or filtered-out rows of {path} are read like the others."
        findings.append(Finding("hidden", message, "Delete any that must not be used.", hidden))
    return replace(table, worksheet=worksheet, findings=findings)


def _aligned(files: list[Content], encoding: str | None) -> Table:
    sources, targets = texts = [Text(content, encoding) for content in files]
    count_aligned(texts)
    pairs = sources.rows(lambda: zip(sources.lines(), targets.lines(), strict=True))
    return records_table(pairs, str(sources.name))


def _from_grid(grid: Collection[list[Cell]], path: Path, layout: ReadOptions) -> Table:
    """Part the header and all above it from the rows, and drop the blank rows at the end."""
    top = top_of(grid, layout)
    header = find_header(top, layout)
    if header and not any(map(filled, top[header.row : header.row + 1])):
        raise InputError(f"Row {header.row + 1} of {path} is empty, so it cannot be the header.")
    start = end = header.row + 1 if header else 0
    first = header.upper if header and header.upper is not None else start - 1
    width = max(map(len, top[first:start])) if header else len(next(filter(filled, top), []))
    for number, row in enumerate(islice(track(grid, "Scanning"), start, None), start + 1):
        if len(row) > width and filled(row[width:]):
            raise InputError(
                f"{path}, row {number}: {len(row)} fields, where the table has {width}. "
                "Put quotes around text that holds the separator, or name it with --separator."
            )
        if (row and isinstance(row[0], str) and row[0].strip()) or _is_used(row):
            end = number
    check_shape(path, end - start, width)

    def rows() -> Iterator[list[Cell]]:
        for row in islice(grid, start, end):
            yield row if len(row) == width else (row + [""] * width)[:width]

    table = Table(str(path), None, like(grid, rows, end - start), start + 1)
    if not header:
        return table
    names = [list(map(cell_text, (row + [""] * width)[:width])) for row in top[first:start]]
    guessed = Finding(
        "guessed header",
        f"The first full row of {path} is taken as its header, because its cells are short.",
        "If it is data, add --no-header.",
        [start],
    )
    return replace(
        table,
        header=names[-1],
        upper=names[0] if len(names) > 1 else (),
        above=top[: header.row],
        findings=[guessed] if header.guessed else [],
    )


def _is_used(row: list[Cell]) -> bool:
    return any(map(plain_text, row)) or Uncomputed in map(type, row)
