"""From a model and a table to scores."""

from pathlib import Path

from zhaiyao.data.pairs import count_seen, read_pairs
from zhaiyao.data.reading import Data, read_table
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.evaluation import assess, lead_for
from zhaiyao.metrics.rouge import Breaks
from zhaiyao.predictors.lead import Lead
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.results import Evaluation, OnProgress, ignore_progress
from zhaiyao.text.units import Unit


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    source: ColumnNames = None,
    target: ColumnNames = None,
    sheet: str | None = None,
    target_file: str | Path | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    unit: Unit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    device: str = "auto",
    on_progress: OnProgress = ignore_progress,
    **decoding: float | None,
) -> Evaluation:
    """Score a model on a file, a data frame or a list of (source, target) pairs.

    The arguments are the flags of `zhaiyao evaluate`; further keywords change decoding settings.
    """
    predictor = load(model, device)
    layout = Layout(
        Columns.of(source, target), predictor.columns, sheet, encoding, header, target_file
    )
    pairs, _ = read_pairs(read_table(data, layout), layout)
    if isinstance(predictor, Lead) and not decoding.get("max_length"):
        predictor = lead_for(pairs)
    found = predictor.ranked(
        [pair.source for pair in pairs],
        1,
        predictor.settings_for(1, decoding),
        [pair.number for pair in pairs],
        on_progress,
    )
    return assess(
        predictor.name,
        [best for (best,) in found],
        pairs,
        seen=count_seen(pairs, predictor.seen),
        unit=unit,
        stem=stem,
        sentences=sentences,
    )
