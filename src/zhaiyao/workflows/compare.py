"""`compare`: several models side by side."""

from collections.abc import Sequence
from pathlib import Path

from zhaiyao.data.findings import hidden_rows
from zhaiyao.data.rows import read_rows
from zhaiyao.errors import InputError
from zhaiyao.evaluation.comparing import compare_on_test_set, compare_runs
from zhaiyao.i18n import _
from zhaiyao.inference.llm.options import LLMOptions
from zhaiyao.inference.loading import ModelLike, load_all
from zhaiyao.io.atomic import check_output_file, write_atomically
from zhaiyao.io.permissions import as_private_as
from zhaiyao.metrics.inputs import Breaks, RougeUnit
from zhaiyao.metrics.scoring import MetricNames, Scorer
from zhaiyao.progress import reporting
from zhaiyao.report.command import format_command
from zhaiyao.report.comparison_table import check_comparison_path, write_comparison
from zhaiyao.report.pages import check_report_path, comparison_html
from zhaiyao.results import Compared, OnProgress, ignore_progress
from zhaiyao.results.charts import losses_chart
from zhaiyao.tables.options import ColumnNames, ReadOptions
from zhaiyao.tables.reading import Data, input_files, read_table
from zhaiyao.workflows.evaluate import listed_models


def compare(
    *models: ModelLike | Sequence[ModelLike],
    data: Data | None = None,
    report: str | Path | None = None,
    out: str | Path | None = None,
    chart: str | Path | None = None,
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
) -> Compared:
    """Compare two or more models, given one by one or as a list: their settings, runs and scores.

    With `data`, all are scored on it and tested against the first. Without, each shows its own
    validation scores. `report` names an .html file to write, `out` a table such as a .csv or .md
    file, and `chart` an .svg file. The other arguments are as for `evaluate`.
    """
    arguments = dict(locals())
    named = [model for item in models for model in listed_models(item)]
    if len(named) < 2:
        raise InputError(_("Name at least two models to compare."))
    llm = LLMOptions.from_arguments(arguments)
    predictors = load_all(named, device, llm)
    arguments |= llm.shown
    task = predictors[0].task
    # A model that was not trained here, such as `lead`, may stand beside any that writes outputs.
    if len({p.task.is_seq2seq for p in predictors}) > 1:
        raise InputError(_("A language model can be compared only with other language models."))
    scorer = Scorer.from_arguments(arguments, task)
    if scorer != Scorer.of(None, task) and (data is None or not task.is_seq2seq):
        raise InputError(_("The options for scoring need --data, and are not for language models."))
    columns = next((p.columns for p in predictors if p.columns.source), predictors[0].columns)
    read_options = ReadOptions.from_arguments(arguments).for_model(task, columns)
    inputs = [] if data is None else input_files(data, read_options)
    _check_outputs(report, out, chart, overwrite, inputs)

    if data is None:
        compared = compare_runs(predictors)
    else:
        with reporting(on_progress):
            rows = read_rows(read_table(data, read_options), read_options, task)
            rows.warn()
            hidden = hidden_rows(rows.findings)
            compared = compare_on_test_set(predictors, rows.pairs, scorer, hidden)

    with as_private_as(inputs):
        if report is not None:
            command = format_command("compare", arguments | {"models": predictors}, "models")
            page = comparison_html(compared, command)
            write_atomically(Path(report), page.encode(errors="replace"))
        if out is not None:
            write_comparison(compared, Path(out))
        if chart is not None:
            write_atomically(Path(chart), losses_chart(compared.runs).encode(errors="replace"))
    return compared


def _check_outputs(
    report: str | Path | None,
    out: str | Path | None,
    chart: str | Path | None,
    overwrite: bool,
    inputs: Sequence[Path],
) -> None:
    if report is not None:
        check_report_path(Path(report), overwrite, inputs)
    if out is not None:
        check_comparison_path(Path(out), overwrite, inputs)
    if chart is not None:
        if Path(chart).suffix.lower() != ".svg":
            raise InputError(_("Cannot write {path}: its name must end in .svg.", path=chart))
        check_output_file(Path(chart), overwrite, inputs)
