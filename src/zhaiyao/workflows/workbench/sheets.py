"""A user's file on its way into a project, and out again with the summaries."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from zhaiyao.data.labels import Layout, guessed_targets, read_layout
from zhaiyao.data.rows import targets_of
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.atomic import explain_write_errors
from zhaiyao.io.files import InputFile, suffix_of
from zhaiyao.results import Finding, Prediction, Reason
from zhaiyao.store.projects.project import Project
from zhaiyao.store.projects.records import NewRow, Origin, Row
from zhaiyao.tables.cells import Cell, plain_text
from zhaiyao.tables.columns import check_has_text, choose_columns, column_labels
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.review.columns import ReviewColumns, find_review_columns
from zhaiyao.tables.review.refilling import write_filled
from zhaiyao.tables.review.states import State, read_reviews
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import TABLE_SUFFIXES, check_output
from zhaiyao.text.tidying import tidy
from zhaiyao.workflows.check import check

_READ_OPTIONS = "encoding", "header", "header_row"


@dataclass(frozen=True)
class NewSheet:
    """A table whose columns have been chosen, as rows for a project.

    Attributes:
        options: the keywords with which to read it again, and get the same rows.
    """

    table: Table
    layout: Layout
    options: dict[str, Any]
    rows: list[NewRow]

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> Self:
        """Take the columns that `options` name. If they name no target, the table has none."""
        layout = _layout(table, options)
        check_has_text(table, layout.source)
        columns = column_labels(table, layout.source, layout.target)
        kept = {name: getattr(options, name) for name in _READ_OPTIONS}
        kept |= {"sheet": table.worksheet.name if table.worksheet else None}
        kept |= {"source": columns.source, "target": columns.target}
        return cls(table, layout, kept, _new_rows(table, layout))

    def findings(self) -> list[Finding]:
        """Return what `check` finds in the rows to learn from, and what reading the file found."""
        table, layout = self.table, self.layout
        found = [*table.findings, *layout.reviews.findings, *guessed_targets(table, layout)]
        pairs = {r.number: [r.source, text] for r in self.rows if (text := r.summary or r.label)}
        if pairs:  # the other rows are left blank, so that findings have the file's row numbers
            cells = [list[Cell](pairs.get(number, ["", ""])) for number in table.numbers]
            labelled = Table(table.name, ["source", "target"], cells, table.first_row)
            found += check(labelled, source="source", target="target").findings
        return sorted(found, key=lambda finding: not finding.serious)

    def add_to(self, project: Project, name: str, data: bytes) -> int:
        """Add it with its file, and return the sheet's id."""
        # Now, and not after hours of review, is the time to learn that it cannot be written.
        check_output(self.table, project.folder / f"done{_suffix(name, self.table)}", True, ())
        return project.add_sheet(name, data, self.options, self.rows)


class Download(NamedTuple):
    name: str
    data: bytes
    findings: list[Finding]


def download(project: Project, sheet_id: int) -> Download:
    """Return a sheet's own file with the columns of `fill`, so that `fill` can go on from it."""
    sheet = project.sheet(sheet_id)
    file = InputFile(Path(sheet.name), InputFile(project.folder / sheet.file).read_all())
    options = ReadOptions.from_arguments(sheet.options)
    table = read_table(file, options).in_memory()
    layout = _layout(table, options)
    sources = dict(zip(table.numbers, table.texts(layout.source), strict=True))
    rows = [row for row in project.rows_of(sheet_id) if row.version or row.round]
    if any(tidy(sources.get(row.number, "")) != row.source for row in rows):
        raise InputError(
            _("The project's copy of {name} has changed, and no longer fits it.", name=sheet.name)
        )
    outputs = {
        row.number: (_prediction(row), sources[row.number])
        if row.suggestion or row.summary
        else None
        for row in rows
    }
    decisions = {row.number: row.summary for row in rows if row.version}
    suffix = _suffix(sheet.name, table)
    with (
        explain_write_errors(project.folder),
        tempfile.TemporaryDirectory(dir=project.folder) as folder,
    ):
        path = Path(folder, f"done{suffix}")
        findings = write_filled(table, layout.review_columns, outputs, ["review"], path, decisions)
        stem = Path(sheet.name.removesuffix(".gz")).stem.removesuffix("-done")
        return Download(f"{stem}-done{suffix}", path.read_bytes(), findings)


def _layout(table: Table, options: ReadOptions) -> Layout:
    if options.explicit.target:
        return read_layout(table, options)
    source = choose_columns(table, options, with_target=False)[0]
    columns = find_review_columns(table)
    if columns.prediction in source:
        columns = ReviewColumns()
    return Layout(source, [], columns, read_reviews(table, columns, source, []))


def _new_rows(table: Table, layout: Layout) -> list[NewRow]:
    """Return the rows that have a source, with what an earlier `fill` and a person left in them."""
    columns, states = layout.review_columns, layout.reviews.states
    sources = map(tidy, table.texts(layout.source))
    rows = []
    for number, cells, source, targets in zip(
        table.numbers, table.rows, sources, targets_of(table, layout.target), strict=True
    ):
        row = NewRow(number, source, label=next(filter(None, map(tidy, targets)), None))
        if source and number in states:
            row = _with_review(row, states[number], _cells_by_name(cells, columns))
        rows.append(row)
    return [row for row in rows if row.source]


def _cells_by_name(cells: Sequence[Cell], columns: ReviewColumns) -> dict[str, str]:
    indices = {"prediction": columns.prediction, **columns.details}
    return {name: plain_text(cells[i]) for name, i in indices.items() if i is not None}


def _with_review(row: NewRow, state: State, cells: Mapping[str, str]) -> NewRow:
    text = cells["prediction"]
    if state is State.CHECKED:
        return row._replace(summary=text, suggestion=text, origin="model")
    if state is State.EDITED or not (text or row.label):  # or it is marked as to stay blank
        return row._replace(summary=text)
    reasons = list(filter(None, cells.get("review", "").split("; ")))
    origin: Origin = "model" if state is State.GUESS else "file"
    return row._replace(suggestion=text, origin=origin, reasons=reasons)


def _prediction(row: Row) -> Prediction:
    """Return a row's suggestion. Once it is checked, there is no reason left to review it."""
    prediction = Prediction(row.suggestion, row.confidence)
    if row.state == "open":
        prediction.reasons = [Reason.TEACHER.value] * (row.origin == "teacher") + row.reasons
    return prediction


def _suffix(name: str, table: Table) -> str:
    """Return the download's extension: the file's own if that can be written, or else xlsx."""
    suffix = suffix_of(Path(name))
    is_macro_book = suffix == ".xlsm" and table.worksheet and table.worksheet.xlsx
    return suffix if suffix in TABLE_SUFFIXES or is_macro_book else ".xlsx"
