"""Predictions appended to a file as they are made, so that an interrupted run can resume."""

import glob
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import starmap
from pathlib import Path

from zhaiyao.errors import InputError, count_of, log
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DecodeResult
from zhaiyao.interrupts import note_saved
from zhaiyao.io.atomic import explain_write_errors
from zhaiyao.io.permissions import create_file
from zhaiyao.results import Prediction

_SECONDS_BETWEEN_WRITES = 1


class Journal:
    """An append-only file of results by row index. Without a path, it saves nothing.

    Each line is a JSON list of results. The lines are in the order of the chunks, though not of
    the rows within a chunk, so the file can be read back one chunk at a time.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._written_at = path, time.monotonic()
        self._unwritten: dict[int, DecodeResult] = {}
        self._lines = self.read_lines()
        self._buffer: dict[int, DecodeResult] = {}

    def read_lines(self) -> Iterator[dict[int, DecodeResult]]:
        """Yield the results on each line of the file."""
        if self._path and self._path.is_file():
            with self._path.open("rb") as file:
                for line in file:
                    with suppress(
                        ValueError, TypeError
                    ):  # a line that a killed run left incomplete
                        yield {
                            i: DecodeResult(list(starmap(Prediction, outputs)), tokens)
                            for i, outputs, tokens in json.loads(line)
                        }

    def take(self, start: int, stop: int) -> dict[int, DecodeResult]:
        """Return the saved results of the next chunk, rows `start` to `stop`, indexed from 0."""
        past_chunk = max(self._buffer, default=0) >= stop
        while not past_chunk and (line := next(self._lines, None)):
            self._buffer |= line
            past_chunk = max(line) >= stop
        chunk = {i - start: row for i, row in self._buffer.items() if start <= i < stop}
        self._buffer = {i: row for i, row in self._buffer.items() if i >= stop}
        return chunk

    def add(self, rows: dict[int, DecodeResult]) -> None:
        """Record results by their index in the whole table. They are flushed once a second."""
        self._unwritten |= rows
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        if self._path and self._unwritten:
            rows = [
                (
                    i,
                    [(text, text.confidence, text.truncated, text.extracted) for text in outputs],
                    tokens,
                )
                for i, (outputs, tokens) in self._unwritten.items()
            ]
            with explain_write_errors(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                create_file(self._path)
                with self._path.open("a", encoding="ascii") as file:
                    file.write("\n" + json.dumps(rows))
        self._unwritten, self._written_at = {}, time.monotonic()


@contextmanager
def journal_for(out: Path, key: str) -> Iterator[Journal]:
    """Yield the journal beside an output file, and delete it once the block has succeeded.

    `key` is a hash, in 16 hexadecimal digits, of everything that the outputs depend on.
    """
    path = out.with_name(f"{out.name}.{key}.partial")
    journal = Journal(path)
    done = sum(map(len, journal.read_lines()))
    if done:
        log.info(_("Resuming after the {rows} in {path}.", rows=count_of(done, "row"), path=path))
    try:
        yield journal
    except BaseException as error:
        with suppress(InputError):
            journal.flush()
        if path.exists():
            note_saved(error, path)
        raise
    for stale in out.parent.glob(f"{glob.escape(out.name)}.{'[0-9a-f]' * 16}.partial"):
        stale.unlink(missing_ok=True)
