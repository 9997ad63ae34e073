"""A project's SQLite database: its schema, its version, and transactions on it.

The schema is a released format. To change it, raise `VERSION`, and migrate in `_check_version`.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import _

VERSION = 1
DATABASE = "project.sqlite"

_LOCK_SECONDS = 30

_SCHEMA = f"""
PRAGMA user_version = {VERSION};

CREATE TABLE sheets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,            -- of the user's file
    file TEXT NOT NULL,            -- of its copy in the project's folder
    options TEXT NOT NULL,         -- JSON: how it is read, and its source and target columns
    added REAL NOT NULL            -- seconds since 1970, as are the other times
);

-- One model's, or one teacher's, pass over a sheet.
CREATE TABLE rounds (
    id INTEGER PRIMARY KEY,
    sheet INTEGER NOT NULL REFERENCES sheets,
    model TEXT,                    -- a folder in the project's, if a trained model wrote the rows
    teacher TEXT,                  -- the MODEL name, if a teacher did. With neither, the starter
    examples INTEGER NOT NULL,     -- the number of rows that were labelled or checked by then
    verdict TEXT,                  -- JSON, if the round trained the model
    added REAL NOT NULL
);

CREATE TABLE rows (
    id INTEGER PRIMARY KEY,
    sheet INTEGER NOT NULL REFERENCES sheets,
    number INTEGER NOT NULL,       -- in the user's file
    position INTEGER NOT NULL,     -- in the random order of review
    state TEXT NOT NULL CHECK (state IN ('open', 'labelled', 'accepted', 'edited')),
    label TEXT,                    -- from the file's target column
    summary TEXT,                  -- what a person accepted or wrote. No round changes it
    version INTEGER NOT NULL DEFAULT 0,   -- the number of a person's changes
    suggestion TEXT NOT NULL DEFAULT '',
    origin TEXT CHECK (origin IN ('model', 'teacher', 'file')),   -- of the suggestion
    round INTEGER REFERENCES rounds,
    confidence REAL,
    reasons TEXT NOT NULL DEFAULT '[]',        -- JSON, in no language
    alternatives TEXT NOT NULL DEFAULT '[]'    -- JSON
);
CREATE INDEX rows_by_state ON rows (sheet, state, origin, round);

-- Apart from `rows`, so that filtering and counting never read the long texts.
CREATE TABLE sources (row INTEGER PRIMARY KEY REFERENCES rows, text TEXT NOT NULL);

-- The rows that each round drew at random, in the order drawn, with what it wrote for them.
CREATE TABLE samples (
    round INTEGER NOT NULL REFERENCES rounds,
    row INTEGER NOT NULL REFERENCES rows,
    place INTEGER NOT NULL,
    suggestion TEXT NOT NULL,
    accepted INTEGER,              -- NULL until a person has checked the row
    PRIMARY KEY (row, round)
);
"""


class NotFound(InputError):
    """A project, a sheet or a row does not exist, or no longer does."""


class StorageError(InputError):
    """The database could not be read or written. Nothing in it has changed."""


def create_database(folder: Path) -> None:
    (folder / DATABASE).touch(0o600, exist_ok=False)
    with _connected(folder) as connection:
        connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")


@contextmanager
def transaction(folder: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection of its own, and commit if the block succeeds.

    A writer takes the lock at once, so nothing changes between its reads and its writes. The
    journal is SQLite's default and not WAL, which cannot even be opened for reading on a full disk.
    """
    with _connected(folder) as connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_version(connection.execute("PRAGMA user_version").fetchone()[0])
        yield connection
        connection.execute("COMMIT")


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder.absolute() / DATABASE
    if not path.is_file():
        raise NotFound(_("This project does not exist. It may have been deleted."))
    try:
        address = f"{path.as_uri()}?mode=rw"
        with closing(
            sqlite3.connect(address, _LOCK_SECONDS, isolation_level=None, uri=True)
        ) as connection:
            connection.row_factory = sqlite3.Row
            yield connection
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        raise StorageError(_explain(error)) from None


def _check_version(version: int) -> None:
    if version > VERSION:
        raise StorageError(
            _("This project was saved by a newer version of zhaiyao. Upgrade zhaiyao to open it.")
        )
    if version < 1:
        raise StorageError(_damaged())


def _explain(error: sqlite3.DatabaseError) -> str:
    code = error.sqlite_errorcode & 0xFF  # without its extension
    if code == sqlite3.SQLITE_FULL:
        return _("The disk is full, so this was not saved. Free some space, and try again.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged()
    return _(
        "The project's file cannot be read or written ({reason}). See that its disk is connected "
        "and has free space, and try again.",
        reason=error,
    )


def _damaged() -> str:
    return _("The project's file is damaged. Restore its folder from a backup.")
