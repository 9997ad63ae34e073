"""A cell's value, and the text that it stands for."""

import ast
import datetime
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeAlias

from zhaiyao.config.tasks import Task
from zhaiyao.text.tidying import tidy
from zhaiyao.text.units import UNSPACED

Cell: TypeAlias = object
"""A value as it was read: numbers and dates keep their type, to be written back as such."""

Grid: TypeAlias = list[list[Cell]]

SHEET_ERRORS = frozenset(
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #GETTING_DATA".split()
)

# Half of a surrogate pair, which no file, terminal or tokenizer can take.
_HALF_PAIR = re.compile("[\ud800-\udfff]")
_NESTED = re.compile(r"""\s*(?:\[\s*["'\[{]|\{\s*["'])""")  # JSON, or as Python prints it
_BETWEEN_REFERENCES = "|||"
_SPEAKER_KEYS = "speaker role from name user author 说话人 发言人 角色".split()
_SPEECH_KEYS = "text content utterance value message sentence 内容 文本 发言".split()


class Formatted(str):
    """A number or a date as a sheet shows it, with the value and any number format."""

    value: object
    code: str | None

    @classmethod
    def of(cls, text: str, value: object, code: str | None) -> Self:
        cell = cls(text)
        cell.value, cell.code = value, code
        return cell


class Uncomputed(str):
    """A formula whose result the workbook does not hold. It reads as blank."""

    place: str


class _Absent(str):
    """Reads as blank."""


ABSENT = _Absent()
"""The cell for a key that a record lacks."""


def cell_text(cell: Cell) -> str:
    """Return a cell as a spreadsheet shows it: 13800138000, not 13800138000.0."""
    match cell:
        case str():
            return str(_HALF_PAIR.sub("\ufffd", cell))
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return "" if cell != cell else f"{cell:.15g}"
        case datetime.datetime():
            return str(cell).removesuffix(" 00:00:00")
        case bytes():
            return cell.decode(errors="replace")
        case list() | dict():
            return cell_text(json.dumps(cell, ensure_ascii=False, default=str))
    return str(cell)


def cell_value(cell: Cell) -> Cell:
    """Return a cell's value without its format."""
    return cell.value if isinstance(cell, Formatted) else cell


def plain_number(value: Cell) -> Cell:
    """Return a whole number, which a workbook stores as a float, as an integer."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def parsed(cell: Cell) -> Cell:
    """Return the list or object that a text spells, in JSON or as pandas saves it, if it does."""
    if not (isinstance(cell, str) and _NESTED.match(cell)):
        return cell
    for parse in json.loads, ast.literal_eval:
        unparsable = suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with unparsable, warnings.catch_warnings(action="ignore"):
            if isinstance(value := parse(cell.strip()), list | dict):
                return value
    return cell


def plain_text(cell: Cell) -> str:
    """Return a cell's text, stripped, and with one kind of line break."""
    return cell_text(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def joined_text(cell: Cell) -> str:
    """Return a source as one text. A list, such as a dialogue's turns, is joined by spaces."""
    if isinstance(turns := parsed(cell), list):
        cell = turns
    if isinstance(cell, Mapping):
        return _said(*speech_of(cell))
    if isinstance(cell, list | tuple):
        return " ".join(filter(None, map(joined_text, cell)))
    return plain_text(cell)


def source_text(cell: Cell, task: Task) -> str:
    """Return a source as a model reads it. A language model's keeps its markup and its lines."""
    return tidy(joined_text(cell)) if task.is_seq2seq else joined_text(cell)


def references_in(cell: Cell) -> list[str]:
    """Return a target's texts: one, the items of a list, or the parts between |||."""
    several = value if isinstance(value := parsed(cell), list | tuple) else None
    if several is None:
        return filled(cell_text(cell).split(_BETWEEN_REFERENCES))
    return filled([speech_of(item)[1] for item in several])


def speech_of(turn: Cell) -> tuple[str, str]:
    """Return who speaks in a turn, and what is said. An unknown object keeps all its fields."""
    if not isinstance(turn, Mapping):
        return "", joined_text(turn)
    fields = {str(key).casefold(): value for key, value in turn.items()}
    if not (key := next(filter(fields.__contains__, _SPEECH_KEYS), None)):
        return "", " ".join(filter(None, (_said(*field) for field in turn.items())))
    speaker = next(filter(fields.__contains__, _SPEAKER_KEYS), "")
    return plain_text(fields.get(speaker)), joined_text(fields[key])


def stripped(cells: Sequence[Any]) -> list[str] | None:
    """Return the texts of a column at once, if all that any of them needs is stripping."""
    try:
        whole = "".join(cells)
        whole.encode("utf-16")  # fails at half of a surrogate pair
    except (TypeError, UnicodeError):
        return None
    nested = "[" in whole and any(map(_NESTED.match, cells))
    if nested or "\r" in whole or _BETWEEN_REFERENCES in whole:
        return None
    return list(map(str.strip, cells))


def filled(row: Sequence[Cell]) -> list[str]:
    """Return the texts of a row's cells that are not blank."""
    return [text for cell in row if (text := plain_text(cell))]


def _said(speaker: Cell, speech: Cell) -> str:
    who, what = plain_text(speaker), joined_text(speech)
    return f"{who}{'：' if UNSPACED.search(who) else ': '}{what}" if who and what else what
