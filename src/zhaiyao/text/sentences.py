"""Sentence boundaries in Chinese and English."""

import re

from zhaiyao.text.units import UNSPACED

_CLOSERS = "\"'”’」』）)"
_TITLES = "".join(
    rf"(?<!\b{title}\.)" for title in ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "[A-Z]")
)
_HAN = UNSPACED.pattern
# Some Chinese ends its sentences with a period. The one in 1.水泵, 2.5 or 报告.docx is not an end.
_CHINESE_PERIOD = (
    rf"[.．](?:(?<={_HAN}.)|(?<=[{_CLOSERS}%％℃。].))(?![.．a-z]|NET)[{_CLOSERS}]*"
    rf"|[.．](?:(?<=[a-zA-Z]{{2}}.)|(?<=\d[a-zA-Z].)|(?<=\d{{3}}.)|(?<=[.为是达至于]\d.)"
    rf"|(?<=[.为是达至于]\d\d.))[{_CLOSERS}]*(?={_HAN})"
    r"|．(?<=[a-z].)(?![a-z\d])"
)
_SENTENCE_END = re.compile(
    rf"(?=[。！？!?.．])(?:[。！？]+[{_CLOSERS}]*"
    rf"|(?<![!?])[!?]++[{_CLOSERS}]*(?![!-~])"
    rf"|\.(?<!^\d\.)(?<![\s:：;；。]\d\.){_TITLES}[{_CLOSERS}]*(?=\s+[^\sa-z])"
    rf"|\.{_TITLES}(?<= \d\.)(?<=[a-z] \d\.)(?=\s+[^\sa-z])|{_CHINESE_PERIOD})"
)
_NEEDS_NO_SPACE = re.compile(rf"(?:[。！？．]|{_HAN}\.)[{_CLOSERS}]*$")


def split_sentences(text: str) -> list[str]:
    """Split at line breaks and after sentence-ending punctuation."""
    return split_lines(_SENTENCE_END.sub("\\g<0>\n", text))


def first_sentence(text: str) -> str:
    """Return the first of `split_sentences`, without splitting the rest. It must not be blank."""
    end = _SENTENCE_END.search(text)
    return split_lines(text[: end.end()] if end else text)[0]


def split_lines(text: str) -> list[str]:
    """Return the lines that are not blank, stripped."""
    return list(filter(None, map(str.strip, text.splitlines())))


def join_sentences(sentences: list[str]) -> str:
    """Join with spaces, except after Chinese punctuation."""
    return "".join(s if _NEEDS_NO_SPACE.search(s) else f"{s} " for s in sentences).strip()
