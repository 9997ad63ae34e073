"""`fill --teacher`: the steps of `teaching.py` and `student.py`, taken on `fill`'s tables."""

from zhaiyao.errors import InputError, count_of, log
from zhaiyao.i18n import _, join_sentences
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Labels, Prediction, Reason, Scores, Teaching
from zhaiyao.workflows.distillation.student import can_train_on, run_student, unlogged
from zhaiyao.workflows.distillation.teaching import Teacher
from zhaiyao.workflows.fill_tables import FillTables
from zhaiyao.workflows.training_job import TrainingJob

_CONSTRAINTS = "keep", "ban", "min_length", "max_length"  # which the teacher must meet too


class Lesson:
    """A teacher, and its labels for some rows of the table to fill in. Creating one labels them."""

    def __init__(self, model: Predictor, count: int, job: TrainingJob, tables: FillTables) -> None:
        self._job, self._tables, task = job, tables, job.settings.task
        with unlogged():
            pairs = (
                list(tables.training_data().read(task).rows.pairs) if tables.num_labelled else []
            )
        self._teacher = teacher = Teacher.of(model, pairs, task)
        self._has_labels = can_train_on([pair.source for pair in pairs])
        self._decoding = {
            key: getattr(job.settings.decoding, key)
            for key in _CONSTRAINTS
            if f"decoding.{key}" in job.user.values
        }
        earlier = tables.taught_before
        if earlier:
            log.info(
                _(
                    "A teacher's earlier labels are kept in {rows}. Clear a prediction to have it "
                    "written again.",
                    rows=count_of(len(earlier), "row"),
                )
            )
        chosen = teacher.choose(tables.unlabelled, count, earlier)
        rows = count_of(len(chosen), "row")
        scoring = _("Afterwards it is given the rows that you labelled, to be scored on them.")
        log.info(
            join_sentences(
                _("The teacher, {model}, labels {rows}.", model=model.name, rows=rows),
                scoring if self._has_labels else "",
            )
        )
        new = teacher.label(chosen, **self._decoding) if chosen else Labels({}, {})
        self._labels = Labels(earlier | new.kept, new.dropped)

    def train(self, command: str) -> Model:
        kept, tables = self._labels.kept, self._tables
        sources = [job.text for job in tables.unlabelled if job.number in kept]
        return run_student(
            self._job,
            tables.training_data() if self._has_labels else None,
            tables.taught_data(kept) if can_train_on(sources) else None,
            command,
        )

    def marked_labels(self) -> dict[int, Prediction]:
        """Return the labels that were kept, with a reason for review that says whose they are."""
        for label in self._labels.kept.values():
            label.reasons = list(dict.fromkeys([Reason.TEACHER.value, *label.reasons]))
        return self._labels.kept

    def result(self, student: Model) -> Teaching:
        scores = self._scores(student) if self._has_labels else None
        return Teaching(self._teacher.model.name, self._labels, not self._has_labels, scores)

    def _scores(self, student: Model) -> Scores | None:
        """Score the teacher. The table is written by now, so a failure costs only this figure."""
        try:
            return self._teacher.score(self._teacher.scored_rows(student), **self._decoding)
        except InputError as error:
            log.warning(join_sentences(_("The teacher could not be scored."), str(error)))
            return None
