"""Words: for Chinese their boundaries and parts of speech, by jieba, and for English stems."""

import re
from functools import cache, lru_cache
from itertools import accumulate

# jieba's parts of speech, by their first two letters or else their first. Any other is class 0.
# A saved network has a vector for each, so their order is fixed.
_CLASSES = {
    name: i
    for i, name in enumerate("n nr ns nt nz v vn a d m q r p c u t f s l i j b en x".split(), 1)
}
_SINGLE, _BEGIN, _MIDDLE, _END = range(4)
NUM_WORD_TAGS = 4 * (len(_CLASSES) + 1)

_INFLECTION = re.compile(r"(?:e?s|e?d|e|ing|ly)$")


def stem_of(word: str) -> str:
    """Return an English word in lowercase, without the commonest inflections."""
    return _INFLECTION.sub("", word.strip().lower())


def tagged_words(text: str) -> list[tuple[str, str]]:
    """Return each word with its part of speech. jieba's HMM guesses those that it does not know."""
    import rjieba  # loads its dictionary, which takes a while

    return rjieba.tag(text, True)


def is_dictionary_word(word: str) -> bool:
    import rjieba

    return rjieba.has_word(word)


def dictionary_words(text: str) -> list[str]:
    """Split a text into dictionary words, runs of Latin letters and digits, and characters."""
    import rjieba

    return rjieba.cut(text, False)


@lru_cache(256)
def word_boundaries(text: str) -> frozenset[int]:
    """Return the offsets at which the `dictionary_words` of a text begin or end."""
    return frozenset(accumulate(map(len, dictionary_words(text)), initial=0))


def word_tags(text: str) -> list[int]:
    """Return a tag for each character: its word's part of speech, and its place in the word."""
    return [tag for word, part in tagged_words(text) for tag in _tags(len(word), part)]


@cache
def _tags(length: int, part_of_speech: str) -> tuple[int, ...]:
    word_class = _CLASSES.get(part_of_speech[:2]) or _CLASSES.get(part_of_speech[:1], 0)
    places = [_BEGIN, *[_MIDDLE] * (length - 2), _END] if length > 1 else [_SINGLE]
    return tuple(4 * word_class + place for place in places)
