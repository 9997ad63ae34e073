"""Descriptive statistics of outputs: length, repetition, novelty and unsupported numbers."""

from collections.abc import Sequence
from itertools import pairwise

from zhaiyao.results import Style
from zhaiyao.text.quantities import not_in_source
from zhaiyao.text.units import Unit, split_units


def style_of(
    texts: Sequence[str], sources: Sequence[str], unit: Unit, translated: bool = False
) -> Style:
    """Return the statistics of `texts`, each of which is compared with its own source.

    If the texts are `translated`, their numbers are compared with the source's by digits alone.
    """
    length = num_trigrams = repeated = num_bigrams = novel = unsupported = 0
    for text, source in zip(texts, sources, strict=True):
        units, source_bigrams = split_units(text, unit), set(pairwise(split_units(source, unit)))
        bigrams = list(pairwise(units))
        trigrams = list(pairwise(bigrams))
        length += len(units)
        num_bigrams += len(bigrams)
        num_trigrams += len(trigrams)
        repeated += len(trigrams) - len(set(trigrams))
        novel += sum(bigram not in source_bigrams for bigram in bigrams)
        unsupported += bool(not_in_source(text, source, translated))
    return Style(
        unit,
        length=length / len(texts),
        repetition=100 * repeated / max(num_trigrams, 1),
        novelty=100 * novel / max(num_bigrams, 1),
        not_in_source=100 * unsupported / len(texts),
    )
