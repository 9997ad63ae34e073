"""What texts are like, apart from how good they are: their length, repetition and novelty."""

from collections.abc import Sequence
from itertools import pairwise

from zhaiyao.results import Style
from zhaiyao.text.quantities import not_in_source
from zhaiyao.text.units import Unit, split_units


def style_of(
    texts: Sequence[str], sources: Sequence[str], unit: Unit, translated: bool = False
) -> Style:
    """Describe a text for each source."""
    length = trigrams = repeated = bigrams = novel = unsupported = 0
    for text, source in zip(texts, sources, strict=True):
        units, known = split_units(text, unit), set(pairwise(split_units(source, unit)))
        twos = list(pairwise(units))
        threes = list(pairwise(twos))
        length, bigrams, trigrams = length + len(units), bigrams + len(twos), trigrams + len(threes)
        repeated += len(threes) - len(set(threes))
        novel += sum(two not in known for two in twos)
        unsupported += bool(not_in_source(text, source, translated))
    return Style(
        unit,
        length / len(texts),
        100 * repeated / max(trigrams, 1),
        100 * novel / max(bigrams, 1),
        100 * unsupported / len(texts),
    )
