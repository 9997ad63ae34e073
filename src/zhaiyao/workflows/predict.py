"""From a table to the same table with predictions."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from zhaiyao.data.columns import check_has_text, choose_columns, find_column
from zhaiyao.data.privacy import as_private_as
from zhaiyao.data.reading import Data, files_of, read_documents, read_table
from zhaiyao.data.table import ColumnNames, Columns, Layout, Table
from zhaiyao.data.writing import check_output
from zhaiyao.errors import InputError
from zhaiyao.parallel.launch import join
from zhaiyao.predictors.jobs import ROWS_AT_ONCE, Found, Job
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.predictors.sharing import help_with
from zhaiyao.progress import reporting
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.workflows.table_work import Work, jobs_of

log = logging.getLogger(__name__)


def predict(
    model: ModelLike,
    data: Data,
    out: str | Path | None = None,
    *,
    n_best: int = 1,
    confidence: bool = False,
    document: bool = False,
    keep_column: str | int | None = None,
    source: ColumnNames = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    on_rows: Callable[[Found], object] | None = None,
    **decoding: Any,
) -> Found:
    """Return the `n_best` outputs of each row, and write the table with them to `out`, if given.

    The arguments are the flags of `zhaiyao predict`; further keywords change decoding settings.
    With `document`, `data` is a file, a folder, or a list of either. With `on_rows`, the outputs
    go to it in parts, in order, and none are returned or held.
    """
    team, predictor = join(), load(model, device)
    settings = predictor.settings_for(n_best, decoding)
    if not team.leads:
        help_with(team, predictor)
        return []
    layout = Layout(
        Columns.of(source), predictor.columns, sheet, encoding, header, header_row, separator
    )
    layout = replace(layout, translation=predictor.task == "translate")
    if document:
        if any([source, sheet, keep_column, separator, header_row, header is not None]):
            raise InputError("--document takes each file whole, so it has no columns or sheets.")
        inputs, texts = read_documents(data, encoding)
        table = Table("the documents", ["file"], [[str(path)] for path in inputs])
        work = Work(table, lambda: [jobs_of(table, texts, predictor.task)], n_best, settings)
    else:
        with reporting(on_progress):
            inputs, table = files_of(data, layout), read_table(data, layout)
        for finding in table.findings:
            log.warning("%s", finding)
        columns = choose_columns(table, layout, with_target=False)[0]
        kept = None if keep_column is None else find_column(table, keep_column)
        if inputs or len(table.names) > 1:  # a list of blank texts gives blank outputs
            check_has_text(table, columns)

        def parts() -> Iterator[list[Job]]:
            for part in table.parts(ROWS_AT_ONCE * team.size):
                yield jobs_of(part, part.texts(columns), predictor.task, kept)

        work = Work(table, parts, n_best, settings)
    if out is not None:
        check_output(table, Path(out), overwrite, inputs)
    found: Found = []
    with as_private_as(inputs):
        work.do(predictor, team, out, confidence, on_progress, on_rows or found.extend)
    return found
