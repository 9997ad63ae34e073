"""Tables held as records: JSON, JSON Lines, and Python lists and data frames."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zhaiyao.data.cells import ABSENT, Cell, cell_text, cell_value
from zhaiyao.data.files import format_of
from zhaiyao.data.table import Table
from zhaiyao.errors import InputError
from zhaiyao.limits import check_shape
from zhaiyao.text.lines import lines_of


def parse_json(text: str, path: Path) -> list[Any]:
    """Return the records of a JSON list, or of a file with one on each line."""
    try:
        return _parse(text, path)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a table.") from None


def records_table(records: Iterable[Any], name: str) -> Table:
    """Return a table of objects, of (source, target) pairs, or of texts."""
    items = list(records)
    if all(isinstance(item, Mapping) for item in items):
        keys = list({key: None for item in items for key in item})
        check_shape(name, len(items), len(keys))
        rows = [[item.get(key, ABSENT) for key in keys] for item in items]
        return Table(name, list(map(cell_text, keys)), rows)
    if all(isinstance(item, str) for item in items):
        return Table(name, ["source"], [[item] for item in items])
    for number, item in enumerate(items, 1):
        if not isinstance(item, list | tuple) or len(item) != 2:
            raise InputError(
                f"{name}: the rows must be all objects, all texts or all (source, target) pairs, "
                f"and row {number} is no pair."
            )
    return Table(name, ["source", "target"], [list(item) for item in items])


def frame_table(frame: Any) -> Table:
    """Return a pandas data frame as a table, without importing pandas."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    # A list that came through Arrow is an array by now.
    rows = [[c.tolist() if isinstance(c, np.ndarray) else c for c in row] for row in rows]
    numbered = all(isinstance(name, int) for name in frame.columns)
    return Table("the data frame", None if numbered else list(map(str, frame.columns)), rows)


def write_json(table: Table, path: Path, as_list: bool) -> None:
    """Write an object for each row, each on a line of its own."""
    keys = table.keys

    def line(row: list[Cell]) -> str:
        fields = zip(keys, row, strict=True)
        record = {key: cell_value(cell) for key, cell in fields if cell is not ABSENT}
        return json.dumps(record, ensure_ascii=False, default=cell_text)

    lines = list(map(line, table.rows))
    text = "[\n" + ",\n".join(lines) + "\n]" if as_list else "\n".join(lines)
    path.write_text(text + "\n", "utf-8", errors="backslashreplace", newline="\n")


def _parse(text: str, path: Path) -> list[Any]:
    load = json.JSONDecoder(parse_int=_integer, strict=False).decode
    try:
        return _unwrap(load(text), one_line=format_of(path) != ".json")
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and text.strip():
            raise _not_json(path, error.lineno, error) from None
    records = []
    for number, line in enumerate(lines_of(text), 1):
        try:
            records += [load(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise _not_json(path, number, error) from None
    return records


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits  # Python refuses very long ones


def _unwrap(value: Any, one_line: bool) -> list[Any]:
    """Find the records in a document such as {"data": [...]}, or one with a list per column."""
    if isinstance(value, list):
        return value
    if one_line or not isinstance(value, dict):
        return [value]
    lists = [item for item in value.values() if isinstance(item, list) and item]
    of_objects = [item for item in lists if isinstance(item[0], dict)]
    if len(of_objects) == 1:
        return of_objects[0]
    if len(lists) == len(value) and len({len(item) for item in lists}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return [value]


def _not_json(path: Path, line: int, error: json.JSONDecodeError) -> InputError:
    return InputError(f"{path}, line {line}, column {error.colno}: not valid JSON ({error.msg}).")
