"""Tokens to ids and back, with each source's unknown tokens as an extension."""

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, islice, repeat
from typing import NamedTuple, Self

import numpy as np

from zhaiyao.config.settings import TextSettings
from zhaiyao.contract import RESERVED, UNK, Ids
from zhaiyao.text.personal import is_personal

# Always known, so that the search can tell a blank token by its id in every row.
_WHITESPACE = [c for c in map(chr, range(0x3001)) if c.isspace()]
_SPELT_BLANKS = "▁", "Ġ", "Ċ"  # in pretrained vocabularies


class TokenCounts(NamedTuple):
    """How often each token is used, in how many rows, and which are in a target."""

    uses: Counter[str]
    rows: Counter[str]
    in_targets: set[str]


class Vocabulary:
    """The known tokens. Reserved ids have no spelling, so no text can be mistaken for one.

    Attributes:
        tokens: the tokens, from id `RESERVED` upward.
        writable: ids below this occur in targets. The others can only be copied, which keeps
            the output layer small.
    """

    def __init__(self, tokens: Sequence[str], writable: int) -> None:
        self.tokens = list(tokens)
        self.writable = writable
        self._ids = {token: i for i, token in enumerate(tokens, RESERVED)}
        self.blank_ids = [
            i for token, i in self._ids.items() if token.isspace() or token in _SPELT_BLANKS
        ]

    @classmethod
    def learn(
        cls, counts: TokenCounts, settings: TextSettings, earlier: Self | None = None
    ) -> Self:
        """Keep the tokens that are common enough, and all those of an earlier vocabulary.

        Counting rows leaves a name that fills one row unknown, which teaches the model to copy.
        A phone or ID number is never kept.
        """
        common = (
            token
            for token, uses in counts.uses.most_common()
            if uses >= settings.min_count and counts.rows[token] >= settings.min_rows
            if not is_personal(token)
        )
        inherited = filterfalse(is_personal, earlier.learnt if earlier else ())
        known = {*islice(common, settings.max_vocabulary), *inherited}
        writable = known & counts.in_targets.union(earlier.writable_tokens if earlier else ())
        writable = known if settings.write_any else writable
        others = known.union(_WHITESPACE) - writable
        return cls(sorted(writable) + sorted(others), RESERVED + len(writable))

    @property
    def writable_tokens(self) -> list[str]:
        return self.tokens[: self.writable - RESERVED]

    @property
    def learnt(self) -> list[str]:
        """The tokens, less the whitespace that every vocabulary has."""
        others = self.tokens[self.writable - RESERVED :]
        return self.writable_tokens + [token for token in others if not token.isspace()]

    def __len__(self) -> int:
        return RESERVED + len(self.tokens)

    def extension(self, source: Sequence[str]) -> list[str]:
        """Return a source's unknown tokens, which take the ids from `len(self)` upward."""
        return sorted(set(source).difference(self._ids))

    def encode(self, tokens: Sequence[str], extension: Sequence[str]) -> Ids:
        """Return ids, with UNK for what is in neither the vocabulary nor the extension."""
        ids = np.fromiter(map(self._ids.get, tokens, repeat(UNK)), np.int64, len(tokens))
        extra = {token: i for i, token in enumerate(extension, len(self))}
        for position in np.flatnonzero(ids == UNK).tolist() if extra else ():
            ids[position] = extra.get(tokens[position], UNK)
        return ids

    def decode(self, ids: Sequence[int], extension: Sequence[str]) -> list[str]:
        """Return the tokens of ids that are not reserved."""
        size = len(self)
        return [self.tokens[i - RESERVED] if i < size else extension[i - size] for i in ids]
