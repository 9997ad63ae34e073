"""Results as HTML: a report in one file, and the same parts for a notebook."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from zhaiyao.config.settings import Settings
from zhaiyao.inference.alignment import trace
from zhaiyao.inference.neural import Model
from zhaiyao.inference.predictor import Predictor
from zhaiyao.report.command import setting_text
from zhaiyao.results import (
    Evaluation,
    Example,
    Finding,
    Part,
    Training,
    Validation,
)
from zhaiyao.results.display import templates
from zhaiyao.text.units import UNSPACED

REPORT = "report.html"
GENERATOR = '<meta name="generator" content="zhaiyao">'

_LONGEST_SHOWN = 1500  # characters of a text
_MOST_MAPPED = 40  # parts of an output


class _Shown(NamedTuple):
    """An example with its output's parts, and its source in runs that were copied or were not."""

    example: Example
    parts: list[Part]
    runs: list[tuple[str, bool]]


def report_html(
    model: Predictor,
    evaluation: Evaluation,
    command: str,
    history: Sequence[Validation],
    findings: Sequence[Finding],
    training: Training | None = None,
    rows_in: str | None = None,
) -> str:
    """Return a page that needs nothing outside itself. Its size does not grow with the rows.

    With `rows_in`, it holds none of the rows' text, and says that the file of that name does.
    """
    if rows_in:
        evaluation = replace(evaluation, samples={})
        findings = [finding.without_quote() for finding in findings]
        if training:
            training = replace(training, diagnosis=[f.without_quote() for f in training.diagnosis])
    samples = {name: [_shown(model, e) for e in rows] for name, rows in evaluation.samples.items()}
    settings = model.settings if isinstance(model, Model) else None
    candidates = [shown for rows in reversed(samples.values()) for shown in rows]
    mapped = next((s for s in candidates if len(s.parts) > 3), next(iter(candidates), None))
    return templates().get_template("report.html").render(
        evaluation=evaluation,
        training=training,
        history=history,
        findings=findings,
        samples=samples,
        attention=_attention(mapped) if mapped and settings and settings.model.attends else None,
        copies=bool(settings and settings.model.copying),
        settings=_settings_table(settings) if settings else {},
        command=command,
        rows_in=rows_in if model.task.is_seq2seq else None,
        GENERATOR=GENERATOR,
        clipped=_clipped,
        unspaced=UNSPACED.search,
    )  # fmt: skip


def _shown(model: Predictor, example: Example) -> _Shown:
    parts = trace(model, example.source, example.prediction[:_LONGEST_SHOWN])
    source, runs, at = _clipped(example.source), [], 0
    links = (max(p.links, key=lambda link: link.weight) for p in parts if p.copied and p.links)
    for start, end in sorted({link[:2] for link in links if link.end <= _LONGEST_SHOWN}):
        runs += [(source[at:start], False), (source[start:end], True)]
        at = end
    return _Shown(example, parts, [*runs, (source[at:], False)])


def _attention(shown: _Shown) -> dict[str, Any]:
    """Return the map's columns, which are the places attended to, and a row for each part."""
    parts = [part for part in shown.parts if part.links][:_MOST_MAPPED]
    strong = (link for part in parts for link in part.links if link.weight >= 0.1)
    spans = sorted({(link.start, link.end) for link in strong})
    gaps = [i and start > spans[i - 1][1] + 1 for i, (start, _) in enumerate(spans)]
    texts = (shown.example.source[start:end] for start, end in spans)
    weights = ({link[:2]: link.weight for link in part.links} for part in parts)
    return {
        "row": shown.example.row,
        "columns": list(zip(texts, gaps, strict=True)),
        "rows": [
            (p.text, [w.get(s, 0) for s in spans]) for p, w in zip(parts, weights, strict=True)
        ],
    }


def _clipped(text: str) -> str:
    return text[:_LONGEST_SHOWN] + "…" * (len(text) > _LONGEST_SHOWN)


def _settings_table(settings: Settings) -> dict[str, dict[str, str]]:
    """Return each setting's value, as `--set` takes it, and its origin."""
    return {
        name: {"text": setting_text(value), "origin": settings.origins[name]}
        for name, value in settings.flat().items()
    }
