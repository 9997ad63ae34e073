"""From a model and a table to scores."""

from dataclasses import replace
from pathlib import Path

from zhaiyao.data.pairs import count_seen, read_pairs
from zhaiyao.data.reading import Data, read_table
from zhaiyao.data.running_text import lines_dataset
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.errors import InputError
from zhaiyao.evaluation import assess, assess_language_model, lead_for
from zhaiyao.metrics.rouge import Breaks
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.predictors.lead import Lead
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.predictors.neural import Model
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
    separator: str | None = None,
    metric: MetricNames = None,
    unit: Unit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    lowercase: bool = False,
    k: int | None = None,
    device: str = "auto",
    on_progress: OnProgress = ignore_progress,
    **decoding: float | None,
) -> Evaluation:
    """Score a model on a file, a data frame or a list of (source, target) pairs or of texts.

    The arguments are the flags of `zhaiyao evaluate`; further keywords change decoding settings.
    """
    predictor = load(model, device)
    layout = Layout(
        Columns.of(source, target),
        predictor.columns,
        sheet,
        encoding,
        header,
        separator,
        target_file,
    )
    layout = replace(layout, translation=predictor.task == "translate")
    scorer = Scorer.of(
        metric, predictor.task, unit=unit, stem=stem, sentences=sentences, lowercase=lowercase, k=k
    )
    if isinstance(predictor, Model) and predictor.task == "lm":
        if metric or scorer != Scorer.of(None) or set(decoding.values()) - {None}:
            raise InputError("A language model is scored by perplexity: it takes no such options.")
        rows = read_pairs(read_table(data, layout), layout, "lm")
        tokens = predictor.codec.splitter.targets([row.source for row in rows])
        lines = lines_dataset(tokens, predictor.codec)
        seen, measure = count_seen(rows, predictor.seen), predictor.backend.measure(lines.batches())
        return assess_language_model(predictor, lines, len(rows), seen, measure)

    pairs = read_pairs(read_table(data, layout), layout)
    if isinstance(predictor, Lead) and not decoding.get("max_length"):
        predictor = lead_for(pairs)
    found = predictor.ranked(
        [pair.source for pair in pairs],
        1,
        predictor.settings_for(1, decoding),
        [pair.number for pair in pairs],
        on_progress,
    )
    predictions = [best for (best,) in found]
    return assess(predictor, predictions, pairs, scorer, count_seen(pairs, predictor.seen))
