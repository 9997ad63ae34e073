"""Tables held as records: JSON, JSON Lines, and Python lists and data frames."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from zhaiyao.errors import InputError
from zhaiyao.io.files import format_of
from zhaiyao.io.streams import like
from zhaiyao.io.text_files import Text
from zhaiyao.limits import check_shape
from zhaiyao.progress import track
from zhaiyao.tables.cells import ABSENT, Cell, cell_text, cell_value, speech_of
from zhaiyao.tables.table import Table

_BY_LINE = ".jsonl", ".ndjson"
_OBJECT_FIRST = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def is_json(text: Text) -> bool:
    """Say whether a file of any name holds JSON objects, and no table that begins with one."""
    if not (found := _OBJECT_FIRST.match(text.start)):
        return False
    start = text.start.lstrip()
    with suppress(ValueError, RecursionError):
        rest = start[json.JSONDecoder(strict=False).raw_decode(start)[1] :]
        # A list on each line is a dialogue on each line.
        return not (rest if found[1] else rest.partition("\n")[0]).strip()
    return True


def parse_json(text: Text) -> Collection[Any]:
    """Return the records of a JSON list, or of a file with one on each line."""
    if _has_a_record_a_line(text):
        return text.rows(
            lambda: (_load(line, text, n) for n, line in enumerate(text.lines(), 1) if line.strip())
        )
    whole = text.whole()
    return _unwrap(_load(whole, text), format_of(text.name) in _BY_LINE) if whole.strip() else []


def records_table(records: Collection[Any], name: str) -> Table:
    """Return a table of objects, of (source, target) pairs, or of texts."""
    keys, kinds, size, no_pair = dict[object, object](), set[type](), 0, 0
    for size, item in enumerate(track(records, "Scanning"), 1):
        kinds.add(type(item))
        if not (isinstance(item, list | tuple) and len(item) == 2):
            no_pair = no_pair or size
        if isinstance(item, dict | Mapping) and not item.keys() <= keys.keys():
            keys |= dict.fromkeys(item)
            check_shape(name, size, len(keys))
    check_shape(name, size, len(keys))

    def table(header: list[str], row: Callable[[Any], list[Cell]]) -> Table:
        return Table(name, header, like(records, lambda: map(row, records), size))

    if all(issubclass(kind, Mapping) for kind in kinds):
        return table(list(map(cell_text, keys)), lambda item: [item.get(k, ABSENT) for k in keys])
    if all(issubclass(kind, str) for kind in kinds):
        return table(["source"], lambda item: [item])
    if no_pair:
        raise InputError(
            f"{name}: the rows must be all objects, all texts or all (source, target) pairs, "
            f"and row {no_pair} is no pair."
        )
    return table(["source", "target"], list)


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

    before, between, after = ("[\n", ",\n", "\n]\n") if as_list else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write(before)
        file.writelines(between * bool(i) + line(row) for i, row in enumerate(table.rows))
        file.write(after)


def _has_a_record_a_line(text: Text) -> bool:
    # A line past the limit is a ValueError too: a whole document may well be that long.
    with suppress(ValueError, RecursionError):
        first, _ = islice(filter(str.strip, text.lines()), 2)
        _decode(first)
        return True
    return False


def _load(part: str, text: Text, line: int = 1) -> Any:
    try:
        return _decode(part)
    except RecursionError:
        raise InputError(f"{text.name} is nested too deeply to be a table.") from None
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{text.name}, {place}: not valid JSON ({error.msg}).") from None


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits  # Python refuses very long ones


_decode = json.JSONDecoder(parse_int=_integer, strict=False).decode


def _unwrap(value: Any, one_line: bool) -> list[Any]:
    """Find the records in a document such as {"data": [...]}, or one with a list per column."""
    if isinstance(value, list):
        return value
    if one_line or not isinstance(value, dict):
        return [value]
    lists = [item for item in value.values() if isinstance(item, list) and item]
    of_objects = [item for item in lists if isinstance(item[0], dict)]
    if len(of_objects) == 1 and not all(speech_of(item)[0] for item in of_objects[0]):  # no chat
        return of_objects[0]
    if len(lists) == len(value) and len({len(item) for item in lists}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return [value]
