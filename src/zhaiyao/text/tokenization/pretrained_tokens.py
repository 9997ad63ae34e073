"""Hugging Face tokenizers behind the `Tokenizer` interface, with fixes to their detokenization."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, groupby
from typing import Any

from zhaiyao.text.tokenization.base import Tokenizer
from zhaiyao.text.tokenization.pretrained import KIND, Pretrained
from zhaiyao.text.units import UNSPACED

PLACEHOLDER = re.compile(r"▁?<(?:extra_id|unk|mask)_\d+>|\[unused\d+\]|<[ST]>|>>\w+<<")
"""Sentinel, mask and unused tokens, which not every tokenizer lists as special."""

_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
_CHINESE = rf"(?:{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef])"
_STRAY_SPACE = re.compile(rf"(?<={_CHINESE}) +| +(?={_CHINESE})")
# WordPiece sets every punctuation mark apart, within a number too.
_WORDPIECE_SPACE = re.compile(
    r"(?:(?<=\d[.:])|(?<=\d [.:])) (?=\d)|(?<=\d,) (?=\d{3}(?!\d))|(?<=\d) (?=[.:,] ?\d)"
    r"|(?<=[/~×*^(\[<>≤≥±$¥+-]) | (?=[/~×*^)\]%‰℃°])|(?<=[A-Za-z\d%]) (?=-)"
    r"|(?<=[A-Za-z]) (?=' ?(?:s|t|d|m|re|ve|ll)\b)|(?<=[A-Za-z ]') (?=(?:s|t|d|m|re|ve|ll)\b)"
)
# ASCII punctuation beside Chinese, which was full width before the tokenizer normalised it.
_NARROWED = re.compile(rf"(?<={_CHINESE})[,;:?!]|(?<!\d)[,;:?!](?={_CHINESE})|,(?={_CHINESE})")
_NARROWED_BRACKETS = re.compile(rf"\((?=[^()]*{_CHINESE})([^()]*)\)")


class HFSeq2SeqTokenizer(Tokenizer):
    """A pretrained encoder-decoder's tokenizer. Tokens are spelled as in its vocabulary: ▁the."""

    kind = KIND

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        tokenize = self.pretrained.tokenizer.tokenize
        return [self._with_byte_fallback(tokenize(t, split_special_tokens=True)) for t in texts]

    def join(self, tokens: Sequence[str]) -> str:
        pieces: list[str] = []
        for is_byte, run in groupby(tokens, lambda token: bool(_BYTE.fullmatch(token))):
            group = list(run)
            pieces += [_from_bytes(group)] if is_byte else group
        text = self.pretrained.tokenizer.convert_tokens_to_string(pieces)
        if "<n>" in self.pretrained.ids:  # Pegasus's line break
            text = text.replace("<n>", " ")
        if self._is_wordpiece:
            text = _WORDPIECE_SPACE.sub("", text)
        if self._narrows_punctuation:
            text = _NARROWED.sub(lambda mark: chr(ord(mark[0]) + 0xFEE0), text)
            text = _NARROWED_BRACKETS.sub(r"（\1）", text)
        return _STRAY_SPACE.sub("", text)

    def to_json(self) -> dict[str, Any]:
        return self.pretrained.to_json()

    def _with_byte_fallback(self, tokens: list[str]) -> list[str]:
        """Spell OOV tokens with the vocabulary's byte tokens, which transformers' T5 ignores."""
        known, unknown = self.pretrained.ids, self.pretrained.tokenizer.unk_token
        if "<0xE4>" not in known:
            return tokens
        pieces = ([t] if t in known or t == unknown else _as_bytes(t) for t in tokens)
        return list(chain.from_iterable(pieces))

    @cached_property
    def _is_wordpiece(self) -> bool:
        backend = getattr(self.pretrained.tokenizer, "backend_tokenizer", None)
        return backend is not None and type(backend.model).__name__ == "WordPiece"

    @cached_property
    def _narrows_punctuation(self) -> bool:
        """Whether Chinese punctuation becomes ASCII, as in SentencePiece's usual normalisation."""
        return "".join(self.split(["，"])[0]).endswith(",")


class EncoderToken(str):
    """A token that is a slice of its text, with its `id` in a pretrained encoder's vocabulary."""

    id: int


class HFEncoderTokenizer(Tokenizer):
    """Splits a text where a pretrained encoder's tokenizer does, into `EncoderToken` objects.

    Nothing is normalised or lost, so a model can copy any of the text. If `spaced`, a space is put
    before the text, as in `Subwords`.
    """

    kind = KIND

    def __init__(self, pretrained: Pretrained, spaced: bool) -> None:
        self.pretrained, self._prefix = pretrained, " " if spaced else ""

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [self._pieces(self._prefix + text) if text else [] for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(tokens).removeprefix(self._prefix)

    def to_json(self) -> dict[str, Any]:
        return self.pretrained.to_json() | {"spaced": bool(self._prefix)}

    def _pieces(self, text: str) -> list[EncoderToken]:
        tokenizer = self.pretrained.tokenizer
        # bert-base-chinese knows no capitals, and yet does not lowercase.
        lowercase = "A" not in self.pretrained.ids and len(text.lower()) == len(text)
        encoding = tokenizer(
            text.lower() if lowercase else text,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        pieces, start = [], 0
        for token_id, (_, end) in zip(encoding.input_ids, encoding.offset_mapping, strict=True):
            if text[start:end].strip():
                pieces.append(_piece(text[start:end], token_id))
                start = end
        if start < len(text):
            pieces.append(_piece(text[start:], tokenizer.unk_token_id))
        return pieces


def tokenizer_for(pretrained: Pretrained, spaced: bool) -> Tokenizer:
    return (
        HFSeq2SeqTokenizer(pretrained)
        if pretrained.is_encoder_decoder
        else HFEncoderTokenizer(pretrained, spaced)
    )


def _as_bytes(token: str) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in token.replace("▁", " ").encode()]


def _from_bytes(pieces: list[str]) -> str:
    return bytes(int(piece[3:5], 16) for piece in pieces).decode(errors="ignore")


@lru_cache(2**16)
def _piece(text: str, token_id: int) -> EncoderToken:
    piece = EncoderToken(text)
    piece.id = token_id
    return piece
