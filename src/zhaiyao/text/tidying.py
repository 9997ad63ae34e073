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
_UNSEEN = re.compile(r"<(script|style|del|strike)\b[^<>]*+>[^<]*+</\1>|<!--[^<>]*+>", re.I)
_SHIFTED = re.compile(r"<(su[pb])\b[^<>]*+>([^<]*+)</\1>", re.I)

_WIDE = re.compile("[\u2e80-\ud7a3\uff01-\uff60“”‘’…]")
_STOP = re.compile(r"[。！？；.．!?;…][\"'”’」』）)]*$")
# An item of a list, or a speaker's or a field's label.
_OPENING = re.compile(
    r"[-*•·●■□①-⒛]|[(（]?(?:\d{1,2}|[一二三四五六七八九十])[.．、)）](?!\d)|【"
    r"|(?:[^\W\d_]{1,6}\d?|[A-Z#][\w#]{0,15})[:：](?!//)"
)
_NARROWEST, _FULL = 20, 0.85  # columns, and the share of them that a wrapped line fills


def tidy(text: str) -> str:
    """Return a text without its HTML, with its wrapped lines joined and its accents composed."""
    text = composed(text)
    unwrapped = _unwrapped(text) if "\n" in text else text
    return (has_html(text) and _without_html(unwrapped)) or unwrapped


def is_tidy(texts: Iterable[str]) -> bool:
    """Say whether it is plain at a glance that `tidy` would change none of many texts."""
    whole = " ".join(texts)
    return not any(map(whole.__contains__, "\n<&")) and composed(whole) == whole


def has_html(text: str) -> bool:
    """Say whether a text holds HTML's tags or entities."""
    if "&" in text and any(html.unescape(found) != found for found in _ENTITY.findall(text)):
        return True
    return "<" in text and bool(_MARKUP.search(text))


def _without_html(text: str) -> str:
    def shifted(found: re.Match[str]) -> str:
        return (superscript if found[1].lower() == "sup" else subscript)(html.unescape(found[2]))

    if _MARKUP.search(text):
        text = _SHIFTED.sub(shifted, _UNSEEN.sub("", text))
        text = _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def _unwrapped(text: str) -> str:
    """Join each run of lines that fill the text's width, if it breaks a sentence that then ends."""
    lines = [line.strip() for line in text.split("\n")]
    widths = [_width(line) for line in lines]
    if (widest := max(widths)) < _NARROWEST:
        return text
    runs = [[0]]
    for i, line in enumerate(lines[1:], 1):
        word = 0 if UNSPACED.match(line) else len(re.split(r"[^!-~]", line, maxsplit=1)[0])
        goes_on = line[:1].islower() and widths[i - 1] >= _NARROWEST
        full = widths[i - 1] + word >= _FULL * widest or goes_on
        if line and lines[i - 1] and full and not _OPENING.match(line):
            runs[-1].append(i)
        else:
            runs.append([i])

    raw, paragraphs = text.split("\n"), list[str]()
    for run in runs:
        own = [lines[i] for i in run]
        if _STOP.search(own[-1]) and not all(map(_STOP.search, own)):
            paragraphs.append(own[0] + "".join(_space(a, b) + b for a, b in pairwise(own)))
        else:
            paragraphs += [raw[i] for i in run]
    return "\n".join(paragraphs)


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + _WIDE.subn("", line)[1]


def _space(before: str, after: str) -> str:
    edge = before[-1] + after[0]
    hyphenated = before[-1] == "-" and before[-2:-1].isalnum()
    return "" if hyphenated or UNSPACED.search(edge) or re.search("[、-〕！-～]", edge) else " "
