"""The report: an evaluation with its training run, or a comparison, as one HTML file."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from zhaiyao.config.resolving import origin_text
from zhaiyao.config.setting_text import setting_text
from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.inference.alignment import align
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.io.atomic import check_output_file
from zhaiyao.results import (
    Compared,
    Evaluation,
    Example,
    Finding,
    Part,
    RunSummary,
    Training,
)
from zhaiyao.results.display import templates
from zhaiyao.results.labels import system_name
from zhaiyao.text.units import UNSPACED

REPORT = "report.html"
GENERATOR = '<meta name="generator" content="zhaiyao">'

_MAX_CHARACTERS = 1500  # shown of a text
_MAX_HEATMAP_ROWS = 40  # one for each token of an output


class _AlignedExample(NamedTuple):
    """An example, its output's aligned parts, and its source as (text, was copied) runs."""

    example: Example
    parts: list[Part]
    runs: list[tuple[str, bool]]


def report_html(
    model: Predictor,
    evaluation: Evaluation,
    command: str,
    run: RunSummary | None,
    findings: Sequence[Finding],
    training: Training | None = None,
    examples_file: str | None = None,
) -> str:
    """Return a self-contained page, whose size does not grow with the number of rows.

    With `examples_file`, the page quotes none of the rows, and refers to that file for them.
    """
    if examples_file:
        evaluation = replace(evaluation, samples={})
        findings = [finding.without_quote() for finding in findings]
        if training:
            training = replace(training, diagnosis=[f.without_quote() for f in training.diagnosis])
    samples = {
        name: [_align_example(model, row) for row in rows]
        for name, rows in evaluation.samples.items()
    }
    settings = model.settings if isinstance(model, Model) else None
    # The heatmap shows an output of more than three parts if there is one, from the last group.
    candidates = [row for rows in reversed(samples.values()) for row in rows]
    heatmap_row = max(candidates, key=lambda row: len(row.parts) > 3, default=None)
    return _render(
        "report.html",
        evaluation=evaluation,
        training=training,
        title=system_name(evaluation.name),
        run=run,
        findings=findings,
        samples=samples,
        attention=(
            _attention_heatmap(heatmap_row)
            if heatmap_row and settings and settings.model.attends
            else None
        ),
        copies=bool(settings and settings.model.copying),
        settings={
            name: {"text": setting_text(value), "origin": origin_text(settings.origins[name])}
            for name, value in settings.flat().items()
        } if settings else {},
        command=command,
        rows_in=examples_file if model.task.is_seq2seq else None,
    )  # fmt: skip


def comparison_html(compared: Compared, command: str) -> str:
    """Return a self-contained page that shows some models side by side."""
    title = _("Models compared")
    return _render("comparison.html", title=title, result=compared, command=command)


def check_report_path(path: Path, overwrite: bool, inputs: Collection[Path]) -> None:
    """Raise `InputError`, before any work is done, if a report cannot be written there."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(_("Cannot write {path}: its name must end in .html.", path=path))
    check_output_file(path, overwrite, inputs)


def _render(template: str, **values: object) -> str:
    shared = {"GENERATOR": GENERATOR, "clipped": _shorten, "unspaced": UNSPACED.search}
    return templates().get_template(template).render(shared | values)


def _align_example(model: Predictor, example: Example) -> _AlignedExample:
    parts = align(model, example.source, example.prediction[:_MAX_CHARACTERS])
    links = (max(p.links, key=lambda link: link.weight) for p in parts if p.copied and p.links)
    source = _shorten(example.source)
    runs, position = [], 0
    for start, end in sorted(
        {(link.start, link.end) for link in links if link.end <= _MAX_CHARACTERS}
    ):
        runs += [(source[position:start], False), (source[start:end], True)]
        position = end
    return _AlignedExample(example, parts, [*runs, (source[position:], False)])


def _attention_heatmap(aligned: _AlignedExample) -> dict[str, Any]:
    """Return the template's data for a heatmap of attention weights.

    A column is (source token, whether omitted text precedes it), for each token that was given a
    weight of 0.1 or more. A row is (output token, its weight for each column).
    """
    parts = [part for part in aligned.parts if part.links][:_MAX_HEATMAP_ROWS]
    spans = sorted(
        {(link.start, link.end) for part in parts for link in part.links if link.weight >= 0.1}
    )
    weights_by_span = (
        {(link.start, link.end): link.weight for link in part.links} for part in parts
    )
    return {
        "row": aligned.example.row,
        "label_width": 1 + max((len(part.text) for part in parts), default=0) // 2,  # in cells
        "columns": [
            (aligned.example.source[start:end], i > 0 and start > spans[i - 1][1] + 1)
            for i, (start, end) in enumerate(spans)
        ],
        "rows": [
            (part.text, [weights.get(span, 0) for span in spans])
            for part, weights in zip(parts, weights_by_span, strict=True)
        ],
    }


def _shorten(text: str) -> str:
    return f"{text[:_MAX_CHARACTERS]}…" if len(text) > _MAX_CHARACTERS else text
