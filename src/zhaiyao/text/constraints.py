"""The constraints of constrained decoding: what an output must and must not contain.

Terms match regardless of letter case, character width and spacing.
"""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from zhaiyao.text.folding import plain_form
from zhaiyao.text.quantities import quantities_allowed, quantities_in


class Constraints(NamedTuple):
    """The constraints on one output.

    Attributes:
        keep: terms that it must contain.
        ban: terms that it must not contain.
        source: if set, the text that all its quantities and codes must come from.
        extra_quantities: the keys of quantities and codes to allow although `source` lacks them.
    """

    keep: Sequence[str] = ()
    ban: Sequence[str] = ()
    source: str | None = None
    extra_quantities: Collection[str] = ()

    def allows(self, text: str, finished: bool = True) -> bool:
        """Return whether a text, or if not `finished` a prefix, has no banned term or quantity."""
        for term in self.ban:
            may_grow = not finished and quantities_in(term)  # a banned 2 may yet become 25
            if any(not (may_grow and end == len(text)) for _, end in find_term(term, text)):
                return False
        return self.source is None or quantities_allowed(
            text, self.source, self.extra_quantities, finished
        )

    def missing(self, text: str) -> list[str]:
        """Return the terms of `keep` that the text does not contain."""
        return [term for term in self.keep if not contains_term(text, term)]

    def met_by(self, text: str) -> bool:
        return not self.missing(text) and self.allows(text)


def contains_term(text: str, term: str) -> bool:
    return any(find_term(term, text)) if quantities_in(term) else _folded(term) in _folded(text)


def find_term(term: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each occurrence of a term in a text.

    The term's quantities must be whole there: 25mg does not contain 5mg.
    """
    needle, haystack = _folded(term), _folded(text)
    if not needle or needle not in haystack:
        return
    term_keys = [quantity.key for quantity in quantities_in(term)]
    # For each character of the folded text, its index in the original.
    offsets = [i for i, character in enumerate(text) for _ in _FOLDS[ord(character)]]
    index = haystack.find(needle)
    while index >= 0:
        start, end = offsets[index], offsets[index + len(needle) - 1] + 1
        if not term_keys or term_keys == [
            q.key for q in quantities_in(text) if q.start < end and start < q.end
        ]:
            yield start, end
        index = haystack.find(needle, index + 1)


class _FoldTable(dict[int, str]):
    """A table for `str.translate` that removes case, width and spaces. It is filled on demand."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFC", plain_form(chr(code))).casefold()
        return self.setdefault(code, "".join(plain.split()))


_FOLDS = _FoldTable()


@lru_cache(32)
def _folded(text: str) -> str:
    return text.translate(_FOLDS)
