"""Teacher forcing, and its fall during training: scheduled sampling (Bengio et al. 2015)."""

import math
from collections.abc import Callable

from zhaiyao.config.settings import TrainingSettings

# Each takes the share of the budget that is used, and ends within a hundredth of zero.
_SHAPES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1,
    "linear": lambda done: 1 - done,
    "exponential": lambda done: math.pow(0.01, done),
    "inverse_sigmoid": lambda done: 1 / (1 + math.exp(10 * (done - 0.5))),
}


def teacher_forcing(settings: TrainingSettings, done: float) -> float:
    """Return the chance that a step is fed the true token."""
    fallen = 1 - _SHAPES[settings.forcing_schedule](done)
    return settings.teacher_forcing - fallen * (settings.teacher_forcing - settings.final_forcing)
