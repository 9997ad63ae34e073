"""Unicode normalisation that preserves meaning.

NFKC would turn ①5 into 15 and 10⁹ into 109, so it is not used on a text that may contain a number.
"""

import re
import unicodedata
from functools import cache

# The kinds of compatibility decomposition that are safe to apply.
_SAFE_TAGS = "<wide>", "<narrow>", "<font>", "<noBreak>", "<small>", "<compat>", "<square>"
_SPLIT_VOWEL = re.compile("([\u0e4d\u0ecd])([\u0e48-\u0e4b\u0ec8-\u0ecb]?)[\u0e32\u0eb2]")
_WHOLE_VOWEL = {"\u0e4d": "\u0e33", "\u0ecd": "\u0eb3"}
_SUPERSCRIPTS = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_SUBSCRIPTS = str.maketrans("0123456789+-−()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")


def composed(text: str) -> str:
    """Return a text in NFC, with the Thai and Lao vowel AM as one code point too."""
    text = unicodedata.normalize("NFC", text)
    if "\u0e4d" not in text and "\u0ecd" not in text:
        return text
    return _SPLIT_VOWEL.sub(lambda match: match[2] + _WHOLE_VOWEL[match[1]], text)


@cache
def plain_form(character: str) -> str:
    """Return what a character stands for, whatever its width: A for Ａ, mg for ㎎, m² for ㎡."""
    tag, *parts = unicodedata.decomposition(character).split() or [""]
    if tag not in _SAFE_TAGS or unicodedata.category(character) in ("No", "Nl"):
        return unicodedata.normalize("NFD", character)
    return "".join(plain_form(chr(int(part, 16))) for part in parts)


def superscript(text: str) -> str:
    """Return digits and signs as Unicode superscripts, so that 10⁹ does not become 109."""
    return text.translate(_SUPERSCRIPTS)


def subscript(text: str) -> str:
    """Return digits and signs as Unicode subscripts."""
    return text.translate(_SUBSCRIPTS)
