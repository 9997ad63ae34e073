"""A table's usable rows, as pairs."""

from collections.abc import Mapping, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

from zhaiyao.config.tasks import Task
from zhaiyao.data.labels import Layout, guessed_targets, read_layout
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.errors import InputError, count_of, warn_of
from zhaiyao.i18n import N_, _, advice, join_sentences
from zhaiyao.limits import check_lengths
from zhaiyao.results import Finding
from zhaiyao.tables.cells import SHEET_ERRORS, nonblank_texts, references_in, strip_column
from zhaiyao.tables.columns import choose_columns, column_labels, find_column
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.review.columns import ReviewColumns
from zhaiyao.tables.review.states import Reviews
from zhaiyao.tables.table import Table
from zhaiyao.text.tidying import has_html, is_tidy, tidy

# The message and the remedy for each kind of finding.
_MESSAGES = {
    "empty": (
        N_("Skipped {rows} of {table} with an empty source or target."),
        N_("Fill them in, or leave them."),
    ),
    "guess": (
        N_("Skipped {rows} of {table} where the prediction is the model's own guess."),
        N_("Correct a prediction, or mark it as checked, and it is learned from."),
    ),
    "header": (N_("Skipped {rows} of {table} where the header is repeated."), N_("They can stay.")),
    "html": (
        N_("There are HTML tags or entities in {rows} of {table}."),
        N_("They are read as the text that they show."),
    ),
    "several targets": (
        N_("Training takes the first of the several references in {rows} of {table}."),
        N_("If they are the sentences of one summary, join them."),
    ),
}


class Rows(NamedTuple):
    """A table's usable rows, the columns that they came from, and what is wrong with them."""

    pairs: Pairs
    columns: Columns
    findings: list[Finding]

    def warn(self) -> None:
        """Log a warning for each serious finding."""
        warn_of(finding for finding in self.findings if finding.serious)


def read_rows(
    table: Table,
    options: ReadOptions,
    task: Task = Task.SUMMARIZE,
    group: str | int | None = None,
    training_pairs: Pairs | None = None,
    tidy_texts: bool = True,
    labels: Mapping[int, str] | None = None,
) -> Rows:
    """Return the rows that have a source and a target. A language model's have only a source.

    A prediction that a person edited or checked is the target of a row that has no other.

    Args:
        group: the column that names each row's group, which a split keeps together.
        training_pairs: if given, the rows are for training. They are added to these pairs, each
            with only its first target.
        tidy_texts: remove HTML and hard line wraps, if the task is seq2seq.
        labels: by row number, the targets to use in place of those predictions. The columns in
            `options` are then all that there are.
    """
    pairs = Pairs() if training_pairs is None else training_pairs
    if not task.is_seq2seq and (options.explicit.target or options.target_file):
        raise InputError(_("A language model has no targets. Name its column with --source."))
    if task.is_seq2seq and labels is None:
        layout = read_layout(table, options)
    else:
        columns = choose_columns(table, options, with_target=False)
        layout = Layout(*columns, ReviewColumns(), Reviews(labels=dict(labels or {})))
    source, target, reviews = layout.source, layout.target, layout.reviews
    if training_pairs is not None and len(target) > 1:
        raise InputError(
            join_sentences(_("Training takes one target a row."), advice(_("Give --target once.")))
        )
    group_columns = [] if group is None else [find_column(table, group)]
    rows_by_kind: dict[str, list[int]] = {kind: [] for kind in _MESSAGES}
    for chunk in table.chunks():
        sources, references = chunk.texts(source), targets_of(chunk, target)
        if reviews.labels:
            for number, targets in zip(chunk.numbers, references, strict=True):
                if not targets and number in reviews.labels:
                    targets.append(reviews.labels[number])
        needs_tidying = task.is_seq2seq and tidy_texts and not is_tidy(chain(sources, *references))
        usable = []
        for row, number, text, targets in zip(
            chunk.rows, chunk.numbers, sources, references, strict=True
        ):
            if needs_tidying:
                if has_html(" ".join([text, *targets])):
                    rows_by_kind["html"].append(number)
                text, targets = tidy(text), list(filter(None, map(tidy, targets)))
            if text and len(targets) > 1 and training_pairs is not None:
                rows_by_kind["several targets"].append(number)
                targets = targets[:1]
            if text and (targets or not task.is_seq2seq):
                usable.append(Pair(number, text, targets))
            elif text and number in reviews.states:  # an unclear one has a finding already
                if reviews.is_open(number):
                    rows_by_kind["guess"].append(number)
            elif task.is_seq2seq and nonblank_texts(row):
                rows_by_kind["header" if table.is_header(row) else "empty"].append(number)
        groups = chunk.texts(group_columns) if group_columns else []
        pairs.add(usable, [groups[p.number - chunk.first_row] for p in usable] if groups else ())
    if not pairs and reviews.states:
        raise InputError(
            _(
                "No prediction in {table} has been edited or checked, and a model cannot learn "
                "from its own guesses. Correct some, or put 1 for them in a column named checked.",
                table=table.name,
            )
        )
    if not pairs and task.is_seq2seq:
        raise InputError(_("No row of {table} has both a source and a target.", table=table.name))
    if not pairs:
        raise InputError(_("No row of {table} has a text.", table=table.name))

    findings = [
        Finding(
            kind,
            _(message, rows=count_of(len(rows_by_kind[kind]), "row"), table=table.name),
            _(remedy),
            rows=rows_by_kind[kind],
            serious=kind != "html",
        )
        for kind, (message, remedy) in _MESSAGES.items()
        if rows_by_kind[kind]
    ]
    findings += reviews.findings
    if training_pairs is not None:
        findings += guessed_targets(table, layout)
    return Rows(pairs, column_labels(table, source, target), [*table.findings, *findings])


def targets_of(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """Return each row's targets, without spreadsheet errors such as a failed lookup's #N/A."""
    rows: list[list[str]] = [[] for _row in table.rows]
    for cells in map(table.cells, columns):
        if texts := strip_column(cells):  # the fast path, for a column of plain texts
            references = [[text] if text else [] for text in texts]
        else:
            references = list(map(references_in, cells))
            texts = [max(in_cell, key=len, default="") for in_cell in references]
        check_lengths(table.name, texts, table.numbers)
        for targets, in_cell in zip(rows, references, strict=True):
            targets += filterfalse(SHEET_ERRORS.__contains__, in_cell)
    return rows
