"""From a model and a table to scores."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zhaiyao.data.drafts import check_output_file, new_file
from zhaiyao.data.findings import examine, hidden_rows
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.preparation import dataset_of
from zhaiyao.data.privacy import as_private_as
from zhaiyao.data.reading import Data, files_of, read_table
from zhaiyao.data.rows import read_rows
from zhaiyao.data.table import ColumnNames, Columns, Layout
from zhaiyao.errors import InputError
from zhaiyao.evaluation.assessing import assess, assess_language_model
from zhaiyao.evaluation.exam import Exam, System
from zhaiyao.metrics.rouge import Breaks, RougeUnit
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.predictors.base import Predictor
from zhaiyao.predictors.extractive import Extractive
from zhaiyao.predictors.folder import history_in
from zhaiyao.predictors.loading import ModelLike, load
from zhaiyao.predictors.neural import Model
from zhaiyao.progress import reporting
from zhaiyao.report.command import command_of
from zhaiyao.results import Evaluation, Finding, OnProgress, ignore_progress

log = logging.getLogger(__name__)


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
    command = command_of("evaluate", locals() | decoding | {"decoding": None}, "model", "data")
    predictor = load(model, device)
    changes = {key: value for key, value in decoding.items() if value is not None}
    layout = Layout(
        Columns.of(source, target),
        predictor.columns,
        sheet,
        encoding,
        header,
        header_row,
        separator,
        target_file,
    )
    layout = replace(layout, translation=predictor.task == "translate")
    scorer = Scorer.of(
        metric,
        predictor.task,
        unit=unit,
        stem=stem,
        sentences=sentences,
        lowercase=lowercase,
        k=k,
        distinct=distinct,
    )
    lm = isinstance(predictor, Model) and predictor.task == "lm"
    if lm and (metric or scorer != Scorer.of(None) or against or changes):
        raise InputError("A language model is scored by perplexity: it takes no such options.")
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write {report}: its name must end in .html.")
        check_output_file(Path(report), overwrite, files_of(data, layout))
    with reporting(on_progress):
        (rows := read_rows(read_table(data, layout), layout, predictor.task)).warn()
        findings = [] if report is None else [*rows.findings, *examine(rows.pairs, predictor.task)]

    if isinstance(predictor, Model) and lm:
        found = _perplexity(predictor, rows.pairs, on_progress)
    else:
        named = [against] if isinstance(against, str | Predictor | os.PathLike) else against
        rivals = [load(other, device) for other in named]
        exam, hidden = Exam(rows.pairs, scorer), hidden_rows(rows.findings)
        found = _compare(predictor, rivals, exam, changes, hidden, on_progress)
    if report is not None:
        with as_private_as(files_of(data, layout)):
            _write_report(Path(report), predictor, found, command, findings)
    return found


def _write_report(
    path: Path, model: Predictor, found: Evaluation, command: str, findings: list[Finding]
) -> None:
    from zhaiyao.report.pages import report_html

    fresh = model.training if isinstance(model, Model) else None
    history = fresh.history if fresh else history_in(Path(model.name))
    with new_file(path) as draft:
        draft.write_text(report_html(model, found, command, history, findings), "utf-8", "replace")


def _perplexity(model: Model, rows: Pairs, on_progress: OnProgress) -> Evaluation:
    with reporting(on_progress):
        lines = dataset_of(rows, model.codec)
    seen, measure = rows.count_among(model.seen), model.backend.measure(lines.batches())
    return assess_language_model(model, lines, len(rows), seen, measure)


def _compare(
    predictor: Predictor,
    rivals: list[Predictor],
    exam: Exam,
    changes: dict[str, Any],
    hidden: set[int],
    on_progress: OnProgress,
) -> Evaluation:
    def run(each: Predictor, changes: dict[str, Any]) -> tuple[Predictor, System]:
        if isinstance(each, Extractive) and "max_length" not in changes:
            each = exam.as_long_as_targets(type(each))
        return each, exam.sit(each, each.settings_for(1, changes), on_progress)

    predictor, system = run(predictor, changes)
    others: dict[str, System] = {}
    for rival, theirs in (run(rival, {}) for rival in rivals):
        name = rival.name
        while name == predictor.name or name in others:
            name += " again"
        others[name] = theirs
        if seen := exam.pairs.count_among(rival.seen):
            log.warning("%s was trained on %s of these rows.", name, f"{seen:,}")
    with reporting(on_progress):
        baselines = exam.baselines(predictor.task)
    seen = exam.pairs.count_among(predictor.seen)
    return assess(predictor, system, exam.sample, seen, baselines, others, hidden)
