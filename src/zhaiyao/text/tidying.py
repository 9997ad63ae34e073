"""Text as its reader sees it: without HTML, and without the line breaks of hard wrapping."""

import html
import re
from collections.abc import Iterable
from itertools import pairwise

from zhaiyao.text.folding import composed, subscript, superscript
from zhaiyao.text.units import UNSPACED

_BLOCKS = "p|div|br|hr|li|ul|ol|dl|dt|dd|tr|table|h[1-6]|section|article|blockquote|pre|center"
_INLINE = (
    "a|b|i|u|em|strong|span|font|img|sub|sup|td|th|tbody|thead|html|head|body|meta|code|mark|small|"
    "big|label|figure|figcaption|o:p|del|strike|script|style|title"
)
_ATTRIBUTES = r"""(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))*+\s*+/?"""
_TAG = re.compile(rf"</?(?:({_BLOCKS})|(t[dh])|{_INLINE}){_ATTRIBUTES}>|<!doctype html>", re.I)
_ENTITY = re.compile(r"&(?:#\d{2,7}|#x[\da-f]{2,6}|[a-z]{2,8}\d{0,2});", re.I)
# A lone tag or a script may be what a text is about, and <s> and <unk> are words of some corpora.
_MARKUP = re.compile(
    rf"""</(?!script|style)(?:{_BLOCKS}|{_INLINE})>|<[bh]r{_ATTRIBUTES}>|^<p>"""
    r"""|<img\b[^<>]{0,200}src=["'][^"'<>]*[./]""",
    re.I,
)
_INVISIBLE = re.compile(r"<(script|style|del|strike)\b[^<>]*+>[^<]*+</\1>|<!--[^<>]*+>", re.I)
_SUP_OR_SUB = re.compile(r"<(su[pb])\b[^<>]*+>([^<]*+)</\1>", re.I)

_WIDE = re.compile("[\u2e80-\ud7a3\uff01-\uff60“”‘’…]")
_SENTENCE_END = re.compile(r"[。！？；.．!?;…][\"'”’」』）)]*$")
# An item of a list, or a speaker's or a field's label.
_ITEM_START = re.compile(
    r"[-*•·●■□①-⒛]|[(（]?(?:\d{1,2}|[一二三四五六七八九十])[.．、)）](?!\d)|【"
    r"|(?:[^\W\d_]{1,6}\d?|[A-Z#][\w#]{0,15})[:：](?!//)"
)
_MIN_WIDTH, _MIN_FILL = 20, 0.85  # columns, and the fraction of them that a wrapped line fills


def tidy(text: str) -> str:
    """Return a text without its HTML, with its wrapped lines joined and its accents composed."""
    text = composed(text)
    unwrapped = _unwrapped(text) if "\n" in text else text
    # A text that is nothing but markup is kept.
    return (_without_html(unwrapped) or unwrapped) if has_html(text) else unwrapped


def is_tidy(texts: Iterable[str]) -> bool:
    """A fast test on many texts: if it returns True, `tidy` would change none of them."""
    whole = " ".join(texts)
    return not any(mark in whole for mark in "\n<&") and composed(whole) == whole


def has_html(text: str) -> bool:
    """Return whether a text contains HTML tags or entities."""
    if "&" in text and any(html.unescape(entity) != entity for entity in _ENTITY.findall(text)):
        return True
    return "<" in text and bool(_MARKUP.search(text))


def _without_html(text: str) -> str:
    def as_unicode(match: re.Match[str]) -> str:
        return (superscript if match[1].lower() == "sup" else subscript)(html.unescape(match[2]))

    if _MARKUP.search(text):
        text = _SUP_OR_SUB.sub(as_unicode, _INVISIBLE.sub("", text))
        # A block becomes a line break, a table cell a space, and an inline tag nothing.
        text = _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def _unwrapped(text: str) -> str:
    """Undo hard wrapping.

    A run of lines that fill the text's width is joined, if its last line ends a sentence and some
    other line does not.
    """
    lines = [line.strip() for line in text.split("\n")]
    widths = [_width(line) for line in lines]
    widest = max(widths)
    if widest < _MIN_WIDTH:
        return text
    runs = [[0]]  # of line indices
    for i, line in enumerate(lines[1:], 1):
        first_word = 0 if UNSPACED.match(line) else len(re.split(r"[^!-~]", line, maxsplit=1)[0])
        continues = line[:1].islower() and widths[i - 1] >= _MIN_WIDTH
        full = widths[i - 1] + first_word >= _MIN_FILL * widest or continues
        if line and lines[i - 1] and full and not _ITEM_START.match(line):
            runs[-1].append(i)
        else:
            runs.append([i])

    raw, paragraphs = text.split("\n"), list[str]()
    for run in runs:
        run_lines = [lines[i] for i in run]
        if _SENTENCE_END.search(run_lines[-1]) and not all(map(_SENTENCE_END.search, run_lines)):
            paragraphs.append(
                run_lines[0] + "".join(_space(a, b) + b for a, b in pairwise(run_lines))
            )
        else:
            paragraphs += [raw[i] for i in run]
    return "\n".join(paragraphs)


def _width(line: str) -> int:
    """Return a line's width in columns, of which a CJK character takes two."""
    return len(line) if line.isascii() else len(line) + _WIDE.subn("", line)[1]


def _space(before: str, after: str) -> str:
    """Return what joins two wrapped lines: a space, or nothing in Chinese or after a hyphen."""
    edge = before[-1] + after[0]
    hyphenated = before[-1] == "-" and before[-2:-1].isalnum()
    return "" if hyphenated or UNSPACED.search(edge) or re.search("[、-〕！-～]", edge) else " "
