"""What an output must and must not say. Letter case, width and spacing do not count."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from zhaiyao.text.folding import plain_form
from zhaiyao.text.quantities import only_quantities, quantities_in


class Constraints(NamedTuple):
    """Terms to keep and to ban, and any `source` that quantities must come from.

    Those whose keys are among `also` may be written too.
    """

    keep: Sequence[str] = ()
    ban: Sequence[str] = ()
    source: str | None = None
    also: Collection[str] = ()

    def allow(self, text: str, finished: bool = True) -> bool:
        """Say whether a text, or the beginning of one, holds nothing that it must not."""
        for term in self.ban:
            growing = not finished and quantities_in(term)  # a banned 2 may yet become 25
            if any(not (growing and end == len(text)) for _, end in find_term(term, text)):
                return False
        return self.source is None or only_quantities(text, self.source, self.also, finished)

    def missing(self, text: str) -> list[str]:
        return [term for term in self.keep if not holds_term(text, term)]

    def met_by(self, text: str) -> bool:
        return not self.missing(text) and self.allow(text)


def holds_term(text: str, term: str) -> bool:
    return any(find_term(term, text)) if quantities_in(term) else _folded(term) in _folded(text)


def find_term(term: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of a term in a text. Its quantities must be whole there: 25mg has no 5mg."""
    wanted, folded = _folded(term), _folded(text)
    if not wanted or (at := folded.find(wanted)) < 0:
        return
    own = [quantity.key for quantity in quantities_in(term)]
    places = [i for i, character in enumerate(text) for _ in _FOLDS[ord(character)]]
    while at >= 0:
        start, end = places[at], places[at + len(wanted) - 1] + 1
        if not own or own == [key for a, b, key in quantities_in(text) if a < end and start < b]:
            yield start, end
        at = folded.find(wanted, at + 1)


class _Folds(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFC", plain_form(chr(code))).casefold()
        return self.setdefault(code, "".join(plain.split()))


_FOLDS = _Folds()


@lru_cache(32)
def _folded(text: str) -> str:
    return text.translate(_FOLDS)
