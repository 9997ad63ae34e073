"""A project's rounds, their random samples, and the suggestions that they write.

Nothing here changes a row that a person has checked.
"""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from zhaiyao.store.projects.database import transaction
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Round, Suggestion

# A round replaces only a model's suggestions. It has learned from a teacher's.
_UNCHECKED = "state = 'open' AND coalesce(origin, 'model') = 'model'"


class NewRound(NamedTuple):
    """A round that is about to be saved. See the schema in `database.py`."""

    sheet: int
    examples: int
    model: str | None = None
    teacher: str | None = None
    verdict: Mapping[str, Any] | None = None


def list_rounds(project: Project) -> list[Round]:
    with transaction(project.folder) as db:
        return [_round(db, record) for record in db.execute("SELECT * FROM rounds ORDER BY id")]


def current_model(rounds: Sequence[Round]) -> Round | None:
    """Return the last of the rounds that is not a teacher's."""
    return next((round for round in reversed(rounds) if not round.teacher), None)


def shuffled_rows(project: Project, sheet: int) -> list[int]:
    """Return the ids of the rows that a round may write, in a new random order."""
    query = f"SELECT id FROM rows WHERE sheet = ? AND {_UNCHECKED} ORDER BY random()"
    with transaction(project.folder) as db:
        return [id for (id,) in db.execute(query, [sheet])]


def pending_rows(project: Project, round: Round) -> list[int]:
    """Return the ids of the rows that a round has yet to write, in the order of review."""
    query = f"SELECT id FROM rows WHERE sheet = ? AND {_UNCHECKED} AND round IS NOT ?"
    with transaction(project.folder) as db:
        return [id for (id,) in db.execute(f"{query} ORDER BY position", [round.sheet, round.id])]


def add_round(
    project: Project, new: NewRound, order: Sequence[int], first: Sequence[Suggestion]
) -> Round:
    """Save a round, the order of review and its `first` suggestions, all or nothing.

    `order` is from `shuffled_rows`, and `first` are for the start of it. They are the round's
    random sample. Other unchecked rows are reviewed after those in `order`.
    """
    verdict = new.verdict and json.dumps(new.verdict)
    with transaction(project.folder, write=True) as db:
        values = new.sheet, new.model, new.teacher, new.examples, verdict, time.time()
        id = db.execute("INSERT INTO rounds VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
        (start,) = db.execute("SELECT min(position) - ? FROM rows", [len(order)]).fetchone()
        db.executemany(
            "UPDATE rows SET position = ? WHERE id = ?",
            sorted(enumerate(order, start), key=lambda pair: pair[1]),  # as they are on disk
        )
        record = db.execute("SELECT * FROM rounds WHERE id = ?", [id]).fetchone()
        _suggest(db, _round(db, record), first)
        db.execute(
            "INSERT INTO samples SELECT round, id, position - ?, suggestion, NULL FROM rows "
            "WHERE round = ?",
            [start, id],
        )
        return _round(db, record)


def add_suggestions(project: Project, round: Round, suggestions: Sequence[Suggestion]) -> None:
    with transaction(project.folder, write=True) as db:
        _suggest(db, round, suggestions)


def _suggest(db: sqlite3.Connection, round: Round, suggestions: Sequence[Suggestion]) -> None:
    origin = "teacher" if round.teacher else "model"
    db.executemany(
        "UPDATE rows SET origin = ?, round = ?, suggestion = ?, confidence = ?, reasons = ?, "
        f"alternatives = ? WHERE id = ? AND {_UNCHECKED}",
        (
            (origin, round.id, str(text), confidence, _json(reasons), _json(alternatives), row)
            for row, text, confidence, reasons, alternatives in suggestions
        ),
    )


def _json(texts: Sequence[str]) -> str:
    return json.dumps(list(texts), ensure_ascii=False)


def _round(db: sqlite3.Connection, record: sqlite3.Row) -> Round:
    """Count the sample only up to its first unchecked row, so that no choice of rows biases it."""
    sample = db.execute(
        "SELECT row, accepted, state FROM samples JOIN rows ON rows.id = row "
        "WHERE samples.round = ? ORDER BY place",
        [record["id"]],
    ).fetchall()
    counted = list(takewhile(lambda drawn: drawn["accepted"] is not None, sample))
    rest = sample[len(counted) :]
    has_gap = any(drawn["accepted"] is not None for drawn in rest) and rest[0]["state"] == "open"
    return Round(
        **dict(record) | {"verdict": json.loads(record["verdict"] or "null")},
        reviewed=len(counted),
        accepted=sum(drawn["accepted"] for drawn in counted),
        skipped=rest[0]["row"] if has_gap else None,
    )
