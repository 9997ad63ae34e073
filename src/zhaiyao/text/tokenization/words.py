"""Words as tokens. A space between two words is no token: joining puts it back."""

import re
from collections.abc import Sequence
from typing import Any, Protocol

from zhaiyao.text.units import LETTER, UNSPACED, choose_unit

# A number keeps its separators, and a word its apostrophes and hyphens.
_WORD = re.compile(rf"\d+(?:[.,:]\d+)+|{LETTER}+(?:['’-]{LETTER}+)*|\.{{2,}}|\S")
_ATTACHED_PUNCTUATION = re.compile(r"\w(?:[,;:!?](?: |$)|\.$)|[^\W\d][，。；：！？]")

_CUT = "\ud800"  # half of a surrogate pair, which reading leaves in no text
_WITHIN_WORD = re.compile(rf"{_CUT}(?<={LETTER}{_CUT})(?={LETTER})")
_BETWEEN_WORDS = re.compile(rf"{_CUT} {_CUT}(?<={LETTER}{_CUT} {_CUT})(?={LETTER})")


class Segmenter(Protocol):
    """Cuts Chinese into words."""

    kind: str

    def cut(self, text: str) -> list[str]:
        """Return pieces that add up to the text."""

    def to_json(self) -> dict[str, Any]:
        """Return all that is needed to build it again."""


class Spaces:
    """For text that is already split into words."""

    kind = "spaces"

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [text.split() for text in texts]

    def join(self, tokens: Sequence[str]) -> str:
        return " ".join(tokens)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind}


class Segmented:
    """Chinese words, with nothing lost.

    Latin letters and digits that touch are one token, so wherever two such tokens meet there was a
    space. Any other whitespace is a token.
    """

    def __init__(self, segmenter: Segmenter) -> None:
        self.kind, self._segmenter = segmenter.kind, segmenter

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        marked = (_WITHIN_WORD.sub("", _CUT.join(self._segmenter.cut(text))) for text in texts)
        return [_BETWEEN_WORDS.sub(_CUT, text).split(_CUT) if text else [] for text in marked]

    def join(self, tokens: Sequence[str]) -> str:
        return _WITHIN_WORD.sub(" ", _CUT.join(tokens)).replace(_CUT, "")

    def to_json(self) -> dict[str, Any]:
        return self._segmenter.to_json()


class Words:
    """Words and punctuation marks, joined by spaces. A text with Chinese in it is segmented."""

    kind = "words"

    def __init__(self, chinese: Segmented) -> None:
        self._chinese = chinese

    def split(self, texts: Sequence[str]) -> list[Sequence[str]]:
        return [
            self._chinese.split([text])[0] if UNSPACED.search(text) else split_words(text)
            for text in texts
        ]

    def join(self, tokens: Sequence[str]) -> str:
        spaced = " ".join(tokens)
        return self._chinese.join(tokens) if UNSPACED.search(spaced) else spaced

    def to_json(self) -> dict[str, Any]:
        return self._chinese.to_json() | {"kind": self.kind}


def split_words(text: str) -> list[str]:
    """Return the words of a spaced script, with each punctuation mark split off."""
    return _WORD.findall(text)


def already_split(texts: Sequence[str]) -> bool:
    """Say whether spaces set off the words of Chinese, or the punctuation of other text."""
    sample = texts[:: len(texts) // 2000 + 1]
    if choose_unit(sample) == "char":
        whole = "".join(sample)
        return 4 * whole.count(" ") > len(UNSPACED.findall(whole))
    return 5 * sum(bool(_ATTACHED_PUNCTUATION.search(text)) for text in sample) < len(sample)
