"""The layouts that data sets come in: nested fields, chats, and instructions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from zhaiyao.tables.cells import ABSENT, Cell, parsed, speech_of
from zhaiyao.tables.names import ABSTRACT_NAMES, TARGET_NAMES, name_key, role_key
from zhaiyao.tables.options import Columns
from zhaiyao.tables.table import Field, Table

_LOOKED_AT, _DEEPEST, _MOST_FIELDS = 100, 3, 64
_USERS, _ASSISTANTS = ("user", "human"), ("assistant", "gpt", "bot", "model", "chatgpt")
_INSTRUCTED = (
    Columns(("instruction", "input"), ("output",)),  # Alpaca's
    Columns(("instruction", "context"), ("response",)),  # Dolly's
    Columns(("instruction",), ("output",)),
    Columns(("prompt",), ("completion",)),
)


def with_fields(table: Table) -> Table:
    """Add the fields inside a table's cells as columns, and suggest those of a known layout."""
    if table.header is None:
        return table
    rows, keys = list(islice(table.rows, _LOOKED_AT)), set(map(name_key, table.header))
    fits = (known for known in _INSTRUCTED if {*known.source, *known.target} <= keys)
    fields, suggested = list[Field](), next(fits, Columns())
    has_target = bool(set(map(role_key, table.header)) & (TARGET_NAMES | ABSTRACT_NAMES))
    for column, name in enumerate(table.header):
        cells = [parsed(row[column]) for row in rows]
        for path in islice(dict.fromkeys(p for c in cells for p in _paths(c)), _MOST_FIELDS):
            fields.append(Field(".".join([name, *path]), column, partial(_at, path)))
        roles = {_role(turn) for cell in cells if isinstance(cell, list) for turn in cell}
        user = next(filter(roles.__contains__, _USERS), None)
        if user and not has_target:
            assistant = next(filter(roles.__contains__, _ASSISTANTS), _ASSISTANTS[0])
            fields.append(prompt := Field(f"{name}.{user}", column, _prompt))
            fields.append(reply := Field(f"{name}.{assistant}", column, _reply))
            suggested = Columns((prompt.name,), (reply.name,))
    return replace(table, fields=fields, suggested=suggested)


def _paths(cell: Cell, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(cell, Mapping) and len(path) < _DEEPEST:
        for key, value in cell.items():
            yield from _paths(value, (*path, str(key)))
    elif path:
        yield path


def _at(path: tuple[str, ...], cell: Cell) -> Cell:
    cell = parsed(cell)
    for key in path:
        cell = cell.get(key, ABSENT) if isinstance(cell, Mapping) else ABSENT
    return cell


def _role(turn: Cell) -> str:
    return speech_of(turn)[0].casefold()


def _turns(cell: Cell) -> tuple[list[Cell], Cell]:
    """Return a chat's turns up to the assistant's last, without the system's, and that last one."""
    turns = (
        [t for t in chat if _role(t) != "system"] if isinstance(chat := parsed(cell), list) else []
    )
    answered = turns and _role(turns[-1]) in _ASSISTANTS
    return (turns[:-1], turns[-1]) if answered else (turns, "")


def _prompt(cell: Cell) -> Cell:
    turns, _ = _turns(cell)
    return speech_of(turns[0])[1] if len(turns) == 1 else turns


def _reply(cell: Cell) -> Cell:
    return speech_of(_turns(cell)[1])[1]
