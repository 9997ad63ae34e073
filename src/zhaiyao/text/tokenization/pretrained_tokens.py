"""A pretrained model's tokenizer behind our interface, and the mending of what it decodes."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from zhaiyao.text.tokenization.pretrained import KIND, Pretrained
from zhaiyao.text.units import UNSPACED

PLACEHOLDER = re.compile(r"▁?<(?:extra_id|unk|mask)_\d+>|\[unused\d+\]|<[ST]>|>>\w+<<")
"""Sentinels, masks and spare places, which not every tokenizer lists as special."""

_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
_CHINESE = rf"(?:{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef])"
_STRAY_SPACE = re.compile(rf"(?<={_CHINESE}) +| +(?={_CHINESE})")
# WordPiece sets every punctuation mark apart, within a number too.
_WORDPIECE_SPACE = re.compile(
    r"(?:(?<=\d[.:])|(?<=\d [.:])) (?=\d)|(?<=\d,) (?=\d{3}(?!\d))|(?<=\d) (?=[.:,] ?\d)"
    r"|(?<=[/~×*^(\[<>≤≥±$¥+-]) | (?=[/~×*^)\]%‰℃°])|(?<=[A-Za-z\d%]) (?=-)"
    r"|(?<=[A-Za-z]) (?=' ?(?:s|t|d|m|re|ve|ll)\b)|(?<=[A-Za-z ]') (?=(?:s|t|d|m|re|ve|ll)\b)"
)
_NARROWED = re.compile(rf"(?<={_CHINESE})[,;:?!]|(?<!\d)[,;:?!](?={_CHINESE})|,(?={_CHINESE})")
_NARROWED_BRACKETS = re.compile(rf"\((?=[^()]*{_CHINESE})([^()]*)\)")


class OwnTokens:
    """An encoder-decoder's tokens, as it spells them."""

    kind = KIND

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        tokenizer = self.pretrained.tokenizer
        found = (tokenizer.tokenize(text, split_special_tokens=True) for text in texts)
        return [self._with_byte_fallback(tokens) for tokens in found]

    def join(self, tokens: Sequence[str]) -> str:
        pieces: list[str] = []
        for is_byte, run in groupby(tokens, lambda token: bool(_BYTE.fullmatch(token))):
            own = list(run)
            pieces += [_from_bytes(own)] if is_byte else own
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
        """Spell unknown tokens in the vocabulary's bytes, which the library's T5 never uses."""
        known, unknown = self.pretrained.ids, self.pretrained.tokenizer.unk_token
        if "<0xE4>" not in known:
            return tokens
        pieces = ([t] if t in known or t == unknown else _as_bytes(t) for t in tokens)
        return [piece for each in pieces for piece in each]

    @cached_property
    def _is_wordpiece(self) -> bool:
        backend = getattr(self.pretrained.tokenizer, "backend_tokenizer", None)
        return backend is not None and type(backend.model).__name__ == "WordPiece"

    @cached_property
    def _narrows_punctuation(self) -> bool:
        """SentencePiece's usual normalisation reads Chinese punctuation as ASCII."""
        return "".join(self.split(["，"])[0]).endswith(",")


class Piece(str):
    """A slice of a text, and the id that a pretrained encoder reads it by."""

    id: int


class Slices:
    """A text cut where an encoder's tokenizer cuts it. Nothing is lost, so all can be copied.

    If `spaced`, a space goes before the text, as for `Subwords`.
    """

    kind = KIND

    def __init__(self, pretrained: Pretrained, spaced: bool) -> None:
        self.pretrained, self._spaced = pretrained, spaced

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [self._pieces(" " * self._spaced + text) if text else [] for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(tokens).removeprefix(" " * self._spaced)

    def to_json(self) -> dict[str, Any]:
        return self.pretrained.to_json() | {"spaced": self._spaced}

    def _pieces(self, text: str) -> list[Piece]:
        tokenizer = self.pretrained.tokenizer
        # bert-base-chinese knows no capitals, and yet does not lowercase.
        blind = "A" not in self.pretrained.ids and len(text.lower()) == len(text)
        found = tokenizer(
            text.lower() if blind else text,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        pieces, start = [], 0
        for number, (_, end) in zip(found["input_ids"], found["offset_mapping"], strict=True):
            if text[start:end].strip():
                pieces.append(_piece(text[start:end], number))
                start = end
        return pieces + [_piece(text[start:], tokenizer.unk_token_id)] * (start < len(text))


def tokenizer_of(pretrained: Pretrained, spaced: bool) -> OwnTokens | Slices:
    return OwnTokens(pretrained) if pretrained.is_encoder_decoder else Slices(pretrained, spaced)


def _as_bytes(token: str) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in token.replace("▁", " ").encode()]


def _from_bytes(pieces: list[str]) -> str:
    return bytes(int(piece[3:5], 16) for piece in pieces).decode(errors="ignore")


@lru_cache(2**16)
def _piece(text: str, number: int) -> Piece:
    piece = Piece(text)
    piece.id = number
    return piece
