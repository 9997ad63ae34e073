"""Tables held as records: JSON, JSON Lines, and Python lists and data frames."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from zhaiyao.data.table import Table, cell_text
from zhaiyao.errors import InputError
from zhaiyao.text.lines import lines_of


def parse_json(text: str, path: Path) -> list[Any]:
    """Return the records of a JSON list, or of a file with one on each line."""
    try:
        return _unwrap(json.loads(text), one_line=path.suffix.lower() != ".json")
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and text.strip():
            raise _not_json(path, error.lineno, error) from None
    records = []
    for number, line in enumerate(lines_of(text), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise _not_json(path, number, error) from None
    return records


def records_table(records: Iterable[Any], name: str) -> Table:
    """Return a table of objects, of (source, target) pairs, or of texts."""
    items = list(records)
    if all(isinstance(item, Mapping) for item in items):
        keys = list({key: None for item in items for key in item})
        return Table(
            name, list(map(cell_text, keys)), [list(map(item.get, keys)) for item in items]
        )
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
    numbered = all(isinstance(name, int) for name in frame.columns)
    return Table("the data frame", None if numbered else list(map(str, frame.columns)), rows)


def write_jsonl(table: Table, path: Path) -> None:
    """Write an object for each row. A column with no name of its own goes by its number."""
    keys: list[str] = []
    for number, name in enumerate(table.header or [""] * table.width, 1):
        keys.append(name if name and name not in keys else f"{name}_{number}".lstrip("_"))
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for row in table.rows:
            record = dict(zip(keys, row, strict=True))
            file.write(json.dumps(record, ensure_ascii=False, default=cell_text) + "\n")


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
