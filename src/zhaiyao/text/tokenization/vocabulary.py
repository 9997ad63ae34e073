"""Tokens to ids and back.

A source's out-of-vocabulary (OOV) tokens get temporary ids beyond the vocabulary, so that a model
can copy them. This is the extended vocabulary of the pointer-generator (See et al. 2017).
"""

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
_BLANK_MARKERS = "▁", "Ġ", "Ċ"  # how pretrained vocabularies spell a space and a line break


class TokenCounts(NamedTuple):
    """Each token's frequency and document frequency, and the tokens that occur in a target."""

    uses: Counter[str]
    rows: Counter[str]
    in_targets: set[str]


class Vocabulary:
    """The known tokens. Reserved ids have no spelling, so no text can be mistaken for one.

    Attributes:
        tokens: the tokens, from id `RESERVED` upward.
        output_size: the size of the output layer. Ids below it occur in targets. The others can
            only be copied, which keeps that layer small.
        blank_ids: the ids of the tokens that are only whitespace.
    """

    def __init__(self, tokens: Sequence[str], output_size: int) -> None:
        self.tokens = list(tokens)
        self.output_size = output_size
        self._ids = {token: i for i, token in enumerate(tokens, RESERVED)}
        self.blank_ids = [
            i for token, i in self._ids.items() if token.isspace() or token in _BLANK_MARKERS
        ]

    @classmethod
    def learn(
        cls, counts: TokenCounts, settings: TextSettings, earlier: Self | None = None
    ) -> Self:
        """Keep the tokens that are frequent enough, and all those of an earlier vocabulary.

        `min_rows` leaves a name that is frequent in just one row OOV, which teaches the model to
        copy. A phone or ID number is never kept.
        """
        common = (
            token
            for token, uses in counts.uses.most_common()
            if uses >= settings.min_count and counts.rows[token] >= settings.min_rows
            if not is_personal(token)
        )
        inherited = filterfalse(is_personal, earlier.learned_tokens if earlier else ())
        known = {*islice(common, settings.max_vocabulary), *inherited}
        in_targets = counts.in_targets.union(earlier.output_tokens if earlier else ())
        outputs = known if settings.write_any else known & in_targets
        copy_only = known.union(_WHITESPACE) - outputs
        return cls(sorted(outputs) + sorted(copy_only), RESERVED + len(outputs))

    @property
    def output_tokens(self) -> list[str]:
        """The tokens that the output layer can generate."""
        return self.tokens[: self.output_size - RESERVED]

    @property
    def learned_tokens(self) -> list[str]:
        """The tokens that came from data: without the whitespace that every vocabulary has."""
        copy_only = self.tokens[self.output_size - RESERVED :]
        return self.output_tokens + [token for token in copy_only if not token.isspace()]

    def __len__(self) -> int:
        return RESERVED + len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def oov_tokens(self, source: Sequence[str]) -> list[str]:
        """Return a source's OOV tokens, which take the ids from `len(self)` upward."""
        return sorted(set(source).difference(self._ids))

    def encode(self, tokens: Sequence[str], oov_tokens: Sequence[str]) -> Ids:
        """Return ids [T], with UNK for a token in neither the vocabulary nor `oov_tokens`."""
        ids = np.fromiter(map(self._ids.get, tokens, repeat(UNK)), np.int64, len(tokens))
        oov_ids = {token: i for i, token in enumerate(oov_tokens, len(self))}
        for position in np.flatnonzero(ids == UNK).tolist() if oov_ids else ():
            ids[position] = oov_ids.get(tokens[position], UNK)
        return ids

    def decode(self, ids: Sequence[int], oov_tokens: Sequence[str]) -> list[str]:
        """Return the tokens of some ids, none of which may be reserved."""
        size = len(self)
        return [self.tokens[i - RESERVED] if i < size else oov_tokens[i - size] for i in ids]
