"""Sequence-level knowledge distillation (Kim and Rush 2016), in steps that can be taken apart.

A teacher labels some rows here, and `student.py` trains a small model on them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.errors import InputError, count_of, log, name_rows
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.metrics.scoring import Scorer
from zhaiyao.progress import reporting_only
from zhaiyao.results import Labels, Prediction, Reason, RowProgress, Scores, Sending
from zhaiyao.text.similarity import text_key, varied
from zhaiyao.text.well_formed import is_well_formed
from zhaiyao.workflows.distillation.student import MIN_ROWS

TEACHER_ROWS = 500

_HARMLESS = {Reason.LOW_CONFIDENCE, Reason.SOURCE_CUT, Reason.EXTRACTED}


def passes_checks(reasons: Sequence[str]) -> bool:
    """Return whether a teacher's label with these reasons for review may be learned from."""
    return _HARMLESS.issuperset(reasons)


@dataclass(frozen=True)
class Teacher:
    """Any model as a teacher, with the rows that a person has labelled. Build it with `of`."""

    model: Predictor
    labelled: Sequence[Pair]

    @classmethod
    def of(
        cls, model: Predictor, labelled: Sequence[Pair] = (), task: Task = Task.SUMMARIZE
    ) -> Self:
        """A large language model takes the labelled rows as its examples."""
        model = model.with_examples(labelled, task)
        if model.task != task:
            raise InputError(
                _("{model} is for another task, so it cannot be the teacher.", model=model.name)
            )
        return cls(model, labelled)

    def choose(
        self, jobs: Sequence[DecodeJob], count: int = TEACHER_ROWS, done: Collection[int] = ()
    ) -> list[DecodeJob]:
        """Return up to `count` varied rows to label, in the table's order.

        No text is chosen twice. Nor is one that a person has labelled, as the student is scored
        on those. The rows whose numbers are `done` have a teacher's label already, and count too.
        """
        if count < MIN_ROWS:
            raise InputError(_("The teacher must label at least {count} rows.", count=MIN_ROWS))
        distinct: dict[str, DecodeJob] = {}
        for job in jobs:
            distinct.setdefault(text_key(job.text), job)
        taken = {"", *(text_key(pair.source) for pair in self.labelled)}
        taken.update(text_key(job.text) for job in jobs if job.number in done)
        candidates = [job for key, job in distinct.items() if key not in taken]
        chosen = varied([job.text for job in candidates], max(count - len(done), 0))
        return [candidates[i] for i in sorted(chosen)]

    def sending(self, jobs: Sequence[DecodeJob], **decoding: object) -> Sending | None:
        """Return what `label` would send where, without sending it. A local model gives None."""
        return self.model.sending(jobs, self.model.resolve_decoding(1, decoding))

    def label(self, jobs: Sequence[DecodeJob], **decoding: object) -> Labels:
        """Label the rows, and set aside each label that is blank or fails a check."""
        settings = self.model.resolve_decoding(1, decoding)
        with reporting_only(RowProgress):
            (outputs,) = self.model.decode_chunks([jobs], len(jobs), 1, settings)
        labels = Labels({}, {})
        for job, (output,) in zip(jobs, outputs, strict=True):
            self._check_form(output, job)
            passes = output and passes_checks(output.reasons)
            (labels.kept if passes else labels.dropped)[job.number] = output
        if labels.dropped:
            log.info(
                _(
                    "The teacher's labels are not used for {count}, where they fail a check: "
                    "{rows}.",
                    count=count_of(len(labels.dropped), "row"),
                    rows=name_rows(list(labels.dropped)),
                )
            )
        return labels

    def _check_form(self, output: Prediction, job: DecodeJob) -> None:
        """Add the checks on a summary that not every kind of model makes of itself."""
        if output and self.model.task.condenses and not output.extracted:
            if not is_well_formed(output, job.evidence) and Reason.ILL_FORMED not in output.reasons:
                output.reasons.append(Reason.ILL_FORMED.value)
            if len(output) > len(job.evidence):
                output.reasons.append(Reason.LONGER_THAN_SOURCE.value)

    def scored_rows(self, student: Model) -> list[Pair]:
        """Return the person's rows that a newly trained student's validation scores are of."""
        if not student.training or student.training.folds or len(self.labelled) < MIN_ROWS:
            return list(self.labelled)
        held_out = np.isin(Pairs.of(self.labelled).fingerprints, student.seen.held_out)
        return [self.labelled[i] for i in np.flatnonzero(held_out).tolist()]

    def score(self, rows: Sequence[Pair], **decoding: object) -> Scores:
        """Return the teacher's scores on some of the person's rows. None is its own example."""
        pairs = Pairs.of(rows)
        if seen := pairs.count_among(self.model.seen.trained_on):
            log.warning(
                _(
                    "The teacher was trained on {rows} that it is scored on, so its score is too "
                    "high.",
                    rows=count_of(seen, "row"),
                )
            )
        evaluator = Evaluator(pairs, Scorer.of(None, self.model.task))
        with reporting_only(RowProgress):
            system = evaluator.evaluate(self.model, self.model.resolve_decoding(1, decoding))
        return system.statistics.scores(intervals=True)
