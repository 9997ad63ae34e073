"""From a table to the same table with predictions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from zhaiyao.config import DecodingSettings
from zhaiyao.data.cells import cell_text, filled
from zhaiyao.data.columns import choose_columns, find_column
from zhaiyao.data.reading import Data, files_of, read_documents, read_table
from zhaiyao.data.table import ColumnNames, Columns, Layout, Table
from zhaiyao.data.writing import check_output, write_predictions
from zhaiyao.errors import InputError
from zhaiyao.interrupts import endings_interrupt
from zhaiyao.predictors.base import Job, Predictor
from zhaiyao.predictors.journal import journal_for
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.results import OnProgress, Prediction, ignore_progress
from zhaiyao.text.demands import Demands

_BETWEEN_TERMS = re.compile(r"[;；、，|\n]|,(?!\d{3})")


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
    device: str = "auto",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    **decoding: Any,
) -> list[list[Prediction]]:
    """Return the `n_best` outputs of each row, and write the table with them to `out`, if given.

    The arguments are the flags of `zhaiyao predict`; further keywords change decoding settings.
    With `document`, `data` is a file, a folder, or a list of either.
    """
    predictor = load(model, device)
    settings = predictor.settings_for(n_best, decoding)
    layout = Layout(Columns.of(source), predictor.columns, sheet, encoding, header, separator)
    layout = replace(layout, translation=predictor.task == "translate")
    if document:
        if layout.given.source or sheet or keep_column or separator or header is not None:
            raise InputError("--document takes each file whole, so it has no columns or sheets.")
        inputs, texts = read_documents(data, encoding)
        table = Table("the documents", ["file"], [[str(path)] for path in inputs])
    else:
        inputs, table = files_of(data, layout), read_table(data, layout)
        texts = table.texts(choose_columns(table, layout, with_target=False)[0])
    jobs = jobs_of(table, texts, keep_column)
    if out is None:
        return predictor.ranked(jobs, n_best, settings, on_progress)
    check_output(table, Path(out), overwrite, inputs)
    return predict_into(
        Path(out), predictor, table, jobs, n_best, settings, confidence, on_progress
    )


def jobs_of(table: Table, texts: Sequence[str], keep_column: str | int | None) -> list[Job]:
    """Return the work for each row, with the terms that a column says to keep in it."""
    if keep_column is None:
        return list(map(Job, table.numbers, texts))
    cells = table.cells(find_column(table, str(keep_column)))
    terms = (c if isinstance(c, list) else _BETWEEN_TERMS.split(cell_text(c)) for c in cells)
    return list(map(Job, table.numbers, texts, (Demands(filled(row)) for row in terms)))


def predict_into(
    out: Path,
    predictor: Predictor,
    table: Table,
    jobs: Sequence[Job],
    n_best: int,
    settings: DecodingSettings,
    confidence: bool,
    on_progress: OnProgress,
) -> list[list[Prediction]]:
    """Write a table with the outputs for its rows, going on from any earlier try at the same."""
    work = [predictor.identity, settings.model_dump_json(exclude={"batch_size"}), str(n_best)]
    with endings_interrupt(), journal_for(out, chain(work, map(repr, jobs))) as journal:
        found = predictor.ranked(jobs, n_best, settings, on_progress, journal)
        write_predictions(table, found, out, confidence)
    return found
