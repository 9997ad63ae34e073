"""The conversion of text to a model's token ids and back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from zhaiyao.config.settings import Settings
from zhaiyao.contract import BOS, EOS, FEATURE_SHIFT, RESERVED, Ids
from zhaiyao.limits import MAX_TOKENS
from zhaiyao.text.passages import PassageSelector, select_passages
from zhaiyao.text.tokenization.base import Tokenizer
from zhaiyao.text.tokenization.cleaning import Cleaner
from zhaiyao.text.tokenization.pretrained import Pretrained
from zhaiyao.text.tokenization.pretrained_tokens import (
    PLACEHOLDER,
    EncoderToken,
    HFEncoderTokenizer,
    HFSeq2SeqTokenizer,
)
from zhaiyao.text.tokenization.tokenizers import load_tokenizer
from zhaiyao.text.tokenization.vocabulary import Vocabulary
from zhaiyao.text.words import stem_of, word_tags

Tokens = Sequence[str]

NO_SOURCE = np.array([EOS], np.int64)  # a language model's source
SHORT_SOURCE = 4  # characters: `Codec.short_source` when the training rows are not known


class Source(NamedTuple):
    """An encoded source or prompt: all that decoding starts from."""

    ids: Ids  # [S], ending in EOS
    extension: list[str]  # its out-of-vocabulary (OOV) tokens, whose ids follow the vocabulary's
    prompt: Ids = np.array([BOS], np.int64)  # the decoder's first inputs
    prompt_tokens: Tokens = ()  # a language model's whole prompt, which its output starts with


class Calibration(NamedTuple):
    """A line from an output's mean token probability to its expected ROUGE-L, from 0 to 1."""

    intercept: float = 0.0
    slope: float = 1.0

    def apply(self, probability: float) -> float:
        return min(max(self.intercept + self.slope * probability, 0.0), 1.0)


@dataclass(frozen=True)
class TextTokenizer:
    """Cleans texts and splits them into tokens."""

    cleaner: Cleaner
    tokenizer: Tokenizer

    @property
    def pretrained(self) -> Pretrained | None:
        """The pretrained model whose tokens these are, if any."""
        return (
            self.tokenizer.pretrained
            if isinstance(self.tokenizer, HFSeq2SeqTokenizer | HFEncoderTokenizer)
            else None
        )

    @property
    def max_positions(self) -> int:
        """The longest sequence that a network with this tokenizer can read or generate."""
        return (
            self.tokenizer.pretrained.max_positions
            if isinstance(self.tokenizer, HFSeq2SeqTokenizer)
            else MAX_TOKENS
        )

    def targets(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokenize targets. They keep their stop words, so that outputs read well."""
        return self.tokenizer.split(self.cleaner.clean(texts))

    def sources(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokenize sources, without their stop words."""
        return self.cleaner.without_stop_words(self.targets(texts))

    def to_json(self) -> dict[str, Any]:
        return self.tokenizer.to_json() | {"cleaning": asdict(self.cleaner)}


@dataclass(frozen=True)
class Codec:
    """A model's tokenizer and vocabularies, which encode its inputs and decode its outputs.

    Attributes:
        vocabulary: that of the targets. It may be the same object as `source_vocabulary`.
        allowed_codes: names such as CT or 4S that may be generated even if the source lacks them.
        selector: ranks the passages of a long source, for the setting `cut=passages`.
        short_source: a text of at most this many characters is returned as its own summary.
        usual_words: words that a tagger takes for names, but that summaries often add.
        calibration: turns probabilities into confidences. The default changes nothing.
    """

    text_tokenizer: TextTokenizer
    source_vocabulary: Vocabulary
    vocabulary: Vocabulary
    settings: Settings
    allowed_codes: Sequence[str] = ()
    selector: PassageSelector | None = None
    short_source: int = SHORT_SOURCE
    usual_words: Sequence[str] = ()
    calibration: Calibration = Calibration()  # noqa: RUF009

    @cached_property
    def word_stems(self) -> frozenset[str]:
        """The stems of the tokens, by which a word that the vocabulary has whole is known."""
        return frozenset(map(stem_of, self.vocabulary.tokens))

    @cached_property
    def placeholder_ids(self) -> list[int]:
        """The ids of a pretrained model's tokens that stand for no text."""
        if not self.settings.model.family.has_fixed_vocabulary:
            return []
        tokens = enumerate(self.vocabulary.tokens, RESERVED)
        return [i for i, token in tokens if PLACEHOLDER.fullmatch(token)]

    @property
    def vocab_sizes(self) -> tuple[int, int, int]:
        """The sizes of the source vocabulary, the target vocabulary and the output layer."""
        return len(self.source_vocabulary), len(self.vocabulary), self.vocabulary.output_size

    def source(self, tokens: Tokens) -> Source:
        """Encode a source. It always ends in EOS, so there is always something to attend to."""
        kept = truncate_source(tokens, self.settings, self.selector)
        if not self.settings.task.is_seq2seq:
            # EOS starts a language model's line, as the end of the line before.
            start = np.array([EOS] if self.settings.text.marks else [], np.int64)
            prompt = np.concatenate([start, self.vocabulary.encode(kept, [])])
            return Source(NO_SOURCE, extension=[], prompt=prompt, prompt_tokens=tokens)
        extension = self.vocabulary.oov_tokens(kept) if self.settings.model.copying else []
        ids = self.source_ids(kept, extension)
        if self.settings.model.word_tags:
            ids |= np.array(word_tags("".join(kept)), np.int64) << FEATURE_SHIFT
        return Source(np.append(ids, EOS), extension)

    def source_ids(self, tokens: Tokens, extension: Tokens = ()) -> Ids:
        """Return the ids of source tokens, with a pretrained encoder's own ids in the high bits."""
        ids = self.source_vocabulary.encode(tokens, extension)
        if self.settings.model.family.has_encoder_ids:
            ids |= (
                np.array([cast(EncoderToken, token).id for token in tokens], np.int64)
                << FEATURE_SHIFT
            )
        return ids

    def target(self, tokens: Tokens, source: Source) -> Ids:
        """Encode a target as BOS … EOS. A truncated one has no EOS: it would teach stopping."""
        kept = tokens[: self.settings.text.max_target]
        ids = np.concatenate([[BOS], self.vocabulary.encode(kept, source.extension), [EOS]])
        return ids if len(kept) == len(tokens) else ids[:-1]

    def text(self, ids: Sequence[int], source: Source) -> str:
        """Return the text of the ids that a model generated for a source."""
        tokens = [*source.prompt_tokens, *self.vocabulary.decode(ids, source.extension)]
        return self.text_tokenizer.tokenizer.join(tokens).strip()


def truncate_source(tokens: Tokens, settings: Settings, selector: PassageSelector | None) -> Tokens:
    """Truncate a source to `max_source` tokens, in the way that the setting `cut` says."""
    limit = settings.text.max_source or len(tokens)
    if settings.text.cut == "passages":
        return select_passages(tokens, limit, selector)
    return tokens[-limit:] if settings.text.cut == "front" else tokens[:limit]


def codec_to_json(codec: Codec) -> dict[str, Any]:
    """Return the contents of tokenizer.json, from which `codec_from_json` rebuilds the codec."""
    is_shared = codec.source_vocabulary is codec.vocabulary
    return codec.text_tokenizer.to_json() | {
        "tokens": codec.vocabulary.tokens,
        "writable": codec.vocabulary.output_size,
        **({} if is_shared else {"source_tokens": codec.source_vocabulary.tokens}),
        "usual_codes": codec.allowed_codes,
        "selector": codec.selector,
        "short_source": codec.short_source,
        "usual_words": codec.usual_words,
        "calibration": codec.calibration,
    }


def codec_from_json(
    saved: dict[str, Any], settings: Settings, tokenizer: TextTokenizer | None = None
) -> Codec:
    """Undo `codec_to_json`. A `tokenizer` that is passed in is not built again."""
    source = target = Vocabulary(saved["tokens"], saved["writable"])
    if "source_tokens" in saved:
        source = Vocabulary(saved["source_tokens"], RESERVED)
    return Codec(
        text_tokenizer=tokenizer
        or TextTokenizer(Cleaner(**saved["cleaning"]), load_tokenizer(saved)),
        source_vocabulary=source,
        vocabulary=target,
        settings=settings,
        allowed_codes=saved["usual_codes"],
        selector=PassageSelector(*saved["selector"]) if saved["selector"] else None,
        short_source=saved["short_source"],
        usual_words=saved["usual_words"],
        calibration=Calibration(*saved["calibration"]),
    )
