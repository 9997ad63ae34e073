"""The two cells that say who stands behind a prediction: its checksum, and the `checked` mark."""

import hashlib
import re
import string
import unicodedata
from typing import NamedTuple, Self

from zhaiyao.tables.cells import Cell, plain_text

_LETTERS = 6  # for each text: one edit in 300 million would go unnoticed
_CHECKSUM = re.compile(rf"z([a-z]{{{_LETTERS}}})-([a-z]{{{_LETTERS}}})")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")

_YES = frozenset(
    "1 1.0 y yes t true ok okay v checked done √ ✓ ✔ ☑ ✅ 是 是的 对 對 好 真 正确 正確 通过 通過 "
    "可以 可用 已 已核 已核对 已核對 核对 已确认 确认 已审 已审核 已复核 已检查".split()
)
_NO = frozenset(
    "0 0.0 n no f false x × ✗ ✘ ✕ ✖ ❌ ☐ □ - — / 否 不 不是 不对 不對 错 錯 错误 假 不通过 无 未 "
    "未核对 未核對 待核对".split()
)


class Checksum(NamedTuple):
    """Hashes of a prediction as the model wrote it, and of the source that it was written for.

    It is written in letters alone, which no spreadsheet program turns into a number or a date.
    """

    prediction: str
    source: str

    @classmethod
    def of(cls, prediction: str, source: str) -> Self:
        return cls(text_hash(prediction), text_hash(source))

    @classmethod
    def parse(cls, cell: Cell) -> Self | None:
        match = _CHECKSUM.fullmatch(plain_text(cell).lower())
        return cls(*match.groups()) if match else None

    def __str__(self) -> str:
        return f"z{self.prediction}-{self.source}"


def text_hash(text: str) -> str:
    """Hash a text, without what a spreadsheet program may change by saving it.

    That is the kind of white space, invisible characters, and the apostrophe before a formula.
    Checksums stay in users' files, so this must never change.
    """
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    data = " ".join(visible.strip().lstrip("'").split()).encode(errors="replace")
    number = int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())
    return "".join(string.ascii_lowercase[number // 26**i % 26] for i in range(_LETTERS))


def read_mark(cell: Cell) -> bool | None:
    """Return whether a `checked` cell says yes, or None if that is unclear. A blank one says no."""
    mark = _INVISIBLE.sub("", unicodedata.normalize("NFKC", plain_text(cell))).casefold()
    mark = mark.strip("。.!")
    return True if mark in _YES else False if mark in _NO or not plain_text(cell) else None
