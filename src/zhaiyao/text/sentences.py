"""Sentence boundaries in Chinese and English."""

import re

_CLOSERS = "\"'”’」』）)"
_TITLES = "".join(
    rf"(?<!\b{title}\.)" for title in ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "[A-Z]")
)
_END = re.compile(
    rf"[。！？]+[{_CLOSERS}]*"
    rf"|(?<![!?])[!?]++[{_CLOSERS}]*(?![!-~])"
    rf"|\.{_TITLES}[{_CLOSERS}]*(?=\s+[^\sa-z])"
)


def split_sentences(text: str) -> list[str]:
    """Split at line breaks and after sentence-ending punctuation."""
    return split_lines(_END.sub("\\g<0>\n", text))


def first_sentence(text: str) -> str:
    """Return the first of `split_sentences`, without splitting the rest. The text is not blank."""
    end = _END.search(text)
    return split_lines(text[: end.end()] if end else text)[0]


def split_lines(text: str) -> list[str]:
    """Return the lines that are not blank, stripped."""
    return [stripped for line in text.splitlines() if (stripped := line.strip())]


def join_sentences(sentences: list[str]) -> str:
    """Join with spaces, but for none after Chinese punctuation."""
    return "".join(
        s if s.rstrip(_CLOSERS).endswith(tuple("。！？")) else f"{s} " for s in sentences
    ).strip()
