"""N-gram overlap between texts, in characters for Chinese and in words for other scripts."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from zhaiyao.text.units import Unit, choose_unit, split_units

_MIN_ROWS = 20
_MAX_CHARACTERS = 20_000  # of a text that are compared


def copied_fraction(texts: Sequence[str], others: Sequence[str], unit: Unit) -> float:
    """Return the fraction of the texts' units that occur in the other text of the same row."""
    matched = total = 0
    for text, other in zip(texts, others, strict=True):
        units, other_units = _units(text, unit), set(_units(other, unit))
        matched += sum(map(other_units.__contains__, units))
        total += len(units)
    return matched / max(total, 1)


def unrelated(texts: Sequence[str], others: Sequence[str], unit: Unit) -> bool:
    """Return whether texts overlap hardly more with their own row's other text than with any row's.

    That is a sign of misaligned rows. Overlap is the Dice coefficient of unigrams and bigrams.
    """
    if len(texts) < _MIN_ROWS:
        return False
    left, right = ([_ngrams(text, unit) for text in side] for side in (texts, others))

    def dice(shift: int) -> float:
        rows = zip(left, right[shift:] + right[:shift], strict=True)
        return fmean(2 * len(a & b) / max(len(a) + len(b), 1) for a, b in rows)

    return dice(0) <= 1.2 * fmean(dice(len(texts) * i // 6) for i in range(1, 6))


def overlap_above_chance(pairs: Sequence[tuple[str, str]]) -> float:
    """Return how much more of a target's n-grams is in its own source than in another row's.

    `pairs` are (target, source). The result is a difference of two mean fractions.
    """
    unit = choose_unit([target for target, _ in pairs])
    ngrams = [(_ngrams(target, unit), _ngrams(source, unit)) for target, source in pairs]

    def coverage(shift: int) -> float:
        rows = zip(ngrams, ngrams[shift:] + ngrams[:shift], strict=True)
        return fmean(
            [len(target & source) / max(len(target), 1) for (target, _), (_, source) in rows] or [0]
        )

    return coverage(0) - (coverage(len(pairs) // 2) if len(pairs) > 1 else 0)


def _ngrams(text: str, unit: Unit) -> set[object]:
    """Return a text's unigrams and bigrams."""
    units = _units(text, unit)
    return {*units, *pairwise(units)}


def _units(text: str, unit: Unit) -> list[str]:
    return split_units(text[:_MAX_CHARACTERS].lower(), unit)
