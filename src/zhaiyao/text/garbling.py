"""Detecting mojibake: text that was decoded with the wrong encoding before it got here."""

import re

from zhaiyao.text.units import UNSPACED

# UTF-8's continuation bytes, as cp1252 shows them.
_TRAILING = re.escape(bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")) + "\x80-\x9f"
_SUSPECT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\xff\ufffd锟烫?]")  # a fast prefilter
_MOJIBAKE = re.compile(
    "[\x00-\x08\x0e-\x1f\ufffd]|锟斤拷|烫烫烫"
    f"|[ÂÃ][{_TRAILING}]|[â-é][{_TRAILING}]{{2}}"  # UTF-8 that was read as cp1252
    "|[¡-ÿ]{8}(?<!····)"  # GBK that was read as cp1252
)
_PREFIX = 24  # characters that are converted back as a test


def is_garbled(text: str) -> bool:
    """Return whether a text shows signs of a wrong encoding, or contains control characters."""
    if _SUSPECT.search(text) and (_MOJIBAKE.search(text) or _mostly_question_marks(text)):
        return True
    if text.isascii():
        return False
    # UTF-8 that was read as GBK turns into Chinese again on the way back. True Chinese does not.
    restored = text[:_PREFIX].encode("gb18030", "replace").decode(errors="replace")
    errors = restored.count("\ufffd")
    return errors < _PREFIX / 2 and len(UNSPACED.findall(restored)) >= max(4, 2 * errors)


def _mostly_question_marks(text: str) -> bool:
    """Saving in an encoding that lacks a character leaves a question mark."""
    return 2 * text.count("?") > len(text) > 3 and not UNSPACED.search(text)
