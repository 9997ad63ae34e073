"""What an output must and must not say. Letter case, width and spacing do not count."""

import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from zhaiyao.text.codes import only_codes


class Demands(NamedTuple):
    """Terms to keep and to ban, and if they are restricted, the numbers and codes allowed."""

    keep: Sequence[str] = ()
    ban: Sequence[str] = ()
    codes: Collection[str] | None = None

    def allow(self, text: str, finished: bool = True) -> bool:
        """Say whether a text, or the beginning of one, holds nothing that it must not."""
        if self.ban and any(map(term_key(text).__contains__, map(term_key, self.ban))):
            return False
        return self.codes is None or only_codes(text, self.codes, finished)

    def missing(self, text: str) -> list[str]:
        return [term for term in self.keep if term_key(term) not in term_key(text)]

    def met_by(self, text: str) -> bool:
        return not self.missing(text) and self.allow(text)


@lru_cache(1024)
def term_key(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
