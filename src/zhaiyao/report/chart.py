"""The picture of training and validation loss, as SVG that needs nothing outside itself."""

import math
from collections.abc import Sequence

import numpy as np

from zhaiyao.results import Validation

_WIDTH, _HEIGHT = 720, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 696, 48, 348  # the plot's edges
_MOST_POINTS = 120
_TRAINING, _VALIDATION = "#2563eb", "#ea580c"


def loss_chart(losses: Sequence[float], history: Sequence[Validation], epochs: float) -> str:
    """Draw the training loss, averaged over a few steps at a time, and each validation's."""
    steps = len(losses)
    every = np.column_stack([np.arange(1, steps + 1), losses])
    parts = np.array_split(every, min(len(every), _MOST_POINTS))
    curves = {
        _TRAINING: [tuple(part.mean(axis=0)) for part in parts],
        _VALIDATION: [(check.step, check.valid_loss) for check in history],
    }
    curves = {key: [p for p in points if math.isfinite(p[1])] for key, points in curves.items()}
    highest = max((loss for points in curves.values() for _, loss in points), default=0)
    levels = _ticks(max(highest, 0.01))

    def x(step: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * step / steps:.1f}"

    def y(loss: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * loss / levels[-1]:.1f}"

    shapes = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>']
    for level in levels:
        shapes.append(f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#e5e7eb"/>')
        shapes.append(_text(f"{level:g}", _LEFT - 8, float(y(level)) + 4, "end"))
    for step in _ticks(steps):
        if step <= steps and step == int(step):
            shapes.append(_text(f"{step:,.0f}", x(step), _BOTTOM + 18, "middle"))
    for colour, points in curves.items():
        line = " ".join(f"{x(step)},{y(loss)}" for step, loss in points)
        shapes.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
    for step, loss in curves[_VALIDATION]:
        shapes.append(f'<circle cx="{x(step)}" cy="{y(loss)}" r="3" fill="{_VALIDATION}"/>')
    shapes += [
        _text("Loss, in nats per token", _LEFT, 28),
        _text("— training", _RIGHT - 100, 28, "end", _TRAINING),
        _text("● validation", _RIGHT, 28, "end", _VALIDATION),
        _text(f"Step ({epochs:.1f} epochs in all)", _WIDTH / 2, _HEIGHT - 10, "middle"),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="13">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _ticks(highest: float) -> list[float]:
    """Return round numbers from zero up to the first that reaches `highest`."""
    power = 10.0 ** math.floor(math.log10(highest / 6))
    gap = next(size * power for size in (1, 2, 5, 10) if highest <= 6 * size * power)
    return [i * gap for i in range(math.ceil(highest / gap) + 1)]


def _text(text: str, x: object, y: object, anchor: str = "start", colour: str = "#374151") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
