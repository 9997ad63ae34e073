"""Tables that consist of records: JSON, JSON Lines, and Python lists and data frames."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from zhaiyao.errors import InputError
from zhaiyao.i18n import N_, _
from zhaiyao.io.files import suffix_of
from zhaiyao.io.streams import stream_or_list
from zhaiyao.io.text_files import TextFile
from zhaiyao.limits import check_shape
from zhaiyao.progress import track
from zhaiyao.tables.cells import ABSENT, Cell, cell_text, cell_value, split_turn
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table

_JSON_LINES_SUFFIXES = ".jsonl", ".ndjson"
_STARTS_WITH_OBJECT = re.compile(r'\s*(?P<in_list>\[\s*)?\{\s*"[^"\n]*"\s*:')
_decode = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) < 100 else digits,  # int() has a limit
    strict=False,
).decode


def read_json(text: TextFile, options: ReadOptions) -> Table | None:
    """Read a file whose extension or content says that it is JSON or JSON Lines."""
    is_named = suffix_of(text.name) in (".json", *_JSON_LINES_SUFFIXES)
    if not is_named and (options.implies_grid or not _looks_like_json(text)):
        return None
    if _is_json_lines(text):
        records = text.rows(
            lambda: (_load(line, text, n) for n, line in enumerate(text.lines(), 1) if line.strip())
        )
    else:
        document = text.read_all()
        records = _find_records(_load(document, text), text.name) if document.strip() else []
    return records_table(records, str(text.name))


def records_table(records: Collection[Any], name: str) -> Table:
    """Return a table of objects, of (source, target) pairs, or of texts."""
    keys, types = dict[object, None](), set[type]()
    size = first_non_pair = 0  # row numbers, from 1
    for size, record in enumerate(track(records, N_("Scanning")), 1):
        types.add(type(record))
        if not (isinstance(record, list | tuple) and len(record) == 2):
            first_non_pair = first_non_pair or size
        if isinstance(record, dict | Mapping) and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            check_shape(name, size, len(keys))
    check_shape(name, size, len(keys))

    def table(header: list[str], to_row: Callable[[Any], list[Cell]]) -> Table:
        return Table(name, header, stream_or_list(records, lambda: map(to_row, records), size))

    if all(issubclass(cls, Mapping) for cls in types):
        return table(list(map(cell_text, keys)), lambda item: [item.get(k, ABSENT) for k in keys])
    if all(issubclass(cls, str) for cls in types):
        return table(["source"], lambda text: [text])
    if first_non_pair:
        raise InputError(
            _(
                "{table}: the rows must be all objects, all texts or all (source, target) pairs, "
                "and row {number} is not a pair.",
                table=name,
                number=first_non_pair,
            )
        )
    return table(["source", "target"], list)


def frame_table(frame: Any) -> Table:
    """Return a pandas data frame as a table, without importing pandas."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    # A list that came through Arrow has become a NumPy array.
    rows = [[c.tolist() if isinstance(c, np.ndarray) else c for c in row] for row in rows]
    numbered = all(isinstance(name, int) for name in frame.columns)
    return Table(_("the data frame"), None if numbered else list(map(str, frame.columns)), rows)


def write_json(table: Table, path: Path, as_list: bool = False) -> None:
    """Write one object per row and line: as JSON Lines, or `as_list` inside a JSON list."""
    keys = table.keys

    def line(row: list[Cell]) -> str:
        record = {
            key: cell_value(cell) for key, cell in zip(keys, row, strict=True) if cell is not ABSENT
        }
        return json.dumps(record, ensure_ascii=False, default=cell_text)

    before, between, after = ("[\n", ",\n", "\n]\n") if as_list else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write(before)
        file.writelines((between if i else "") + line(row) for i, row in enumerate(table.rows))
        file.write(after)


def _looks_like_json(text: TextFile) -> bool:
    """Return whether a file contains JSON objects, and is not a table whose first cell is one."""
    if not (match := _STARTS_WITH_OBJECT.match(text.start)):
        return False
    start = text.start.lstrip()
    with suppress(ValueError, RecursionError):
        _value, end = json.JSONDecoder(strict=False).raw_decode(start)
        # Nothing may follow a list: a file with one on each line has a dialogue on each line.
        following = start[end:] if match["in_list"] else start[end:].partition("\n")[0]
        return not following.strip()
    return True


def _is_json_lines(text: TextFile) -> bool:
    """Return whether a file has two lines or more, and the first is valid JSON by itself."""
    # A line over the length limit is a ValueError too: a whole document may well be that long.
    with suppress(ValueError, RecursionError):
        first, _second = islice(filter(str.strip, text.lines()), 2)
        _decode(first)
        return True
    return False


def _load(document: str, text: TextFile, line: int = 1) -> Any:
    """Parse JSON that starts on `line` of a file, or raise an InputError that says where."""
    try:
        return _decode(document)
    except RecursionError:
        raise InputError(_("{path} is nested too deeply to be a table.", path=text.name)) from None
    except json.JSONDecodeError as error:
        raise InputError(
            _(
                "{path}, line {line}, column {column}: not valid JSON ({error}).",
                path=text.name,
                line=line + error.lineno - 1,
                column=error.colno,
                error=error.msg,
            )
        ) from None


def _find_records(value: Any, path: Path) -> list[Any]:
    """Find the records in a document such as {"data": [...]}, or one with a list per column."""
    if isinstance(value, list):
        return value
    if suffix_of(path) in _JSON_LINES_SUFFIXES or not isinstance(value, dict):
        return [value]
    lists = [item for item in value.values() if isinstance(item, list) and item]
    of_objects = [item for item in lists if isinstance(item[0], dict)]
    # If every object has a speaker, they are the turns of one chat, and not records.
    if len(of_objects) == 1 and not all(split_turn(item)[0] for item in of_objects[0]):
        return of_objects[0]
    if len(lists) == len(value) and len({len(item) for item in lists}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return [value]
