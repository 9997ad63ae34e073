"""Common data set schemas: nested objects, chats, and instruction tuning."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from zhaiyao.tables.cells import ABSENT, Cell, parse_nested, split_turn
from zhaiyao.tables.names import ABSTRACT_NAMES, TARGET_NAMES, name_key, role_key
from zhaiyao.tables.options import Columns
from zhaiyao.tables.table import Field, Table

_SAMPLE_ROWS, _MAX_DEPTH, _MAX_FIELDS = 100, 3, 64
_USER_ROLES, _ASSISTANT_ROLES = ("user", "human"), ("assistant", "gpt", "bot", "model", "chatgpt")
_INSTRUCTION_SCHEMAS = (
    Columns(source=("instruction", "input"), target=("output",)),  # Alpaca
    Columns(source=("instruction", "context"), target=("response",)),  # Dolly
    Columns(source=("instruction",), target=("output",)),
    Columns(source=("prompt",), target=("completion",)),
)


def with_nested_fields(table: Table) -> Table:
    """Return the table with its `fields`, and with `suggested` columns if its schema is known.

    Each key of a nested object is a field. So are a chat's prompt and its reply, unless the table
    has a column that is named like a target.
    """
    if table.header is None:
        return table
    rows, keys = list(islice(table.rows, _SAMPLE_ROWS)), set(map(name_key, table.header))
    suggested = next(
        (schema for schema in _INSTRUCTION_SCHEMAS if {*schema.source, *schema.target} <= keys),
        Columns(),
    )
    has_target = bool(set(map(role_key, table.header)) & (TARGET_NAMES | ABSTRACT_NAMES))
    fields: list[Field] = []
    for column, name in enumerate(table.header):
        cells = [parse_nested(row[column]) for row in rows]
        paths = dict.fromkeys(path for cell in cells for path in _key_paths(cell))
        fields += [
            Field(".".join([name, *path]), column, partial(_value_at, path))
            for path in islice(paths, _MAX_FIELDS)
        ]
        roles = {_role(turn) for cell in cells if isinstance(cell, list) for turn in cell}
        user = next((role for role in _USER_ROLES if role in roles), None)
        if user and not has_target:
            assistant = next((role for role in _ASSISTANT_ROLES if role in roles), "assistant")
            suggested = Columns.of(source=f"{name}.{user}", target=f"{name}.{assistant}")
            fields += [
                Field(suggested.source[0], column, _prompt),
                Field(suggested.target[0], column, _reply),
            ]
    return replace(table, fields=fields, suggested=suggested)


def _key_paths(cell: Cell, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the keys that lead to each leaf of a nested object."""
    if isinstance(cell, Mapping) and len(path) < _MAX_DEPTH:
        for key, value in cell.items():
            yield from _key_paths(value, (*path, str(key)))
    elif path:
        yield path


def _value_at(path: tuple[str, ...], cell: Cell) -> Cell:
    cell = parse_nested(cell)
    for key in path:
        cell = cell.get(key, ABSENT) if isinstance(cell, Mapping) else ABSENT
    return cell


def _role(turn: Cell) -> str:
    return split_turn(turn)[0].casefold()


def _split_chat(cell: Cell) -> tuple[list[Cell], Cell]:
    """Return a chat's history, without system turns, and the assistant's final reply or ""."""
    chat = parse_nested(cell)
    turns = [turn for turn in chat if _role(turn) != "system"] if isinstance(chat, list) else []
    is_answered = turns and _role(turns[-1]) in _ASSISTANT_ROLES
    return (turns[:-1], turns[-1]) if is_answered else (turns, "")


def _prompt(cell: Cell) -> Cell:
    history, _ = _split_chat(cell)
    return split_turn(history[0])[1] if len(history) == 1 else history


def _reply(cell: Cell) -> Cell:
    return split_turn(_split_chat(cell)[1])[1]
