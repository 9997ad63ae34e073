"""The names that people give their columns, and finding the row that holds them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import median, mode

from zhaiyao.data.cells import Cell, Grid, filled, joined_text
from zhaiyao.data.table import Layout

SOURCE_NAMES = frozenset(
    "source src text content document doc article body input dialogue dialog conversation "
    "messages turns utterances conversations "
    "transcript sourcetext fulltext inputtext 正文 内容 文本 原文 全文 文章 文档 对话 输入 源文本 "
    "正文内容 文章内容 文本内容 新闻内容 对话内容 內容 內文 對話".split()
)
TARGET_NAMES = frozenset(
    "target tgt title headline highlights reference output report targettext outputtext "
    "标题 题目 题名 篇名 小结 总结 概要 输出 目标 报告 文章标题 论文标题 论文题目 新闻标题 "
    "標題 題目 總結".split()
)
# The target beside a full text, and the source beside a title.
ABSTRACT_NAMES = frozenset("summary abstract 摘要 论文摘要 内容摘要 文章摘要".split())
TRANSLATION_NAMES = frozenset("translation 译文 翻译 譯文 翻譯".split())

_TOP_ROWS = 30
_WIDEST_NAME = 40  # bytes


def name_key(name: str) -> str:
    """Return what stays of a name when letter case, width and spacing don't count."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def familiarity(row: Sequence[Cell], layout: Layout) -> int:
    """Score a row as a header: 1 for each usual name in it, and 2 for each that the user gave."""
    keys = {name_key(text) for text in filled(row) if len(text) <= 200}
    given, remembered = layout.given, layout.remembered
    asked = given.source + given.target + remembered.source + remembered.target
    named = keys & {name_key(name) for name in asked if not name.isdecimal()}
    return 2 * len(named) + len(keys & (SOURCE_NAMES | TARGET_NAMES | ABSTRACT_NAMES) - named)


def find_header(grid: Grid, layout: Layout) -> int | None:
    """Return the index of the header row, which may lie under a title, or None if there is none."""
    top = list(islice((i for i, row in enumerate(grid) if filled(row)), _TOP_ROWS))
    if layout.header is False or not top:
        return None
    sizes = {i: len(filled(grid[i])) for i in top}
    usual = mode(reversed(sizes.values()))
    first_full = next(i for i in top if 2 * sizes[i] > usual)
    # One usual name alone could be a value, so it counts only where a header is expected.
    scores = {i: familiarity(grid[i], layout) for i in top}
    if named := [i for i in top if scores[i] >= (1 if i <= first_full else 2)]:
        return max(named, key=lambda i: (scores[i], sizes[i] > 1))
    below = [grid[i] for i in top if i > first_full]
    return first_full if layout.header or _looks_like_names(grid[first_full], below) else None


def top_of(records: Iterable[list[Cell]]) -> Grid:
    """Return all the rows that `find_header` would look at."""
    top, count = [], 0
    for row in records:
        top.append(row)
        if (count := count + bool(filled(row))) == _TOP_ROWS:
            break
    return top


def is_number(text: str) -> bool:
    """Say whether a text is a number, a date or a time."""
    return bool(re.fullmatch(r"[-+]?\d[\d.,:/ -]*%?", text))


def _looks_like_names(row: Sequence[Cell], below: Grid) -> bool:
    """Names are short and are no sentences, and they stand above longer texts or above numbers."""
    for name in filled(row):
        if len(name.encode()) > _WIDEST_NAME or is_number(name) or name[-1] in ".!?。！？":
            return False
    for column, name in enumerate(map(joined_text, row)):
        values = filled([line[column] for line in below if column < len(line)])
        if not (name and values):
            continue
        if all(map(is_number, values)) or median(map(len, values)) >= 3 * len(name):
            return True
    return False
