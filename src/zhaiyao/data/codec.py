"""A model's way from text to token ids and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from zhaiyao.config import Settings
from zhaiyao.contract import BOS, EOS, PIECE_SHIFT, Ids
from zhaiyao.errors import count_of
from zhaiyao.results import Finding
from zhaiyao.text.cleaning import Cleaner
from zhaiyao.text.passages import Selector, select
from zhaiyao.text.pretrained import OwnTokens, Piece, Pretrained, Slices
from zhaiyao.text.tokenizers import Tokenizer
from zhaiyao.text.vocabulary import Vocabulary

Tokens = Sequence[str]

NO_SOURCE = np.array([EOS], np.int64)
_SERIOUS_LOSS = 0.05
_KEPT = {"end": "first", "front": "last", "passages": "most telling"}


class Source(NamedTuple):
    """What a model is given before it writes."""

    ids: Ids
    extension: list[str]  # the tokens behind its ids that lie beyond the vocabulary
    prompt: Ids = np.array([BOS], np.int64)  # what the decoder reads first
    begun: Tokens = ()  # the tokens of a language model's prompt, which its output starts with


@dataclass(frozen=True)
class Splitter:
    """From texts to tokens."""

    cleaner: Cleaner
    tokenizer: Tokenizer

    @property
    def pretrained(self) -> Pretrained | None:
        """The pretrained model whose tokens these are, if any."""
        return self.tokenizer.pretrained if isinstance(self.tokenizer, OwnTokens | Slices) else None

    def targets(self, texts: Sequence[str]) -> list[Tokens]:
        """Targets keep their stop words, so that outputs read well."""
        return self.tokenizer.split(self.cleaner.clean(texts))

    def sources(self, texts: Sequence[str]) -> list[Tokens]:
        return self.cleaner.without_stop_words(self.targets(texts))


@dataclass(frozen=True)
class Codec:
    """From tokens to ids and back. The two vocabularies may be one.

    `usual_codes` may be written though a source lacks them, and `selector` judges passages.
    """

    splitter: Splitter
    source_vocabulary: Vocabulary
    vocabulary: Vocabulary
    settings: Settings
    usual_codes: Sequence[str] = ()
    selector: Selector | None = None

    @property
    def sizes(self) -> tuple[int, int, int]:
        """How many ids the source and the target have, and how many of them can be written."""
        return len(self.source_vocabulary), len(self.vocabulary), self.vocabulary.writable

    def source(self, tokens: Tokens) -> Source:
        """Encode a source. It always ends in EOS, so there is always something to attend to."""
        kept = kept_of_source(tokens, self.settings, self.selector)
        if self.settings.task == "lm":
            prompt = self.line(kept)[: len(kept) + self.settings.text.marks]
            return Source(NO_SOURCE, [], prompt, tokens)
        extension = self.vocabulary.extension(kept) if self.settings.model.copying else []
        ids = self.source_vocabulary.encode(kept, extension)
        if isinstance(self.splitter.tokenizer, Slices):
            ids |= np.array([cast(Piece, token).id for token in kept], np.int64) << PIECE_SHIFT
        return Source(np.append(ids, EOS), extension)

    def target(self, tokens: Tokens, source: Source) -> Ids:
        """Encode a target, after BOS. One that is cut gets no EOS: that would teach stopping."""
        kept = tokens[: self.settings.text.max_target]
        ids = np.concatenate([[BOS], self.vocabulary.encode(kept, source.extension), [EOS]])
        return ids if len(kept) == len(tokens) else ids[:-1]

    def line(self, tokens: Tokens) -> Ids:
        """Encode a line for a language model. EOS marks its start too, as the line before's end."""
        ids = self.vocabulary.encode(tokens, [])
        return np.concatenate([[EOS], ids, [EOS]]) if self.settings.text.marks else ids

    def text(self, ids: Sequence[int], source: Source) -> str:
        """Decode what a model wrote for a source."""
        tokens = [*source.begun, *self.vocabulary.decode(ids, source.extension)]
        return self.splitter.tokenizer.join(tokens).strip()


def kept_of_source(tokens: Tokens, settings: Settings, selector: Selector | None) -> Tokens:
    """Return as much of a source as is read."""
    most = settings.text.max_source or len(tokens)
    if settings.text.cut == "passages":
        return select(tokens, most, selector)
    return tokens[-most:] if settings.text.cut == "front" else tokens[:most]


def cuts(
    lengths: Sequence[int], numbers: Sequence[int], settings: Settings, side: str
) -> Iterator[Finding]:
    """Yield a finding if any of the sources or targets have more tokens than the limit."""
    limit = getattr(settings.text, f"max_{side}")
    over = {n: size - limit for size, n in zip(lengths, numbers, strict=True) if size > limit}
    if over:
        end = _KEPT[settings.text.cut if side == "source" else "end"]
        share = (dropped := sum(over.values())) / sum(lengths)
        yield Finding(
            f"cut {side}",
            f"Cut {count_of(len(over), side)} of {len(lengths):,} to the {end} {limit} tokens "
            f"(setting max_{side}).",
            f"That drops {dropped:,} tokens ({share:.1%}). A higher limit keeps more.",
            sorted(over),
            serious=share > _SERIOUS_LOSS,
        )
