"""A teacher's round: it writes some rows, which a person may correct before a model learns them."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from zhaiyao.data.pairs import Pair
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.extractive import Lead
from zhaiyao.inference.jobs import DecodeJob
from zhaiyao.inference.loading import load
from zhaiyao.inference.predictor import Predictor
from zhaiyao.results import Sending
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import Row, Suggestion
from zhaiyao.store.projects.rounds import NewRound, add_round, shuffled_rows
from zhaiyao.workflows.distillation.teaching import Teacher
from zhaiyao.workflows.workbench.jobs import Lesson, Progress, TeacherChoice
from zhaiyao.workflows.workbench.suggesting import OnProgress, suggest_in_chunks

_CHUNK_ROWS = 32  # the first chunk is the round's sample


class Plan(NamedTuple):
    """The ids of the rows to label and of the examples, and what would be sent, if anything."""

    rows: list[int]
    examples: list[int]
    sending: Sending | None


def plan_lesson(project: Project, sheet: int, choice: TeacherChoice, count: int | None) -> Plan:
    """Choose `count` varied rows, or with None all that are unchecked. This sends nothing."""
    examples = [row for row in project.examples() if row.state != "open"]
    # A model on this computer is slow to load, and has no say in the choice of rows.
    teacher = Teacher.of(_load(choice) if _is_remote(choice) else Lead(), as_pairs(examples))
    jobs = _jobs(project, sorted(shuffled_rows(project, sheet)))
    if not (jobs := jobs if count is None else teacher.choose(jobs, count)):
        raise InputError(_("There is no row left for a teacher to write."))
    return Plan([job.number for job in jobs], [row.id for row in examples], teacher.sending(jobs))


def teach(project: Project, sheet: int, lesson: Lesson, on_progress: OnProgress) -> None:
    """Have the teacher write the planned rows, and send no others."""
    examples = [row for row in project.rows(lesson.examples) if row.state != "open" and row.text]
    teacher = Teacher.of(_load(lesson.teacher), as_pairs(examples))
    ids = list(set(lesson.rows) & set(shuffled_rows(project, sheet)))
    random.Random().shuffle(ids)

    def suggest(chunk: Sequence[int]) -> list[Suggestion]:
        labels = teacher.label(_jobs(project, chunk))
        outputs = (labels.kept | labels.dropped).items()
        return [Suggestion(id, text, text.confidence, text.reasons) for id, text in outputs if text]

    on_progress(Progress("teaching"))
    first = suggest(ids[:_CHUNK_ROWS])
    new = NewRound(sheet, len(examples), teacher=lesson.teacher.model)
    round = add_round(project, new, ids, first)
    progress = Progress("teaching", failed=len(ids[:_CHUNK_ROWS]) - len(first))
    rest = ids[_CHUNK_ROWS:]
    suggest_in_chunks(project, round, rest, suggest, _CHUNK_ROWS, progress, on_progress)


def as_pairs(rows: Sequence[Row]) -> list[Pair]:
    """Return rows with their summaries, numbered from 1."""
    return [Pair(place, row.source, [row.text]) for place, row in enumerate(rows, 1)]


def _is_remote(choice: TeacherChoice) -> bool:
    return choice.model.startswith("llm:")


def _load(choice: TeacherChoice) -> Predictor:
    """The key in the environment is only for the address in the environment."""
    if not _is_remote(choice):
        return load(choice.model)
    return load(
        choice.model,
        llm_url=choice.url or None,
        llm_key=choice.key if choice.url or choice.key else None,
        instruction=choice.instruction or None,
    )


def _jobs(project: Project, ids: Sequence[int]) -> list[DecodeJob]:
    return [DecodeJob(row.id, row.source) for row in project.rows(ids)]
