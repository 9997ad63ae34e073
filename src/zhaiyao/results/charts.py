"""Learning curves, as self-contained SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from zhaiyao.i18n import _, pgettext
from zhaiyao.results.labels import score_name

if TYPE_CHECKING:  # which itself is displayed with these charts
    from zhaiyao.results.runs import RunSummary

Points: TypeAlias = Sequence[Sequence[float]]

_WIDTH, _HEIGHT = 480, 300  # without the legend
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 456, 44, 252  # the plot's edges
_LEGEND_LINE, _MAX_LABEL = 20, 28
_MAX_POINTS = 120
_COLOURS = "#2563eb", "#c2410c", "#0f766e", "#9333ea", "#a16207", "#be185d", "#475569", "#65a30d"


class _Curve(NamedTuple):
    """Some (step, value) points. A validation curve is dashed, with a dot at each point."""

    points: Points
    colour: str
    is_validation: bool
    label: str | None = None


def loss_chart(run: RunSummary) -> str:
    """Plot the training loss and the validation loss against the step."""
    return _chart(
        _("Loss, in nats per token"),
        [
            _Curve(_training_loss(run), _COLOURS[0], False, pgettext("curve", "training")),
            _Curve(_validation_loss(run), _COLOURS[1], True, pgettext("curve", "validation")),
        ],
    )


def losses_chart(runs: Mapping[str, RunSummary]) -> str:
    """Plot the losses of several named runs, each in its own colour."""
    curves = []
    for (name, run), colour in zip(runs.items(), cycle(_COLOURS)):
        curves += [
            _Curve(_training_loss(run), colour, False, name),
            _Curve(_validation_loss(run), colour, True),
        ]
    return _chart(_("Loss in training (line) and validation (dots)"), curves)


def score_chart(run: RunSummary) -> str:
    """Plot the validation score against the step. The run must have been validated."""
    points = [(check.step, check.score) for check in run.history]
    curve = _Curve(points, _COLOURS[1], True, pgettext("curve", "validation"))
    return _chart(score_name(run.history[0].metric), [curve])


def _training_loss(run: RunSummary) -> Points:
    """Return the means of runs of steps, or for an older folder the means between validations."""
    if not run.losses:
        return [(check.step, check.train_loss) for check in run.history]
    points = np.column_stack([np.arange(1, len(run.losses) + 1), run.losses])
    return [group.mean(axis=0) for group in np.array_split(points, min(len(points), _MAX_POINTS))]


def _validation_loss(run: RunSummary) -> Points:
    return [(check.step, check.valid_loss) for check in run.history]


def _chart(title: str, curves: Sequence[_Curve]) -> str:
    """Return the SVG of some curves. Both axes start at zero."""
    curves = [c._replace(points=[p for p in c.points if math.isfinite(p[1])]) for c in curves]
    steps, highest = np.max([(1, 0.01), *(p for curve in curves for p in curve.points)], axis=0)
    levels, labelled = _ticks(highest), [curve for curve in curves if curve.label]
    height = _HEIGHT + _LEGEND_LINE * len(labelled)

    def x(step: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * step / steps:.1f}"

    def y(value: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * value / levels[-1]:.1f}"

    shapes = [f'<rect width="{_WIDTH}" height="{height}" fill="white"/>']
    for level in levels:
        shapes.append(f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#e7e5e4"/>')
        shapes.append(_text(f"{level:g}", _LEFT - 8, float(y(level)) + 4, "end"))
    for step in _ticks(steps):
        if step <= steps and step == int(step):
            shapes.append(_text(f"{step:,.0f}", x(step), _BOTTOM + 18, "middle"))
    for points, colour, is_validation, _label in curves:
        line = " ".join(f"{x(step)},{y(value)}" for step, value in points)
        dashes = ' stroke-dasharray="5 4"' if is_validation else ""
        shapes.append(
            f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>'
        )
        if is_validation:
            shapes += [
                f'<circle cx="{x(s)}" cy="{y(v)}" r="3.5" fill="{colour}"/>' for s, v in points
            ]
    for i, curve in enumerate(labelled):
        label = f"— {_shortened(curve.label or '')}"
        shapes.append(_text(label, _LEFT, _HEIGHT + 8 + _LEGEND_LINE * i, colour=curve.colour))
    shapes.append(_text(title, _LEFT, 24))
    shapes.append(_text(_("Step"), (_LEFT + _RIGHT) / 2, _HEIGHT - 10, "middle"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        f'aria-label="{escape(title)}" font-family="sans-serif" font-size="13">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _shortened(label: str) -> str:
    """Keep the end of a long name, as the paths of models mostly differ there."""
    return label if len(label) <= _MAX_LABEL else f"…{label[-_MAX_LABEL:]}"


def _ticks(highest: float) -> list[float]:
    """Return round numbers from zero up to the first that reaches `highest`."""
    power = 10.0 ** math.floor(math.log10(highest / 6))
    gap = next(size * power for size in (1, 2, 5, 10) if highest <= 6 * size * power)
    return [i * gap for i in range(math.ceil(highest / gap) + 1)]


def _text(text: str, x: object, y: object, anchor: str = "start", colour: str = "#44403c") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'
