"""Where a table's labels are: in its target column, or among predictions that were reviewed."""

from dataclasses import replace
from typing import NamedTuple

from zhaiyao.i18n import _, advice
from zhaiyao.results import Finding
from zhaiyao.tables.columns import NoTargets, choose_columns
from zhaiyao.tables.names import PREDICTION, unnumbered_key
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.review.columns import ReviewColumns, find_review_columns
from zhaiyao.tables.review.states import Reviews, read_reviews
from zhaiyao.tables.table import Table


class Layout(NamedTuple):
    """The columns of a table of pairs, and what a person has made of its predictions.

    `target` never has the reviewed predictions, as guesses are among them. It may be empty.
    """

    source: list[int]
    target: list[int]
    review_columns: ReviewColumns
    reviews: Reviews


def read_layout(table: Table, options: ReadOptions, needs_targets: bool = True) -> Layout:
    """Choose the columns. Raise NoTargets if the table `needs_targets`, and can have none."""
    columns = find_review_columns(table)
    try:
        source, target = choose_columns(table, options, ignored=columns.indices)
    except NoTargets:
        if needs_targets and columns.prediction is None:
            raise
        source, target = choose_columns(table, options, with_target=False, ignored=columns.indices)
    is_reviewed = columns.checksum is not None or columns.checked
    if columns.prediction in source or (columns.prediction in target and not is_reviewed):
        columns = replace(columns, prediction=None, checksum=None, checked=(), details={})
    target = [i for i in target if i != columns.prediction]
    return Layout(source, target, columns, read_reviews(table, columns, source, target))


def guessed_targets(table: Table, layout: Layout) -> list[Finding]:
    """Return a warning if the targets are a model's outputs, with nothing to show who read them."""
    return [
        Finding(
            "guessed targets",
            _(
                "The targets in column {name} of {table} may be a model's guesses, and are learned "
                "from as if a person had written them.",
                name=table.names[i],
                table=table.name,
            ),
            advice(
                _("To learn only from the right ones, put 1 for those in a column named checked."),
                on_page=_("Choose the summary column."),
            ),
        )
        for i in layout.target
        if unnumbered_key(table.names[i]) == PREDICTION
    ]
