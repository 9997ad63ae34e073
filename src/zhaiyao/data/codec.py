"""A model's way from text to token ids and back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.contract import BOS, EOS, PIECE_SHIFT, RESERVED, Ids
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.text.passages import Selector, select
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import PLACEHOLDER, OwnTokens, Piece, Slices
from zhaiyao.text.tokenization.tokenizers import Tokenizer, load_tokenizer
from zhaiyao.text.tokenization.vocabulary import Vocabulary

Tokens = Sequence[str]

NO_SOURCE = np.array([EOS], np.int64)

SHORT_SOURCE = 4  # characters, for a model whose training rows are not known


class Source(NamedTuple):
    """What a model is given before it writes."""

    ids: Ids
    extension: list[str]  # the tokens behind its ids that lie beyond the vocabulary
    prompt: Ids = np.array([BOS], np.int64)  # what the decoder reads first
    begun: Tokens = ()  # the tokens of a language model's prompt, which its output starts with


@dataclass(frozen=True)
class TextTokenizer:
    """From texts to tokens."""

    cleaner: Cleaner
    tokenizer: Tokenizer

    @property
    def pretrained(self) -> Pretrained | None:
        """The pretrained model whose tokens these are, if any."""
        return self.tokenizer.pretrained if isinstance(self.tokenizer, OwnTokens | Slices) else None

    @property
    def max_positions(self) -> int:
        """The longest sequence that a network with this tokenizer can read or write."""
        return (
            self.tokenizer.pretrained.positions
            if isinstance(self.tokenizer, OwnTokens)
            else MAX_TOKENS
        )

    def targets(self, texts: Sequence[str]) -> list[Tokens]:
        """Targets keep their stop words, so that outputs read well."""
        return self.tokenizer.split(self.cleaner.clean(texts))

    def sources(self, texts: Sequence[str]) -> list[Tokens]:
        return self.cleaner.without_stop_words(self.targets(texts))


@dataclass(frozen=True)
class Codec:
    """From tokens to ids and back. The two vocabularies may be one.

    `usual_codes` may be written though a source lacks them, and `selector` judges passages. A text
    of at most `short_source` characters is its own summary.
    """

    splitter: TextTokenizer
    source_vocabulary: Vocabulary
    vocabulary: Vocabulary
    settings: Settings
    usual_codes: Sequence[str] = ()
    selector: Selector | None = None
    short_source: int = SHORT_SOURCE

    @cached_property
    def placeholder_ids(self) -> list[int]:
        """The ids of a pretrained model's tokens that stand for no text."""
        if not self.settings.model.family.has_fixed_vocabulary:
            return []
        placeholders = list(filter(PLACEHOLDER.fullmatch, self.vocabulary.tokens))
        ids: list[int] = self.vocabulary.encode(placeholders, []).tolist()
        return ids

    @property
    def sizes(self) -> tuple[int, int, int]:
        """How many ids the source and the target have, and how many of them can be written."""
        return len(self.source_vocabulary), len(self.vocabulary), self.vocabulary.writable

    def source(self, tokens: Tokens) -> Source:
        """Encode a source. It always ends in EOS, so there is always something to attend to."""
        kept = kept_of_source(tokens, self.settings, self.selector)
        if not self.settings.task.is_seq2seq:
            prompt = self.line(kept)[: len(kept) + self.settings.text.marks]
            return Source(NO_SOURCE, [], prompt, tokens)
        extension = self.vocabulary.extension(kept) if self.settings.model.copying else []
        return Source(np.append(self.source_ids(kept, extension), EOS), extension)

    def source_ids(self, tokens: Tokens, extension: Tokens = ()) -> Ids:
        ids = self.source_vocabulary.encode(tokens, extension)
        if self.settings.model.family.has_encoder_ids:
            ids |= np.array([cast(Piece, token).id for token in tokens], np.int64) << PIECE_SHIFT
        return ids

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


def describe_codec(codec: Codec) -> dict[str, Any]:
    """Return all that `load_codec` needs."""
    saved = describe_splitter(codec.splitter)
    saved |= {"tokens": codec.vocabulary.tokens, "writable": codec.vocabulary.writable}
    if codec.source_vocabulary is not codec.vocabulary:
        saved["source_tokens"] = codec.source_vocabulary.tokens
    saved |= {"usual_codes": codec.usual_codes, "selector": codec.selector}
    return saved | {"short_source": codec.short_source}


def describe_splitter(splitter: TextTokenizer) -> dict[str, Any]:
    return splitter.tokenizer.to_json() | {"cleaning": asdict(splitter.cleaner)}


def load_codec(
    saved: dict[str, Any], settings: Settings, splitter: TextTokenizer | None = None
) -> Codec:
    """Undo `describe_codec`. A splitter that is at hand need not be built again."""
    source = target = Vocabulary(saved["tokens"], saved["writable"])
    if "source_tokens" in saved:
        source = Vocabulary(saved["source_tokens"], RESERVED)
    splitter = splitter or TextTokenizer(Cleaner(**saved["cleaning"]), load_tokenizer(saved))
    selector = Selector(*saved["selector"]) if saved["selector"] else None
    codes, short = saved["usual_codes"], saved["short_source"]
    return Codec(splitter, source, target, settings, codes, selector, short)
