"""Choosing how a trained model decodes, by its validation rows."""

from collections.abc import Callable
from statistics import fmean

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.training.trainer import ValidationResult

FEWEST_ROWS = 50
COST = 5.5  # validations

# None costs more than three times a beam of 4.
_OPTIONS: tuple[dict[str, float], ...] = (
    {"length_penalty": 0.6},
    {"length_penalty": 1.4},
    {"consensus": 8},
)
_LEAST_GAIN = 0.3
_SHORTEST = 0.85  # of the plain outputs' length, so that no score is bought by clipping


def tuned(
    plain: DecodingSettings, judge: Callable[[DecodingSettings], ValidationResult]
) -> tuple[DecodingSettings, ValidationResult]:
    """Return the plain settings, or an option that is clearly better, and the verdict on it."""

    def length(verdict: ValidationResult) -> float:
        return verdict.scores.styles[verdict.scores.name].length

    def merit(verdict: ValidationResult) -> float:
        return fmean(verdict.scores.values.values())  # steadier than any one of them

    first = judge(plain)
    best, bar = (plain, first), merit(first) + _LEAST_GAIN
    for option in _OPTIONS:
        verdict = judge(settings := plain.changed(**option))
        if merit(verdict) > bar and length(verdict) >= _SHORTEST * length(first):
            best, bar = (settings, verdict), merit(verdict)
    return best
