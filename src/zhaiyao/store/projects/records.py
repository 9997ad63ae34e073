"""What is stored in a project."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

State: TypeAlias = Literal["open", "labelled", "accepted", "edited"]
"""Not checked yet; with a summary from the file; or with a person's, unchanged or changed."""

Origin: TypeAlias = Literal["model", "teacher", "file"]
"""Who wrote a suggestion. One from the "file" may be a person's, so no round replaces it."""


class NewRow(NamedTuple):
    """A row of a file that is being added. See `Row` for the attributes."""

    number: int
    source: str
    label: str | None = None
    summary: str | None = None
    suggestion: str = ""
    origin: Origin | None = None
    reasons: Sequence[str] = ()


class Suggestion(NamedTuple):
    """What a round wrote for the row with the id `row`."""

    row: int
    text: str
    confidence: float | None = None
    reasons: Sequence[str] = ()
    alternatives: Sequence[str] = ()


class Edit(NamedTuple):
    """A person's change to a row, with what the person saw when making it.

    Attributes:
        summary: the text to keep. None makes the row unchecked again.
        version, suggestion, round: those of the row as it was shown.
    """

    summary: str | None
    version: int
    suggestion: str = ""
    round: int | None = None


@dataclass(frozen=True)
class Row:
    """A row with a source text.

    Attributes:
        number: its number in the user's file.
        label: its summary in the file's target column.
        summary: what a person accepted or wrote. It is empty for a row that is to stay blank.
        suggestion: what the `origin` wrote in `round`. The attributes after it describe it.
    """

    id: int
    sheet: int
    number: int
    source: str
    state: State
    label: str | None
    summary: str | None
    version: int
    suggestion: str
    origin: Origin | None
    round: int | None
    confidence: float | None
    reasons: list[str]
    alternatives: list[str]

    @classmethod
    def of(cls, record: sqlite3.Row) -> Self:
        values = {key: record[key] for key in cls.__annotations__}
        return cls(**values | {key: json.loads(values[key]) for key in ("reasons", "alternatives")})

    @property
    def text(self) -> str:
        """The summary as it stands: a person's, or else the file's, or else the suggestion."""
        return self.label or self.suggestion if self.summary is None else self.summary


@dataclass(frozen=True)
class Sheet:
    """One of the user's files.

    Attributes:
        file: the name of its copy in the project's folder.
        options: the keywords with which it is read, as `zhaiyao.check` takes them.
        counts: the number of its rows in each state.
        taught: the number of its open rows that have a teacher's suggestion.
        pending: the number of its open rows that its latest model has yet to write.
    """

    id: int
    name: str
    file: str
    options: dict[str, Any]
    added: float
    counts: dict[State, int]
    taught: int
    pending: int


@dataclass(frozen=True)
class Round:
    """One model's pass over a sheet. The schema in `database.py` describes the first attributes.

    Attributes:
        reviewed: how many rows of its random sample were checked, up to the first that was not.
        accepted: how many of those were accepted unchanged.
        skipped: the id of that first row, if any later one was checked.
    """

    id: int
    sheet: int
    model: str | None
    teacher: str | None
    examples: int
    verdict: dict[str, Any] | None
    added: float
    reviewed: int
    accepted: int
    skipped: int | None


def state_of(label: str | None, summary: str | None, suggestion: str) -> State:
    if summary is None:
        return "labelled" if label else "open"
    return "accepted" if summary and summary == suggestion else "edited"
