"""Learning curves, as self-contained SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from zhaiyao.results.events import Validation
from zhaiyao.results.labels import score_name

Points: TypeAlias = Sequence[Sequence[float]]

_WIDTH, _HEIGHT = 480, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 462, 44, 252  # the plot's edges
_MAX_POINTS = 120
_COLOURS = {"training": "#2563eb", "validation": "#c2410c"}


def loss_chart(losses: Sequence[float], history: Sequence[Validation]) -> str:
    """Plot the training loss and the validation loss against the step.

    `losses` has the training loss of every step. If it is empty, the means in `history` are used.
    """
    training: Points = [(check.step, check.train_loss) for check in history]
    if losses:
        points = np.column_stack([np.arange(1, len(losses) + 1), losses])
        bins = np.array_split(points, min(len(points), _MAX_POINTS))
        training = [group.mean(axis=0) for group in bins]
    validation = [(check.step, check.valid_loss) for check in history]
    return _chart("Loss, in nats per token", {"training": training, "validation": validation})


def score_chart(history: Sequence[Validation]) -> str:
    """Plot the validation score against the step. `history` must not be empty."""
    points = [(check.step, check.score) for check in history]
    return _chart(score_name(history[0].metric), {"validation": points})


def _chart(title: str, curves: Mapping[str, Points]) -> str:
    """Return the SVG of some named curves of (step, value) points. Both axes start at zero."""
    curves = {name: [p for p in points if math.isfinite(p[1])] for name, points in curves.items()}
    steps, highest = np.max([(1, 0.01), *(p for points in curves.values() for p in points)], axis=0)
    levels = _ticks(highest)

    def x(step: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * step / steps:.1f}"

    def y(value: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * value / levels[-1]:.1f}"

    shapes = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>']
    for level in levels:
        shapes.append(f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#e7e5e4"/>')
        shapes.append(_text(f"{level:g}", _LEFT - 8, float(y(level)) + 4, "end"))
    for step in _ticks(steps):
        if step <= steps and step == int(step):
            shapes.append(_text(f"{step:,.0f}", x(step), _BOTTOM + 18, "middle"))
    # The legend is right-aligned: its last entry has the offset 0.
    for offset, (name, points) in enumerate(curves.items(), 1 - len(curves)):
        line, colour = " ".join(f"{x(step)},{y(value)}" for step, value in points), _COLOURS[name]
        shapes.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if name == "validation":
            shapes += [
                f'<circle cx="{x(s)}" cy="{y(v)}" r="3" fill="{colour}"/>' for s, v in points
            ]
        shapes.append(_text(f"— {name}", _RIGHT + 96 * offset, 24, "end", colour))
    shapes += [_text(title, _LEFT, 24), _text("Step", (_LEFT + _RIGHT) / 2, _HEIGHT - 10, "middle")]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{title}" font-family="sans-serif" font-size="13">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _ticks(highest: float) -> list[float]:
    """Return round numbers from zero up to the first that reaches `highest`."""
    power = 10.0 ** math.floor(math.log10(highest / 6))
    gap = next(size * power for size in (1, 2, 5, 10) if highest <= 6 * size * power)
    return [i * gap for i in range(math.ceil(highest / gap) + 1)]


def _text(text: str, x: object, y: object, anchor: str = "start", colour: str = "#44403c") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
