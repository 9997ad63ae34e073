"""`predict`: add a model's outputs to a table."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from zhaiyao.distributed.launch import get_process_group
from zhaiyao.errors import InputError, warn_of
from zhaiyao.i18n import _
from zhaiyao.inference.jobs import DECODE_CHUNK_ROWS, DecodeJob, Outputs
from zhaiyao.inference.llm.options import LLMOptions
from zhaiyao.inference.loading import ModelLike, load_all
from zhaiyao.inference.sharding import run_decode_worker
from zhaiyao.io.permissions import as_private_as
from zhaiyao.progress import reporting
from zhaiyao.results import OnProgress, ignore_progress
from zhaiyao.tables.columns import check_has_text, choose_columns, find_column
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, input_files, read_documents, read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import DETAILS, check_output
from zhaiyao.workflows.table_prediction import TablePrediction, jobs_of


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
    llm_url: str | None = None,
    instruction: str | None = None,
    examples: Data | None = None,
    concurrency: int | None = None,
    llm_timeout: float | None = None,
    device: str = "cpu",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    on_rows: Callable[[Outputs], object] | None = None,
    **decoding: Any,
) -> Outputs:
    """Return the `n_best` outputs of each row, and write the table with them to `out`, if given.

    The arguments are the flags of `zhaiyao predict`; further keywords change decoding settings.
    With `document`, `data` is a file, a folder, or a list of either. With `on_rows`, the outputs
    are passed to it chunk by chunk, in order, and none are returned or kept in memory.
    """
    read_options, llm = ReadOptions.from_arguments(locals()), LLMOptions.from_arguments(locals())
    process_group, (predictor,) = get_process_group(), load_all([model], device, llm)
    settings = predictor.resolve_decoding(n_best, decoding)
    if not process_group.is_main:
        run_decode_worker(process_group, predictor)
        return []
    read_options = read_options.for_model(predictor.task, predictor.columns)
    if document:
        if any([source, sheet, keep_column, separator, header_row, header is not None]):
            raise InputError(_("--document reads each file whole, so it has no columns or sheets."))
        inputs, texts = read_documents(data, encoding)
        table = Table(_("the documents"), ["file"], [[str(path)] for path in inputs])
        prediction = TablePrediction(
            table, lambda: [jobs_of(table, texts, predictor.task)], n_best, settings
        )
    else:
        with reporting(on_progress):
            inputs, table = input_files(data, read_options), read_table(data, read_options)
        warn_of(table.findings)
        columns = choose_columns(table, read_options, with_target=False)[0]
        terms_column = None if keep_column is None else find_column(table, keep_column)
        if inputs or len(table.names) > 1:  # a list of blank texts gives blank outputs
            check_has_text(table, columns)

        def chunks() -> Iterator[list[DecodeJob]]:
            for chunk in table.chunks(DECODE_CHUNK_ROWS * process_group.world_size):
                yield jobs_of(chunk, chunk.texts(columns), predictor.task, terms_column)

        prediction = TablePrediction(table, chunks, n_best, settings)
    if out is not None:
        check_output(table, Path(out), overwrite, inputs)
    outputs: Outputs = []
    with reporting(on_progress), as_private_as(inputs):
        details = DETAILS if confidence else ()
        prediction.run(predictor, process_group, out, details, on_rows or outputs.extend)
    return outputs
