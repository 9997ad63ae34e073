"""Telling text that went through the wrong encoding before it got here."""

import re

from zhaiyao.text.units import UNSPACED

_FOLLOWING = re.escape(bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")) + "\x80-\x9f"
_SUSPECT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\xff\ufffd锟烫?]")  # a quick first look
_TRACES = re.compile(
    "[\x00-\x08\x0e-\x1f\ufffd]|锟斤拷|烫烫烫"
    f"|[ÂÃ][{_FOLLOWING}]|[â-é][{_FOLLOWING}]{{2}}"  # UTF-8 that was read as cp1252
    "|[¡-ÿ]{8}(?<!····)"  # GBK that was read as cp1252
)
_START = 24


def is_garbled(text: str) -> bool:
    """Say whether a text bears the marks of a wrong encoding, or holds control characters."""
    if _SUSPECT.search(text) and (_TRACES.search(text) or _lost(text)):
        return True
    if text.isascii():
        return False
    # UTF-8 that was read as GBK turns into Chinese again on the way back. True Chinese does not.
    undone = text[:_START].encode("gb18030", "replace").decode(errors="replace")
    marks = undone.count("\ufffd")
    return marks < _START / 2 and len(UNSPACED.findall(undone)) >= max(4, 2 * marks)


def _lost(text: str) -> bool:
    """Saving in an encoding that lacks a character leaves a question mark."""
    return 2 * text.count("?") > len(text) > 3 and not UNSPACED.search(text)
