"""The units that people count text in: characters for Chinese, words for spaced scripts."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

Unit: TypeAlias = Literal["char", "word"]

# Han and kana, and Thai, Lao, Tibetan, Burmese and Khmer, which are also written without spaces.
_UNSPACED_RANGES = (
    "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af\uff66-\uff9f"
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
)
UNSPACED = re.compile(f"[{_UNSPACED_RANGES}]")
_UNSPACED_RUN = re.compile(f"{UNSPACED.pattern}+")
# `\w` leaves out combining marks, which would break up the words of Hindi or Arabic.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
LETTER = rf"(?:(?![{_UNSPACED_RANGES}])(?:[^\W_]|[{_MARKS}]))"
"""The pattern of a letter or digit of a script that sets its words apart with spaces."""
_MAX_SAMPLE = 2000  # texts
# A table for `bytes.translate`: it lowercases letters, and turns all but them and digits to spaces.
_ASCII_WORDS = bytes(ord(c.lower()) if c.isalnum() else 32 for c in map(chr, range(128))) * 2


def choose_unit(texts: Sequence[str]) -> Unit:
    """Return "char" if the texts are mostly Chinese, however many Latin terms they contain."""
    sample = " ".join(text[:1000] for text in texts[:: len(texts) // _MAX_SAMPLE + 1])
    spaced_runs = _UNSPACED_RUN.split(sample)
    characters = len(sample) - sum(map(len, spaced_runs))
    if not characters or 3 * characters > len(sample):  # then the words need no counting
        return "char" if characters else "word"
    words = sum(not word.isdigit() for word in split_units(" ".join(spaced_runs), "word"))
    return "char" if 2 * characters > words else "word"


def split_units(text: str, unit: Unit) -> list[str]:
    """Return every character but whitespace, or the lowercased runs of letters and digits."""
    if unit == "char":
        return list("".join(text.split()))
    if text.isascii():  # the pattern is much slower
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return unit_pattern(unit).findall(text.lower())


def count_units(text: str, unit: Unit) -> int:
    return len("".join(text.split()) if unit == "char" else split_units(text, unit))


@cache
def unit_pattern(unit: Unit) -> re.Pattern[str]:
    """Return the pattern that matches one unit."""
    if unit == "char":
        return re.compile(r"\S")
    return re.compile(rf"[^\W_]+(?:[{_MARKS}]+[^\W_]*)*")
