"""How much texts have in common, in characters for Chinese and in words for other scripts."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from zhaiyao.text.units import Unit, choose_unit, split_units

_FEWEST_ROWS = 20
_LONGEST = 20_000  # characters compared


def share_found(texts: Sequence[str], others: Sequence[str], unit: Unit) -> float:
    """Return the share of the texts' units that the other text of the same row holds."""
    found = total = 0
    for text, other in zip(texts, others, strict=True):
        units, held = _units(text, unit), set(_units(other, unit))
        found, total = found + sum(map(held.__contains__, units)), total + len(units)
    return found / max(total, 1)


def unrelated(texts: Sequence[str], others: Sequence[str], unit: Unit) -> bool:
    """Say whether texts share hardly more with those of their own row than of any other."""
    if len(texts) < _FEWEST_ROWS:
        return False
    ours, theirs = ([_grams(text, unit) for text in side] for side in (texts, others))

    def shared(shift: int) -> float:
        rows = zip(ours, theirs[shift:] + theirs[:shift], strict=True)
        return fmean(2 * len(a & b) / max(len(a) + len(b), 1) for a, b in rows)

    return shared(0) <= 1.2 * fmean(shared(len(texts) * i // 6) for i in range(1, 6))


def own_overlap(pairs: Sequence[tuple[str, str]]) -> float:
    """Return the share of a target's grams that its source holds, less what another row's does."""
    unit = choose_unit([target for target, _ in pairs])
    grams = [(_grams(target, unit), _grams(source, unit)) for target, source in pairs]

    def held(shift: int) -> float:
        rows = zip(grams, grams[shift:] + grams[:shift], strict=True)
        return fmean([len(own & other) / max(len(own), 1) for (own, _), (_, other) in rows] or [0])

    return held(0) - (held(len(grams) // 2) if len(grams) > 1 else 0)


def _grams(text: str, unit: Unit) -> set[object]:
    units = _units(text, unit)
    return {*units, *pairwise(units)}


def _units(text: str, unit: Unit) -> list[str]:
    return split_units(text[:_LONGEST].lower(), unit)
