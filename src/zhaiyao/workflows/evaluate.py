"""`evaluate`: score a model's outputs on a table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zhaiyao.data.findings import examine, hidden_rows
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import build_dataset
from zhaiyao.data.rows import read_rows
from zhaiyao.errors import InputError, log
from zhaiyao.evaluation.analysis import build_evaluation, build_lm_evaluation
from zhaiyao.evaluation.evaluator import Evaluator, SystemScores
from zhaiyao.inference.extractive import Extractive
from zhaiyao.inference.loading import ModelLike, load, load_trained
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.io.atomic import check_output_file, write_atomically
from zhaiyao.io.permissions import as_private_as
from zhaiyao.metrics.inputs import Breaks, RougeUnit
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.progress import reporting, reporting_only
from zhaiyao.report.command import format_command
from zhaiyao.results import (
    DataProgress,
    Evaluation,
    Finding,
    OnProgress,
    RowProgress,
    ignore_progress,
)
from zhaiyao.store.model_folder import read_history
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
    device: str = "cpu",
    on_progress: OnProgress = ignore_progress,
    **decoding: Any,
) -> Evaluation:
    """Score a model on a file, a data frame or a list of (source, target) pairs or of texts.

    The arguments are the flags of `zhaiyao evaluate`; further keywords change decoding settings.
    Models that it is tested `against` decode as they do by default.
    """
    arguments = dict(locals())
    command = format_command("evaluate", arguments | decoding | {"decoding": None}, "model", "data")
    predictor = load(model, device)
    overrides = {key: value for key, value in decoding.items() if value is not None}
    read_options = ReadOptions.from_arguments(arguments).for_model(
        predictor.task, predictor.columns
    )
    scorer = Scorer.from_arguments(arguments, predictor.task)
    if not predictor.task.is_seq2seq and (
        metric or scorer != Scorer.of(None) or against or overrides
    ):
        raise InputError("A language model is scored by perplexity: it takes no such options.")
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write {report}: its name must end in .html.")
        check_output_file(Path(report), overwrite, input_files(data, read_options))
    with reporting(on_progress):
        rows = read_rows(read_table(data, read_options), read_options, predictor.task)
        rows.warn()
        findings = [] if report is None else [*rows.findings, *examine(rows.pairs, predictor.task)]
        if predictor.task.is_seq2seq:
            named = [against] if isinstance(against, str | Predictor | os.PathLike) else against
            rivals = [load(other, device) for other in named]
            evaluator, hidden = Evaluator(rows.pairs, scorer), hidden_rows(rows.findings)
            evaluation = _compare(predictor, rivals, evaluator, overrides, hidden)
        else:
            evaluation = _perplexity(load_trained(predictor), rows.pairs)
    if report is not None:
        with as_private_as(input_files(data, read_options)):
            _write_report(Path(report), predictor, evaluation, command, findings)
    return evaluation


def _write_report(
    path: Path, model: Predictor, evaluation: Evaluation, command: str, findings: list[Finding]
) -> None:
    from zhaiyao.report.pages import report_html

    training = model.training if isinstance(model, Model) else None
    history = training.history if training else read_history(Path(model.name))
    page = report_html(model, evaluation, command, history, findings)
    write_atomically(path, page.encode(errors="replace"))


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

    def run(candidate: Predictor, overrides: dict[str, Any]) -> tuple[Predictor, SystemScores]:
        if isinstance(candidate, Extractive) and "max_length" not in overrides:
            candidate = evaluator.length_matched(type(candidate))
        with reporting_only(RowProgress):
            return candidate, evaluator.evaluate(
                candidate, candidate.resolve_decoding(1, overrides)
            )

    predictor, system = run(predictor, overrides)
    others: dict[str, SystemScores] = {}
    for rival, rival_scores in (run(rival, {}) for rival in rivals):
        name = rival.name
        while name == predictor.name or name in others:
            name += " again"
        others[name] = rival_scores
        if seen := evaluator.pairs.count_among(rival.seen.sources):
            log.warning("%s was trained on %s of these rows.", name, f"{seen:,}")
    with reporting_only(DataProgress):
        baselines = evaluator.baselines(predictor.task)
    seen = evaluator.pairs.count_among(predictor.seen.sources)
    return build_evaluation(predictor, system, evaluator.sample, seen, baselines, others, hidden)
