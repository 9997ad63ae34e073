"""The values of cells, and their conversion to text."""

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

# Half of a surrogate pair, which no file, terminal or tokenizer accepts.
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_NESTED = re.compile(r"""\s*(?:\[\s*["'\[{]|\{\s*["'])""")  # JSON, or as Python prints it
_REFERENCE_SEPARATOR = "|||"
_SPEAKER_KEYS = "speaker role from name user author 说话人 发言人 角色".split()
_TEXT_KEYS = "text content utterance value message sentence 内容 文本 发言".split()


class Formatted(str):
    """The text that a sheet shows for a number or a date, with its value and any format code."""

    value: object
    code: str | None

    @classmethod
    def of(cls, text: str, value: object, code: str | None) -> Self:
        cell = cls(text)
        cell.value, cell.code = value, code
        return cell


class Uncomputed(str):
    """A formula whose result is not stored in the workbook. It equals the empty string."""

    reference: str  # such as B7


class _Absent(str):
    """An empty string that can be told from others by identity."""


ABSENT = _Absent()
"""The cell for a key that a record lacks. It reads as blank, and is left out of JSON output."""


def cell_text(cell: Cell) -> str:
    """Return a cell as a spreadsheet shows it: 13800138000, not 13800138000.0."""
    match cell:
        case str():
            return str(_LONE_SURROGATE.sub("\ufffd", cell))
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return "" if cell != cell else f"{cell:.15g}"  # NaN is blank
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
    """Convert a whole float to an int, since workbooks store every number as a float."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def parse_nested(cell: Cell) -> Cell:
    """Parse a list or dict in JSON or Python syntax (as pandas saves it). Else return the cell."""
    if not (isinstance(cell, str) and _NESTED.match(cell)):
        return cell
    for parse in json.loads, ast.literal_eval:
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(value := parse(cell.strip()), list | dict):
                return value
    return cell


def plain_text(cell: Cell) -> str:
    """Return a cell's text, stripped, with every line break as LF."""
    return cell_text(cell).replace("\r\n", "\n").replace("\r", "\n").strip()


def joined_text(cell: Cell) -> str:
    """Return a source as one text. A list, such as a dialogue's turns, is joined by spaces."""
    if isinstance(turns := parse_nested(cell), list | tuple):
        return " ".join(filter(None, map(joined_text, turns)))
    if isinstance(cell, Mapping):
        return _format_turn(*split_turn(cell))
    return plain_text(cell)


def source_text(cell: Cell, task: Task) -> str:
    """Return a source as a model reads it: tidied, except for a language model's texts.

    Those keep their markup and their line breaks.
    """
    return tidy(joined_text(cell)) if task.is_seq2seq else joined_text(cell)


def references_in(cell: Cell) -> list[str]:
    """Return the references in a target cell: a list's items, or its text split at any |||."""
    if isinstance(items := parse_nested(cell), list | tuple):
        return nonblank_texts([split_turn(item)[1] for item in items])
    return nonblank_texts(cell_text(cell).split(_REFERENCE_SEPARATOR))


def split_turn(turn: Cell) -> tuple[str, str]:
    """Return the speaker and the text of a dialogue turn. The speaker may be empty.

    If an object has none of the usual keys for the text, all its fields are joined into one.
    """
    if not isinstance(turn, Mapping):
        return "", joined_text(turn)
    fields = {str(key).casefold(): value for key, value in turn.items()}
    text_key = next((key for key in _TEXT_KEYS if key in fields), None)
    if text_key is None:
        return "", " ".join(filter(None, (_format_turn(*field) for field in turn.items())))
    speaker_key = next((key for key in _SPEAKER_KEYS if key in fields), "")
    return plain_text(fields.get(speaker_key)), joined_text(fields[text_key])


def strip_column(cells: Sequence[Any]) -> list[str] | None:
    """The fast path for a column: return its texts, or None if any needs more than stripping."""
    try:
        joined = "".join(cells)
        joined.encode("utf-16")  # fails on a lone surrogate
    except (TypeError, UnicodeError):
        return None
    nested = "[" in joined and any(map(_NESTED.match, cells))
    if nested or "\r" in joined or _REFERENCE_SEPARATOR in joined:
        return None
    return list(map(str.strip, cells))


def nonblank_texts(row: Sequence[Cell]) -> list[str]:
    """Return the texts of a row's cells that are not blank."""
    return [text for cell in row if (text := plain_text(cell))]


def _format_turn(speaker: Cell, speech: Cell) -> str:
    """Return "speaker: text", with a full-width colon after a Chinese name."""
    name, text = plain_text(speaker), joined_text(speech)
    return f"{name}{'：' if UNSPACED.search(name) else ': '}{text}" if name and text else text
