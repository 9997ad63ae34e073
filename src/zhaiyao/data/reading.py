"""The one way in: any file or Python object that holds rows becomes a `Table`."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, cast

from zhaiyao.data.cells import Cell, Uncomputed, cell_text, filled, plain_text
from zhaiyao.data.delimited import is_table, parse_delimited
from zhaiyao.data.files import Content, content_of, format_of
from zhaiyao.data.headers import find_header, top_of
from zhaiyao.data.parquet import is_parquet, read_parquet
from zhaiyao.data.records import frame_table, parse_json, records_table
from zhaiyao.data.table import Layout, Table, like
from zhaiyao.data.text_files import Text, count_aligned
from zhaiyao.data.workbooks import WORKBOOK_SUFFIXES, is_workbook, read_sheet
from zhaiyao.errors import InputError
from zhaiyao.limits import check_lengths, check_shape
from zhaiyao.progress import watched

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Table
"""A file, a data frame, or a list of (source, target) pairs, dictionaries or texts."""


def read_table(data: Data | Content, layout: Layout) -> Table:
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
    return table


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


def files_of(data: Data, layout: Layout) -> list[Path]:
    """Return the files that `read_table` reads."""
    return [Path(f) for f in (data, layout.target_file) if isinstance(f, str | os.PathLike)]


def _parse(content: Content, layout: Layout) -> Table:
    path, suffix = content.name, format_of(content.name)
    if layout.target_file:
        return _aligned([content, content_of(layout.target_file)], layout.encoding)
    if is_workbook(content.start):
        grid, worksheet = read_sheet(content.whole(), path, layout)
        return replace(_from_grid(grid, path, layout), worksheet=worksheet)

    if layout.sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheet {layout.sheet}.")
    if is_parquet(content.start):
        return read_parquet(content.whole(), path)
    text = Text(content, layout.encoding)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return records_table(parse_json(text), str(path))
    if suffix in WORKBOOK_SUFFIXES and text.start.lstrip().startswith("<"):
        raise InputError(
            f"{path} is an HTML or XML page, not a workbook. Open it and save it as .xlsx."
        )
    if suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES) or layout.separator or is_table(text, layout):
        records, separator = parse_delimited(text, layout)
        return replace(_from_grid(text.rows(records), path, layout), separator=separator)
    return records_table(text.rows(text.lines), str(path))


def _aligned(files: list[Content], encoding: str | None) -> Table:
    sources, targets = texts = [Text(content, encoding) for content in files]
    count_aligned(texts)
    pairs = sources.rows(lambda: zip(sources.lines(), targets.lines(), strict=True))
    return records_table(pairs, str(sources.name))


def _from_grid(grid: Collection[list[Cell]], path: Path, layout: Layout) -> Table:
    """Part the header and all above it from the rows, and drop the blank rows at the end."""
    top = top_of(grid)
    header = find_header(top, layout)
    start = end = 0 if header is None else header + 1
    width = len(next(filter(filled, top), []) if header is None else top[header])
    for number, row in enumerate(islice(watched(grid, "Scanning"), start, None), start + 1):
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

    names = None if header is None else list(map(cell_text, top[header]))
    return Table(str(path), names, like(grid, rows, end - start), start + 1, top[: header or 0])


def _is_used(row: list[Cell]) -> bool:
    return any(map(plain_text, row)) or Uncomputed in map(type, row)
