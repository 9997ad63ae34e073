"""`zhaiyao fill`."""

from typing import Annotated

from cyclopts import Parameter

import zhaiyao
from zhaiyao.cli.llm_options import LLMFlags
from zhaiyao.cli.options import (
    GroupColumn,
    RowOptions,
    SettingsOptions,
    TableOptions,
    TrainingOptions,
    as_data,
)
from zhaiyao.cli.progress import progress_shown
from zhaiyao.cli.render import show_training
from zhaiyao.cli.terminal import say
from zhaiyao.errors import count_of
from zhaiyao.i18n import N_, _
from zhaiyao.results import Filled, Reason, Teaching, Training, score_name

_ROWS_TO_LABEL = 30


def fill(
    tables: Annotated[
        list[str],
        Parameter(
            help=N_("One or more tables. It learns from all of them, and fills in the last.")
        ),
    ],
    /,
    *,
    out: Annotated[
        str,
        Parameter(
            help=N_(
                "Write the table here, with the new summaries in a `prediction` column, and the "
                "reasons to check any of them in `review`."
            )
        ),
    ],
    model: Annotated[
        str | None,
        Parameter(help=N_("The folder to save the model in. For done.xlsx it is done.model.")),
    ] = None,
    teacher: Annotated[
        str | None,
        Parameter(
            help=N_(
                "A model that labels some rows for the small one to learn from: `llm:NAME`, "
                "`hf:NAME` or a model folder."
            )
        ),
    ] = None,
    teacher_rows: Annotated[
        int | None, Parameter(help=N_("How many rows the teacher labels. By default 500."))
    ] = None,
    rows: RowOptions = RowOptions(),
    run: TrainingOptions = TrainingOptions(),
    settings: SettingsOptions = SettingsOptions(),
    table: TableOptions = TableOptions(),
    group: GroupColumn = None,
    llm: LLMFlags = LLMFlags(),
) -> None:
    """Run `zhaiyao fill`, whose description is in `cli/main.py`."""
    options = vars(rows) | vars(run) | settings.keywords | vars(table) | vars(llm)
    options |= {"teacher": teacher, "teacher_rows": teacher_rows}
    with progress_shown() as on_progress:
        done = zhaiyao.fill(
            as_data(tables), out, model=model, group=group, on_progress=on_progress, **options
        )
    if done.training:
        show_training(done.training, str(done.model))
        if done.teaching:
            _show_teaching(done.teaching, done.training)
    else:
        say(
            _(
                "Nothing could be scored, as too few rows are labelled. Next, "
                "label or check about {count} rows, and run fill again.",
                count=_ROWS_TO_LABEL,
            ),
            "yellow",
        )
    _show_written(done, out)


def _show_teaching(teaching: Teaching, training: Training) -> None:
    """Print the student's score beside the teacher's, or say that it is only their agreement."""
    own = training.validation
    figures = {"metric": score_name(own.main), "student": own.values[own.main]}
    if teaching.is_agreement:
        agreement = _(
            "Agreement with the teacher: {metric} {student:.1f}. That says nothing of whether "
            "either is right. Label or check about {count} rows to find out.",
            count=_ROWS_TO_LABEL,
            **figures,
        )
        say(agreement, "yellow")
    elif scores := teaching.scores:
        say(
            _(
                "On {rows} that you labelled, {metric} is {student:.1f} for the small model and "
                "{teacher:.1f} for the teacher.",
                rows=count_of(scores.rows, "row"),
                teacher=scores.values[own.main],
                **figures,
            )
        )


def _show_written(done: Filled, out: str) -> None:
    """Print what kinds of rows there were, what was written, and how to go on."""
    counts, written = done.rows, count_of(len(done.predictions), "row")
    if counts.edited or counts.checked or counts.refreshed or counts.unclear:
        say(
            _(
                "Rows found: {labelled:,} with a target, {edited:,} edited, {checked:,} checked, "
                "{unclear:,} unclear and left alone, {refreshed:,} with a guess to refresh, "
                "{new:,} new.",
                **vars(counts),
            )
        )
    say(_("Wrote {out}, with a prediction for {rows}.", out=out, rows=written))
    if taught := done.teaching and done.teaching.labels.kept:
        say(_("The teacher wrote {count:,} of them, as the review column says.", count=len(taught)))
    doubts = (set(output.reasons) - {Reason.TEACHER} for output in done.predictions.values())
    if flagged := sum(map(bool, doubts)):
        say(
            _("Read {count:,} of them first: the review column says which, and why.", count=flagged)
        )
    if done.out.suffix.lower() != ".txt":
        say(
            _(
                "Correct a wrong prediction in its cell, and put 1 in the checked column for a "
                "right one. Then run fill on {out} to learn from them.",
                out=out,
            )
        )
        if done.teaching:
            say(_("Give --teacher again then. The labels that it has written are reused."))
