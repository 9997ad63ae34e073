"""A table's rows through a model, a part at a time, and into a file."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from zhaiyao.config import DecodingSettings, Task, split_terms
from zhaiyao.data.cells import cell_text, filled, parsed
from zhaiyao.data.privacy import as_private_as
from zhaiyao.data.table import Table
from zhaiyao.data.writing import write_predictions
from zhaiyao.interrupts import endings_interrupt
from zhaiyao.parallel.team import Team
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.jobs import Found, Job
from zhaiyao.predictors.journal import journal_for
from zhaiyao.predictors.sharing import leading
from zhaiyao.progress import reporting
from zhaiyao.results import OnProgress, Prediction
from zhaiyao.text.demands import Demands
from zhaiyao.text.tidying import tidy

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """A table, what gives a job for each of its rows, in parts, and how they are to be done."""

    table: Table
    parts: Callable[[], Iterable[Sequence[Job]]]
    n_best: int
    settings: DecodingSettings

    def do(
        self,
        predictor: Predictor,
        team: Team,
        out: str | Path | None,
        confidence: bool,
        on_progress: OnProgress,
        on_rows: Callable[[Found], object],
    ) -> None:
        """Lead a team through it. Writing to `out` goes on from any earlier try at the same."""
        with endings_interrupt(), leading(team, predictor) as write, ExitStack() as stack:
            with reporting(on_progress):
                total, key = self._look_over(predictor)
            journal = None
            if out is not None:
                stack.enter_context(as_private_as([Path(out)]))  # the file that it replaces
                journal = stack.enter_context(journal_for(Path(out), key))
            given = self.parts(), total, self.n_best, self.settings

            def rows() -> Iterator[list[Prediction]]:
                for found in predictor.in_parts(*given, on_progress, journal, write):
                    on_rows(found)
                    yield from found

            if out is None:
                deque(rows(), 0)
                return
            for lost in write_predictions(self.table, rows(), Path(out), confidence, self.n_best):
                log.warning("%s", lost)

    def _look_over(self, predictor: Predictor) -> tuple[int, str]:
        """Meet any fault in a row. Return how many have a text, and a key for all of the work."""
        settings = self.settings.model_dump_json(exclude={"batch_size"})
        total, key = 0, hashlib.blake2b(digest_size=8)
        key.update(repr((predictor.identity, settings, self.n_best)).encode())
        for jobs in self.parts():
            total += sum(bool(job.text) for job in jobs)
            key.update("".join(map(repr, jobs)).encode())
        return total, key.hexdigest()


def jobs_of(
    table: Table, texts: Sequence[str], task: Task, keep_column: int | None = None
) -> list[Job]:
    """Return the work for each row, with the terms that the column of some index says to keep."""
    texts = texts if task == "lm" else list(map(tidy, texts))
    if keep_column is None:
        return list(map(Job, table.numbers, texts))
    cells = map(parsed, table.cells(keep_column))
    terms = (cell if isinstance(cell, list) else split_terms(cell_text(cell)) for cell in cells)
    return list(map(Job, table.numbers, texts, (Demands(filled(row)) for row in terms)))
