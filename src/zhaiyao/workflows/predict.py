"""From a table to the same table with predictions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from zhaiyao.data.columns import choose_columns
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
    layout = Layout(Columns.of(source), predictor.columns, sheet, encoding, header, separator)
    layout = replace(layout, translation=predictor.task == "translate")
    if document:
        if layout.given.source or sheet or keep_column or separator or header is not None:
            raise InputError("--document takes each file whole, so it has no columns or sheets.")
        inputs, texts = read_documents(data, encoding)
        table = Table("the documents", ["file"], [[str(path)] for path in inputs])
        work = Work(table, lambda: [jobs_of(table, texts, None)], n_best, settings)
    else:
        with reporting(on_progress):
            inputs, table = files_of(data, layout), read_table(data, layout)
        columns = choose_columns(table, layout, with_target=False)[0]

        def parts() -> Iterator[list[Job]]:
            for part in table.parts(ROWS_AT_ONCE * team.size):
                yield jobs_of(part, part.texts(columns), keep_column)

        work = Work(table, parts, n_best, settings)
    if out is not None:
        check_output(table, Path(out), overwrite, inputs)
    found: Found = []
    work.do(predictor, team, out, confidence, on_progress, on_rows or found.extend)
    return found
