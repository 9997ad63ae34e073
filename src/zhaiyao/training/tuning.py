"""Tuning a trained model's decoding settings on its validation rows."""

from collections.abc import Callable
from statistics import fmean

from zhaiyao.config.settings import DecodingSettings
from zhaiyao.training.trainer import ValidationResult

MIN_TUNING_ROWS = 50
TUNING_COST = 5.5  # tuning takes as long as this many validations

# None is more than three times as slow as a beam of 4. `consensus` is MBR decoding.
_CANDIDATES: tuple[dict[str, float], ...] = (
    {"length_penalty": 0.6},
    {"length_penalty": 1.4},
    {"consensus": 8},
)
_MIN_GAIN = 0.3
_MIN_LENGTH_RATIO = 0.85  # to the default outputs, so that no score is gained by cutting them short


def tune_decoding(
    default: DecodingSettings, validate: Callable[[DecodingSettings], ValidationResult]
) -> tuple[DecodingSettings, ValidationResult]:
    """Return the default settings, or a variant that is clearly better, and their result."""

    def length(result: ValidationResult) -> float:
        return result.scores.styles[result.scores.name].length

    def score(result: ValidationResult) -> float:
        return fmean(result.scores.values.values())  # less noisy than any one metric

    baseline = validate(default)
    variants = [default.changed(**changes) for changes in _CANDIDATES]
    better = [
        (settings, result)
        for settings, result in zip(variants, map(validate, variants), strict=True)
        if score(result) > score(baseline) + _MIN_GAIN
        and length(result) >= _MIN_LENGTH_RATIO * length(baseline)
    ]
    return max(better, key=lambda pair: score(pair[1]), default=(default, baseline))
