"""From a table to the same table with predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zhaiyao.config import DecodingSettings
from zhaiyao.data.columns import choose_columns
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.table import ColumnNames, Columns, Layout, Table
from zhaiyao.data.writing import check_output, write_predictions
from zhaiyao.interrupts import endings_interrupt
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.journal import journal_for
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
    separator: str | None = None,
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
    layout = Layout(Columns.of(source), predictor.columns, sheet, encoding, header, separator)
    layout = replace(layout, translation=predictor.task == "translate")
    table = read_table(data, layout)
    texts = table.texts(choose_columns(table, layout, with_target=False)[0])
    if out is None:
        return predictor.ranked(texts, n_best, settings, table.numbers, on_progress)
    check_output(table, Path(out), overwrite, files_of(data, layout))
    return predict_into(Path(out), predictor, table, texts, n_best, settings, on_progress)


def predict_into(
    out: Path,
    predictor: Predictor,
    table: Table,
    texts: Sequence[str],
    n_best: int,
    settings: DecodingSettings,
    on_progress: OnProgress,
) -> list[list[str]]:
    """Write a table with the outputs for its texts, going on from any earlier try at the same."""
    work = [predictor.identity, settings.model_dump_json(exclude={"batch_size"}), str(n_best)]
    with endings_interrupt(), journal_for(out, [*work, *texts]) as journal:
        found = predictor.ranked(texts, n_best, settings, table.numbers, on_progress, journal)
        write_predictions(table, found, out)
    return found
