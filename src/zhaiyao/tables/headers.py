"""Header detection: finding the row, above the first row of data, that looks most like names.

Each cell is scored against the column under it. It scores above zero if it is a name that the user
gave, a common column name or a label, and below zero if it resembles that column's values. A row's
score is the sum over its cells.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median, mode
from typing import NamedTuple

from zhaiyao.tables.cells import Cell, Grid, joined_text, nonblank_texts
from zhaiyao.tables.names import COMMON_NAMES, is_label, name_key, role_key
from zhaiyao.tables.options import ReadOptions
from zhaiyao.text.units import UNSPACED

_TOP_ROWS = 30  # not counting blank ones
_MAX_FULL_ROWS = 4  # candidates for the header, if no row is clearly data
_CONFIDENT, _DECISIVE = 2, 10  # scores
_SENTENCE = re.compile(r"[。！；]|，.*，|[.!](?:\s+[A-Z].*)?(?<![Nn]o\.)$")
_CLAUSE = re.compile(
    r"[，？?]|[不已了没很太吗呢]|无法|^请|\b(?:not|is|are|was|were|has|\w+n't|the)\b|\w \w{3,}ed$"
)
_FORM_FIELD = re.compile(r"[^:：。，,]{1,12}(?:：|:(?!\d|//))[^。]{0,40}")
_PLACEHOLDER = re.compile(r"[-—/?？]+|无|暂无|未知|不详|n/?a|null|none|nan|#.*", re.IGNORECASE)


class Header(NamedTuple):
    """The index of the row of names, and of any upper row that groups or completes them."""

    row: int
    upper: int | None = None
    guessed: bool = False  # from the cells' lengths alone


class _RowScore(NamedTuple):
    """How much a row looks like a header."""

    total: int
    has_values: bool  # some cell looks like data
    has_short_cell: bool  # some cell is above far longer texts


def find_header(grid: Grid, options: ReadOptions) -> Header | None:
    """Return where the header is, or None if there is none."""
    if options.header is False:
        return None
    rows = {
        i: list(map(joined_text, row))
        for i, row in enumerate(top_rows(grid, options))
        if nonblank_texts(row)
    }
    if options.header_row:
        return _with_upper_row(options.header_row - 1, rows)
    if not rows:
        return None
    scores, full = _score_candidates(rows, options)
    first = full[0] if full else next(iter(rows))

    def is_confident(i: int) -> bool:
        """A title or a row under the first full one needs more: a common name or several labels."""
        needed = _CONFIDENT if i == first or (i in full and not scores[i].has_values) else _DECISIVE
        return scores[i].total >= needed or (i < first and count_known_names(rows[i], options) > 1)

    if confident := list(filter(is_confident, scores)):
        best = max(confident, key=lambda i: (i in full, scores[i].total, i))
        is_upper = best + 1 in confident and _is_upper_row(rows[best], rows[best + 1])
        return _with_upper_row(best + 1 if is_upper else best, rows)
    score = scores.get(first)
    if options.header or (score and score.has_short_cell and not score.has_values):
        return Header(first, guessed=not options.header)
    return None


def top_rows(rows: Iterable[list[Cell]], options: ReadOptions) -> Grid:
    """Return the first rows of a table: all that `find_header` looks at."""
    top: Grid = []
    nonblank = 0
    for row in rows:
        top.append(row)
        nonblank += any(nonblank_texts(row))
        if nonblank >= _TOP_ROWS and len(top) > (options.header_row or 0):
            break
    return top


def count_known_names(row: Sequence[Cell], options: ReadOptions) -> int:
    """Count a row's common column names. Those that the user or the model gave count twice."""
    texts, expected = set(nonblank_texts(row)), _expected_names(options)
    named = {text for text in texts if len(text) <= 200 and name_key(text) in expected}
    return 2 * len(named) + len(set(map(role_key, texts - named)) & COMMON_NAMES)


def is_number(text: str) -> bool:
    """Return whether a text is a number, an amount of money, a date or a time."""
    return bool(re.fullmatch(r"[-+]?[¥$€]?\d[\d.,:/ 年月日时分秒T-]*%?", text))


def _expected_names(options: ReadOptions) -> set[str]:
    """Return the keys of the column names that the user or the model gave."""
    return {
        name_key(name)
        for columns in (options.explicit, options.remembered)
        for name in columns.source + columns.target
        if not name.lstrip("#").isdecimal()
    }


def _score_candidates(
    rows: dict[int, list[str]], options: ReadOptions
) -> tuple[dict[int, _RowScore], list[int]]:
    """Score the rows down to the first that is data. Return the scores, and the full rows' indices.

    A row is full if it has over half the typical number of non-blank cells, as a title has not.
    """
    widths = {i: len(nonblank_texts(row)) for i, row in rows.items()}
    typical_width = mode(reversed(widths.values()))
    scores, full = dict[int, _RowScore](), list[int]()
    for i, row in rows.items():
        if _is_form_line(row) and not count_known_names(row, options):
            continue
        scores[i] = _score_row(row, [rows[j] for j in rows if j > i], _expected_names(options))
        if 2 * widths[i] > typical_width:
            full.append(i)
            is_data = scores[i].total < 0 and (typical_width > 1 or len(full) > 1)
            if is_data or len(full) == _MAX_FULL_ROWS:
                break
    # Where most rows have one cell, a title is as full as they are.
    wide = [i for i in full if widths[i] > 1 and not scores[i].has_values]
    if wide and not count_known_names(rows[full[0]], options):
        full = [i for i in full if i >= wide[0] or widths[i] > 1]
    return scores, full


def _score_row(row: list[str], below: list[list[str]], expected: set[str]) -> _RowScore:
    below = [other for other in below if other != row]  # concatenated files repeat their header
    cells = [(text, column) for text, *column in zip_longest(row, *below, fillvalue="") if text]
    scores = [_score_cell(text, column, expected) for text, column in cells]
    return _RowScore(
        total=sum(scores),
        has_values=any(score < 0 for score in scores),
        has_short_cell=any(_is_short(text, column) for text, column in cells),
    )


def _is_short(text: str, column: list[str]) -> bool:
    """Return whether a cell is far shorter than the other texts in the column under it."""
    lengths = [len(other) for other in column if other and other != text]
    return bool(lengths) and median(lengths) >= 2.5 * len(text)


def _score_cell(text: str, column: list[str], expected: set[str]) -> int:
    """Score a cell against the `column` under it: above zero for a name, and below for a value."""
    others = [other for other in column if other and other != text]
    # The column's first cell is skipped: under the upper of two header rows, it is another name.
    is_numeric = bool(others) and all(map(is_number, others[1:] or others))
    recurs = text in column[1:]
    if len(text) <= 200 and name_key(text) in expected and not recurs:
        return 3 * _DECISIVE
    if _SENTENCE.search(re.sub(r"[(（][^()（）]*[)）]", "", text)) or len(text.encode()) > 150:
        return -_DECISIVE
    if is_number(text):  # a year or a month may be a column's name
        return -1 if is_numeric and not re.fullmatch(r"(?:19|20)\d\d年?|\d\d?月", text) else 0
    if recurs:
        return -1
    is_common = role_key(text) in COMMON_NAMES
    if is_numeric and not _PLACEHOLDER.fullmatch(text):
        return _DECISIVE if is_common or is_label(text) else _CONFIDENT
    bonus = 1 if _is_short(text, column) else 0
    if is_common:
        return 3 + bonus
    if _CLAUSE.search(text):
        return 0 if is_label(text) else -1  # 不良事件经过 could be either
    # An identifier counts only if it stands out from its column, by its length or its language.
    is_identifier = re.fullmatch(r"[A-Za-z_][A-Za-z_.]*\d?", text) and (bonus or _has_cjk(others))
    return 1 + bonus if is_label(text) or is_identifier else 0


def _has_cjk(texts: list[str]) -> bool:
    return bool(UNSPACED.search("".join(texts)))


def _is_form_line(row: list[str]) -> bool:
    """Return whether a row is of form fields like 填报单位：后勤组, each in one cell or two."""
    texts = nonblank_texts(row)
    labels = [text for text in texts if _FORM_FIELD.fullmatch(text)]
    value_cells = sum(text.endswith((":", "：")) for text in labels)
    return bool(labels) and 2 * (len(labels) + value_cells) > len(texts)


def _is_upper_row(upper: list[str], lower: list[str]) -> bool:
    """Return whether a row groups the names under it, or gives them in another language."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    groups = nonblank_texts(upper)
    spans_across = any(name and not group for group, name in pairs) or len(set(groups)) < len(
        groups
    )
    spans_down = any(group and name in ("", group) for group, name in pairs)
    translates = _has_cjk(upper) != _has_cjk(lower) and all(
        role_key(text) in COMMON_NAMES or is_label(text) for text in nonblank_texts(lower)
    )
    return (
        len(groups) > 1 and not _is_form_line(upper) and (spans_across or spans_down or translates)
    )


def _with_upper_row(row: int, rows: dict[int, list[str]]) -> Header:
    has_upper = row - 1 in rows and row in rows and _is_upper_row(rows[row - 1], rows[row])
    return Header(row, upper=row - 1 if has_upper else None)
