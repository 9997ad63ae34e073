"""Predictions kept on disk as they come, so that an interrupted run goes on where it stopped."""

import glob
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import starmap
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError, count_of
from zhaiyao.inference.jobs import DecodeResult
from zhaiyao.interrupts import note_saved
from zhaiyao.io.atomic import writing
from zhaiyao.io.permissions import create
from zhaiyao.results import Prediction

log = logging.getLogger(__name__)

_Rows: TypeAlias = dict[int, DecodeResult]

_SECONDS_BETWEEN_WRITES = 1


class Journal:
    """A file of the outputs of some rows, by index. Its lines come part by part, in order."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._written_at = path, time.monotonic()
        self._unwritten: _Rows = {}
        self._lines, self._read = self.earlier(), _Rows()

    def earlier(self) -> Iterator[_Rows]:
        """Yield the rows on each line of the file."""
        if self._path and self._path.is_file():
            with self._path.open("rb") as file:
                for line in file:
                    with suppress(ValueError, TypeError):  # the line that a kill cut short
                        yield {
                            i: DecodeResult(list(starmap(Prediction, outputs)), tokens)
                            for i, outputs, tokens in json.loads(line)
                        }

    def take(self, start: int, stop: int) -> _Rows:
        """Return what it has of the next part's rows."""
        ahead = max(self._read, default=0) >= stop
        while not ahead and (line := next(self._lines, None)):
            self._read |= line
            ahead = max(line) >= stop
        rows, self._read = self._read, {i: row for i, row in self._read.items() if i >= stop}
        return {i: row for i, row in rows.items() if start <= i < stop}

    def add(self, rows: _Rows) -> None:
        self._unwritten |= rows
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self.write()

    def write(self) -> None:
        if self._path and self._unwritten:
            rows = [
                (i, [(output, output.confidence, output.truncated) for output in outputs], tokens)
                for i, (outputs, tokens) in self._unwritten.items()
            ]
            with writing(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                create(self._path)
                with self._path.open("a", encoding="ascii") as file:
                    file.write("\n" + json.dumps(rows))
        self._unwritten, self._written_at = {}, time.monotonic()


@contextmanager
def journal_for(out: Path, key: str) -> Iterator[Journal]:
    """Yield the journal beside an output file, and delete it once the block has succeeded.

    `key` has 16 hexadecimal digits, and stands for all that the outputs depend on.
    """
    path = out.with_name(f"{out.name}.{key}.partial")
    journal = Journal(path)
    if done := sum(map(len, journal.earlier())):
        log.info("Going on after the %s in %s.", count_of(done, "row"), path)
    try:
        yield journal
    except BaseException as error:
        with suppress(InputError):
            journal.write()
        if path.exists():
            note_saved(error, path)
        raise
    for finished in out.parent.glob(f"{glob.escape(out.name)}.{'[0-9a-f]' * 16}.partial"):
        finished.unlink(missing_ok=True)
