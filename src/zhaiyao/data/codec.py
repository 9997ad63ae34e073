"""A model's way from text to token ids and back."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zhaiyao.contract import EOS, Ids
from zhaiyao.errors import count_of, name_rows
from zhaiyao.text.tokenizers import Tokenizer
from zhaiyao.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Tokens = Sequence[str]


class Source(NamedTuple):
    """An encoded source, and the tokens behind its ids that lie beyond the vocabulary."""

    ids: Ids
    extension: list[str]


@dataclass(frozen=True)
class Codec:
    """A tokenizer, its vocabulary, and the most tokens that are read of each side."""

    tokenizer: Tokenizer
    vocabulary: Vocabulary
    max_source: int
    max_target: int

    def source(self, tokens: Tokens) -> Source:
        """Encode a source. It always ends in EOS, so there is always something to attend to."""
        kept = tokens[: self.max_source]
        extension = self.vocabulary.extension(kept)
        return Source(np.append(self.vocabulary.encode(kept, extension), EOS), extension)

    def target(self, tokens: Tokens, source: Source) -> Ids:
        """Encode a target. One that is cut gets no EOS: that would teach stopping mid-sentence."""
        ids = self.vocabulary.encode(tokens[: self.max_target], source.extension)
        return ids if len(tokens) > self.max_target else np.append(ids, EOS)

    def text(self, ids: Sequence[int], source: Source) -> str:
        """Decode what a model wrote for a source."""
        return self.tokenizer.join(self.vocabulary.decode(ids, source.extension)).strip()


def report_cuts(texts: Sequence[Tokens], numbers: Sequence[int], limit: int, side: str) -> None:
    """Tell the user which of the sources or targets are longer than the limit."""
    cut = [number for tokens, number in zip(texts, numbers, strict=True) if len(tokens) > limit]
    if cut:
        log.warning(
            "Cut %s of %s to the first %s tokens (setting max_%s): %s.",
            count_of(len(cut), side),
            f"{len(texts):,}",
            limit,
            side,
            name_rows(sorted(cut)),
        )
