"""From a table to the same table with predictions."""

from dataclasses import replace
from pathlib import Path

from zhaiyao.data.columns import choose_columns
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.data.writing import check_output, write_predictions
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.results import OnProgress, ignore_progress


def predict(
    model: ModelLike,
    data: Data,
    out: str | Path | None = None,
    *,
    n_best: int = 1,
    source: ColumnNames = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    device: str = "auto",
    overwrite: bool = False,
    on_progress: OnProgress = ignore_progress,
    **decoding: float | None,
) -> list[list[str]]:
    """Return the `n_best` outputs of each row, and write the table with them to `out`, if given.

    The arguments are the flags of `zhaiyao predict`; further keywords change decoding settings.
    """
    predictor = load(model, device)
    settings = predictor.settings_for(n_best, decoding)
    layout = Layout(Columns.of(source), predictor.columns, sheet, encoding, header)
    layout = replace(layout, translation=predictor.task == "translate")
    table = read_table(data, layout)
    texts = table.texts(choose_columns(table, layout, with_target=False)[0])
    if out is not None:
        check_output(table, Path(out), overwrite, files_of(data, layout))
    predictions = predictor.ranked(texts, n_best, settings, table.numbers, on_progress)
    if out is not None:
        write_predictions(table, predictions, Path(out))
    return predictions
