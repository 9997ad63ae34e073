"""Training a student: on a teacher's rows, and then on a person's, which have the last word."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from zhaiyao.config.distillation import for_student, stages
from zhaiyao.config.resolving import UserSettings
from zhaiyao.data.options import DataOptions
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.errors import InputError, count_of, log
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.i18n import _
from zhaiyao.inference.neural import Model
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.progress import reporting_only
from zhaiyao.results import Finding
from zhaiyao.tables.cells import Cell
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.table import Table
from zhaiyao.text.similarity import text_key
from zhaiyao.workflows.training_job import RunOptions, TrainingJob, training_job

MIN_ROWS = 2  # distinct sources, of a person's or of the teacher's, that can be trained on

_MAX_TRIAL_ROWS = 200  # more of a person's rows than these are always worth training on in full
_ROW_DEVIATION = 15  # points: about how much two similar models' scores differ on one row


def train_student(
    labelled: Sequence[Pair],
    taught: Sequence[Pair],
    out: str | Path | None = None,
    user: UserSettings | None = None,
    device: str = "cpu",
) -> Model:
    """Train on a teacher's rows and a person's, and save the model over any in `out`."""
    options = RunOptions(out, start_from=None, resume=False, overwrite=True, device=device)
    with training_job(user or UserSettings(), options) as job:
        return run_student(job, _as_data(labelled), _as_data(taught), command="")


def run_student(
    job: TrainingJob, labelled: DataOptions | None, taught: DataOptions | None, command: str
) -> Model:
    """Run a job on a teacher's rows and then on a person's, which alone score it, if any."""
    if not labelled:
        if not taught:
            raise InputError(_("Too few of the teacher's labels are usable to train on."))
        return job.run(_with_agreement_finding(taught), command)
    if not taught:
        log.warning(_("Too few of the teacher's labels are usable, so only yours are trained on."))
        return job.run(labelled, command)

    first, second = stages(job.user, job.settings)
    if job.is_resumed:  # only the second stage saves checkpoints
        job.resume_with(second)
        return job.run(labelled, command)
    log.info(_("First it learns from the teacher's rows."))
    student, asked = job.unsaved(first).run(taught, command), job.settings
    with unlogged():
        pairs = labelled.read(asked.task).rows.pairs
    log.info(_("Now it learns from your {rows}.", rows=count_of(len(pairs), "row")))
    is_light, defaults = False, partial(for_student, student.settings, asked, len(pairs))
    if len(pairs) <= _MAX_TRIAL_ROWS:
        trial = job.unsaved(second)
        trial.fine_tune(student, second, defaults(is_light=False))
        with unlogged():
            is_light = not _improves(trial.run(labelled, command), student, pairs)
    if is_light:
        log.info(_("It does about as well on them already, so it is changed only a little."))
    job.fine_tune(student, second, defaults(is_light))
    return job.run(labelled, command)


def _improves(tuned: Model, student: Model, pairs: Pairs) -> bool:
    """Return whether cross-validated fine-tuning beats the student that it started from.

    It does if the person's style is not the teacher's. Otherwise a few rows add mostly noise.
    """
    assert tuned.training
    after, evaluator = tuned.training.validation, Evaluator(pairs, Scorer.of(None, student.task))
    with reporting_only():
        decoding = student.decoding.changed(consensus=tuned.decoding.consensus)
        before = evaluator.evaluate(student, decoding, warn=False).statistics.scores()
    standard_error = _ROW_DEVIATION / math.sqrt(len(pairs))
    return after.values[after.main] > before.values[after.main] + standard_error


@contextmanager
def unlogged() -> Iterator[None]:
    """Drop this thread's log records, which the run that is kept will give again."""
    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    log.addFilter(is_anothers)
    try:
        yield
    finally:
        log.removeFilter(is_anothers)


def _with_agreement_finding(taught: DataOptions) -> DataOptions:
    assert isinstance(taught.data, Table)
    finding = Finding(
        "agreement",
        _("The references are the teacher's, so the scores measure only agreement with it."),
        _("Label or check about 30 rows to learn how good it is."),
    )
    return replace(taught, data=replace(taught.data, findings=[*taught.data.findings, finding]))


def can_train_on(sources: Sequence[str]) -> bool:
    return len(set(map(text_key, sources))) >= MIN_ROWS


def _as_data(pairs: Sequence[Pair]) -> DataOptions | None:
    """Return pairs as a table in which each keeps its row number, or None if they are too few."""
    if not can_train_on([pair.source for pair in pairs]):
        return None
    rows: list[list[Cell]] = []
    for pair in sorted(pairs):
        rows += [["", ""] for _gap in range(len(rows) + 1, pair.number)]
        rows.append([pair.source, str(pair.targets[0])])
    table = Table(_("the table"), ["source", "target"], rows)
    return DataOptions(table, ReadOptions(Columns.of("source", "target")))
