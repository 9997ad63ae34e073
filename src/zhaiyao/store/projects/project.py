"""One project: its sheets and their rows, and a person's changes to them."""

import json
import random
import re
import sqlite3
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.atomic import write_atomically
from zhaiyao.io.permissions import as_private_as
from zhaiyao.store.projects.database import DATABASE, NotFound, transaction
from zhaiyao.store.projects.records import Edit, NewRow, Row, Sheet, State, state_of

View: TypeAlias = Literal[
    "open", "flagged", "unsure", "teacher", "checked", "edited", "labelled", "all"
]

# The condition and the order of each view.
_VIEWS: dict[View, tuple[str, str]] = {
    "open": ("state = 'open'", "position"),
    "flagged": ("state = 'open' AND reasons != '[]'", "position"),
    "unsure": ("state = 'open' AND confidence IS NOT NULL", "confidence"),
    "teacher": ("state = 'open' AND origin = 'teacher'", "position"),
    "checked": ("state IN ('accepted', 'edited')", "number"),
    "edited": ("state = 'edited'", "number"),
    "labelled": ("state = 'labelled'", "number"),
    "all": ("TRUE", "number"),
}
_ROWS = "SELECT rows.*, sources.text AS source FROM rows JOIN sources ON sources.row = rows.id"
_TEXT = "coalesce(summary, label, suggestion)"


class Conflict(InputError):
    """A row was changed elsewhere after it was shown."""


@dataclass(frozen=True)
class Project:
    """A project's folder. Each method is one transaction, so any thread or process may call it."""

    folder: Path

    def add_sheet(
        self, name: str, data: bytes, options: Mapping[str, Any], rows: Sequence[NewRow]
    ) -> int:
        """Keep a copy of a file and its rows, and return the sheet's id."""
        suffix = re.search(r"(\.\w{1,8})?$", name, re.ASCII)
        file = self.folder / f"sheet-{uuid.uuid4().hex[:8]}{suffix[0] if suffix else ''}"
        try:
            with transaction(self.folder, write=True) as db:
                with as_private_as([self.folder / DATABASE]):
                    write_atomically(file, data)
                values = name, file.name, json.dumps(options), time.time()
                sheet = db.execute("INSERT INTO sheets VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
                assert sheet
                _insert_rows(db, sheet, rows)
        except BaseException:
            file.unlink(missing_ok=True)
            raise
        return sheet

    def sheets(self) -> list[Sheet]:
        with transaction(self.folder) as db:
            return [_sheet(db, record) for record in db.execute("SELECT * FROM sheets ORDER BY id")]

    def sheet(self, id: int) -> Sheet:
        with transaction(self.folder) as db:
            if record := db.execute("SELECT * FROM sheets WHERE id = ?", [id]).fetchone():
                return _sheet(db, record)
        raise NotFound(_("The project has no such sheet."))

    def find(self, sheet: int, view: View = "all", search: str = "") -> list[int]:
        """Return the ids of a view's rows, in its order.

        `search` is a row's number, or words that must all be in its source or its summary.
        """
        condition, order = _VIEWS[view]
        words = [re.sub(r"[%_\\]", r"\\\g<0>", word) for word in search.split()]
        values: dict[str, object] = {f"word{i}": f"%{word}%" for i, word in enumerate(words)}
        if words:
            source = "(SELECT text FROM sources WHERE row = id)"
            has_words = " AND ".join(
                rf"({_TEXT} LIKE :{key} ESCAPE '\' OR {source} LIKE :{key} ESCAPE '\')"
                for key in values
            )
            condition += f" AND (number = :search OR {has_words})"
            order = f"number != :search, {order}"
        # The + keeps SQLite off the index, so that it reads the sources in the order on disk.
        query = f"SELECT id FROM rows WHERE +sheet = :sheet AND {condition} ORDER BY {order}"
        with transaction(self.folder) as db:
            db.row_factory = None
            found = db.execute(query, values | {"sheet": sheet, "search": search.strip()})
            return [id for (id,) in found]

    def rows(self, ids: Sequence[int]) -> list[Row]:
        """Return the rows with these ids, in this order."""
        with transaction(self.folder) as db:
            return [_row(db, id) for id in ids]

    def rows_of(self, sheet: int) -> list[Row]:
        with transaction(self.folder) as db:
            return list(map(Row.of, db.execute(f"{_ROWS} WHERE sheet = ? ORDER BY id", [sheet])))

    def examples(self) -> list[Row]:
        """Return the rows of all sheets that have a person's summary, or an unchecked teacher's."""
        query = f"{_ROWS} WHERE (state != 'open' OR origin = 'teacher') AND {_TEXT} != ''"
        with transaction(self.folder) as db:
            return list(map(Row.of, db.execute(f"{query} ORDER BY id")))

    def save(self, id: int, edit: Edit) -> Row:
        """Make a person's change, and return the row. Raise `Conflict` if another came first."""
        with transaction(self.folder, write=True) as db:
            row = _row(db, id)
            if row.version != edit.version:
                if row.summary == edit.summary:  # as when a request is sent again
                    return row
                raise Conflict(_("This row was changed in another window."))
            db.execute(
                "UPDATE rows SET summary = ?, state = ?, version = version + 1 WHERE id = ?",
                [edit.summary, state_of(row.label, edit.summary, edit.suggestion), id],
            )
            db.execute(
                "UPDATE samples SET accepted = (suggestion = :summary AND suggestion != '') "
                "WHERE row = :id AND round = :round",
                {"summary": edit.summary, "id": id, "round": edit.round},
            )
            if row.round != edit.round and row.state == "open":
                # A round has replaced the suggestion since, and nobody will judge the new one.
                db.execute("DELETE FROM samples WHERE row = ? AND round = ?", [id, row.round])
                db.execute(
                    "UPDATE rows SET suggestion = :suggestion, round = :round, reasons = '[]', "
                    "confidence = NULL, origin = (SELECT CASE WHEN teacher IS NULL THEN 'model' "
                    "ELSE 'teacher' END FROM rounds WHERE id = :round) WHERE id = :id",
                    edit._asdict() | {"id": id},
                )
            return _row(db, id)


def _insert_rows(db: sqlite3.Connection, sheet: int, rows: Sequence[NewRow]) -> None:
    first = db.execute("SELECT coalesce(max(id), 0) + 1 FROM rows").fetchone()[0]
    positions = random.Random().sample(range(len(rows)), len(rows))
    db.executemany(
        "INSERT INTO rows "
        "(id, sheet, position, state, number, label, summary, suggestion, origin, reasons) VALUES "
        "(:id, :sheet, :position, :state, :number, :label, :summary, :suggestion, :origin, :json)",
        (
            row._asdict()
            | {"id": id, "sheet": sheet, "position": position, "json": json.dumps(row.reasons)}
            | {"state": state_of(row.label, row.summary, row.suggestion)}
            for id, (position, row) in enumerate(zip(positions, rows, strict=True), first)
        ),
    )
    db.executemany("INSERT INTO sources VALUES (?, ?)", enumerate((r.source for r in rows), first))


def _row(db: sqlite3.Connection, id: int) -> Row:
    if record := db.execute(f"{_ROWS} WHERE id = ?", [id]).fetchone():
        return Row.of(record)
    raise NotFound(_("The project has no such row."))


def _sheet(db: sqlite3.Connection, record: sqlite3.Row) -> Sheet:
    id = record["id"]
    query = "SELECT max(id) FROM rounds WHERE sheet = ? AND teacher IS NULL"
    (latest,) = db.execute(query, [id]).fetchone()
    groups = db.execute(
        "SELECT state, origin, round, count(*) AS count FROM rows WHERE sheet = ? GROUP BY 1, 2, 3",
        [id],
    ).fetchall()
    open_ = [group for group in groups if group["state"] == "open"]
    return Sheet(
        id,
        record["name"],
        record["file"],
        json.loads(record["options"]),
        record["added"],
        counts={s: sum(g["count"] for g in groups if g["state"] == s) for s in get_args(State)},
        taught=sum(g["count"] for g in open_ if g["origin"] == "teacher"),
        pending=sum(
            g["count"]
            for g in open_
            if g["origin"] in (None, "model") and (latest is None or g["round"] != latest)
        ),
    )
