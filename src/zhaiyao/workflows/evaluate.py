"""`evaluate`: score a model's outputs on a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zhaiyao.data.findings import examine, hidden_rows
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import build_dataset
from zhaiyao.data.rows import read_rows
from zhaiyao.errors import InputError
from zhaiyao.evaluation.analysis import build_evaluation
from zhaiyao.evaluation.comparability import contenders_on, find_incomparable, run_of
from zhaiyao.evaluation.evaluator import Evaluator
from zhaiyao.evaluation.perplexity import build_lm_evaluation
from zhaiyao.evaluation.verdict import judge
from zhaiyao.i18n import _
from zhaiyao.inference.llm.options import LLMOptions
from zhaiyao.inference.loading import ModelLike, load_all, load_trained
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.io.atomic import write_atomically
from zhaiyao.io.permissions import as_private_as
from zhaiyao.metrics.inputs import Breaks, RougeUnit
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.progress import reporting, reporting_only
from zhaiyao.report.command import format_command
from zhaiyao.report.pages import check_report_path, report_html
from zhaiyao.results import (
    DataProgress,
    Evaluation,
    OnProgress,
    RowProgress,
    ignore_progress,
)
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, input_files, read_table


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    against: ModelLike | Sequence[ModelLike] = (),
    report: str | Path | None = None,
    overwrite: bool = False,
    source: ColumnNames = None,
    target: ColumnNames = None,
    sheet: str | None = None,
    target_file: str | Path | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    metric: MetricNames = None,
    unit: RougeUnit | None = None,
    stem: bool = False,
    sentences: Breaks = "punctuation",
    lowercase: bool = False,
    k: int | None = None,
    distinct: bool = False,
    llm_url: str | None = None,
    instruction: str | None = None,
    examples: Data | None = None,
    concurrency: int | None = None,
    llm_timeout: float | None = None,
    device: str = "cpu",
    on_progress: OnProgress = ignore_progress,
    **decoding: Any,
) -> Evaluation:
    """Score a model on a file, a data frame or a list of (source, target) pairs or of texts.

    The arguments are the flags of `zhaiyao evaluate`; further keywords change decoding settings.
    Models that it is tested `against` decode as they do by default.
    """
    arguments = dict(locals())
    llm = LLMOptions.from_arguments(arguments)
    predictor, *rivals = load_all([model, *listed_models(against)], device, llm)
    arguments |= llm.shown
    command = format_command("evaluate", arguments | decoding | {"decoding": None}, "model", "data")
    overrides = {key: value for key, value in decoding.items() if value is not None}
    read_options = ReadOptions.from_arguments(arguments).for_model(
        predictor.task, predictor.columns
    )
    scorer = Scorer.from_arguments(arguments, predictor.task)
    if not predictor.task.is_seq2seq and (
        metric or scorer != Scorer.of(None) or against or overrides
    ):
        raise InputError(_("A language model is scored by perplexity: it takes no such options."))
    if report is not None:
        check_report_path(Path(report), overwrite, input_files(data, read_options))
    with reporting(on_progress):
        rows = read_rows(read_table(data, read_options), read_options, predictor.task)
        rows.warn()
        findings = [*rows.findings, *examine(rows.pairs, predictor.task)]
        if predictor.task.is_seq2seq:
            evaluator, hidden = Evaluator(rows.pairs, scorer), hidden_rows(rows.findings)
            predictor, *rivals = (
                one.with_examples(evaluator.sample, predictor.task) for one in [predictor, *rivals]
            )
            evaluation = _compare(predictor, rivals, evaluator, overrides, hidden)
        else:
            evaluation = _perplexity(load_trained(predictor), rows.pairs)
    run = run_of(predictor)
    evaluation = replace(evaluation, verdict=judge(evaluation, run, findings, is_test_set=True))
    if report is not None:
        page = report_html(predictor, evaluation, command, run, findings)
        with as_private_as(input_files(data, read_options)):
            write_atomically(Path(report), page.encode(errors="replace"))
    return evaluation


def listed_models(models: ModelLike | Sequence[ModelLike]) -> Sequence[ModelLike]:
    """Return an argument that names one model or several as a list."""
    return [models] if isinstance(models, str | Predictor | os.PathLike) else models


def _perplexity(model: Model, rows: Pairs) -> Evaluation:
    lines = build_dataset(rows, model.codec)
    seen, loss = rows.count_among(model.seen.sources), model.backend.total_loss(lines.batches())
    return build_lm_evaluation(model, lines, len(rows), seen, loss)


def _compare(
    predictor: Predictor,
    rivals: list[Predictor],
    evaluator: Evaluator,
    overrides: dict[str, Any],
    hidden: set[int],
) -> Evaluation:
    """Score a model and its rivals on the same rows. `overrides` apply to the model alone."""

    models = [
        predictor if "max_length" in overrides else evaluator.fitted(predictor),
        *map(evaluator.fitted, rivals),
    ]
    with reporting_only(RowProgress):
        systems = [
            evaluator.evaluate(model, model.resolve_decoding(1, {} if i else overrides))
            for i, model in enumerate(models)
        ]
    with reporting_only(DataProgress):
        baselines = evaluator.baseline_systems(predictor.task)
    first, *rest = contenders = contenders_on(evaluator, models, systems)
    others = {other.name: system for other, system in zip(rest, systems[1:], strict=True)}
    evaluation = build_evaluation(
        first.model, systems[0], evaluator.sample, first.seen, baselines, others, hidden
    )
    warnings = find_incomparable(contenders) if rivals else ()
    return replace(evaluation, incomparable=list(map(str, warnings)))
