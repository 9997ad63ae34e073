"""Prediction over a table's rows, chunk by chunk, which `predict` and `fill` share."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from zhaiyao.config.settings import DecodingSettings, split_terms
from zhaiyao.config.tasks import Task
from zhaiyao.distributed.process_group import ProcessGroup
from zhaiyao.errors import warn_of
from zhaiyao.inference.jobs import DecodeJob, Outputs
from zhaiyao.inference.journal import journal_for
from zhaiyao.inference.predictor import Predictor
from zhaiyao.inference.sharding import sharded_decoder
from zhaiyao.interrupts import raising_on_termination
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting_only
from zhaiyao.results import Finding, Prediction, RowProgress
from zhaiyao.tables.cells import cell_text, nonblank_texts, parse_nested
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_predictions
from zhaiyao.text.constraints import Constraints
from zhaiyao.text.tidying import tidy


@dataclass(frozen=True)
class TablePrediction:
    """The predictions to make for a table.

    Attributes:
        chunks: returns the rows' jobs, chunk by chunk. It is called once for each pass.
        write: writes every row's outputs to a file, if they are not simply to be new columns.
    """

    table: Table
    chunks: Callable[[], Iterable[Sequence[DecodeJob]]]
    n_best: int
    settings: DecodingSettings
    write: Callable[[Iterable[Sequence[Prediction]], Path], list[Finding]] | None = None

    def run(
        self,
        predictor: Predictor,
        process_group: ProcessGroup,
        out: str | Path | None,
        details: Sequence[str],
        on_rows: Callable[[Outputs], object],
    ) -> None:
        """On rank 0, predict every row, pass the outputs to `on_rows`, and write them to `out`.

        `details` are as for `write_predictions`. With `out`, an interrupted run over the same rows
        and settings is resumed from its journal.
        """
        with (
            raising_on_termination(),
            sharded_decoder(process_group, predictor) as decoder,
            ExitStack() as stack,
        ):
            total, key = self._count_and_hash(predictor)
            stack.enter_context(reporting_only(RowProgress))
            journal = None
            if out is not None:
                stack.enter_context(as_private_as([Path(out)]))  # the file that it replaces
                journal = stack.enter_context(journal_for(Path(out), key))

            def rows() -> Iterator[list[Prediction]]:
                for outputs in predictor.decode_chunks(
                    self.chunks(), total, self.n_best, self.settings, journal, decoder
                ):
                    on_rows(outputs)
                    yield from outputs

            if out is None:
                deque(rows(), 0)
            elif self.write:
                warn_of(self.write(rows(), Path(out)))
            else:
                warn_of(write_predictions(self.table, rows(), Path(out), details, self.n_best))

    def _count_and_hash(self, predictor: Predictor) -> tuple[int, str]:
        """Return the number of rows with a text, and a hash of all that the outputs depend on.

        This first pass also raises any error in a row, before time is spent on decoding.
        """
        settings = self.settings.model_dump_json(exclude={"batch_size"})
        total, key = 0, hashlib.blake2b(digest_size=8)
        key.update(repr((predictor.identity, settings, self.n_best)).encode())
        for jobs in self.chunks():
            total += sum(bool(job.text) for job in jobs)
            key.update("".join(map(repr, jobs)).encode())
        return total, key.hexdigest()


def jobs_of(
    table: Table, texts: Sequence[str], task: Task, keep_column: int | None = None
) -> list[DecodeJob]:
    """Return a job for each row's text, with the terms to keep from column `keep_column`."""
    texts = list(map(tidy, texts)) if task.is_seq2seq else texts
    if keep_column is None:
        return list(map(DecodeJob, table.numbers, texts))
    cells = map(parse_nested, table.cells(keep_column))
    terms = (cell if isinstance(cell, list) else split_terms(cell_text(cell)) for cell in cells)
    return list(
        map(DecodeJob, table.numbers, texts, (Constraints(nonblank_texts(row)) for row in terms))
    )
