"""Finding a table's header: the row, above the first row of data, that reads most like names.

Each cell is weighed against the column under it. It counts for a header if it is a name that the
user gave, a usual one, or a label, and against one if it is like that column's values.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median, mode
from typing import NamedTuple

from zhaiyao.tables.cells import Cell, Grid, filled, joined_text
from zhaiyao.tables.names import USUAL_NAMES, is_label, name_key, role_key
from zhaiyao.tables.options import ReadOptions
from zhaiyao.text.units import UNSPACED

_TOP_ROWS = 30  # that are not blank
_MOST_FULL_ROWS = 4  # that may be the header, if no row shows itself to be data
_SURE, _DECISIVE = 2, 10  # weights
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


class _Reading(NamedTuple):
    """How far a row reads like names. `short` says that a cell stands above far longer texts."""

    weight: int
    values: int  # cells that read like values
    short: bool


def find_header(grid: Grid, layout: ReadOptions) -> Header | None:
    """Return where the header is, or None if there is none."""
    if layout.header is False:
        return None
    top = top_of(grid, layout)
    rows = {i: list(map(joined_text, row)) for i, row in enumerate(top) if filled(row)}
    if layout.header_row:
        return _with_upper(layout.header_row - 1, rows)
    if not rows:
        return None

    usual = mode(reversed([len(filled(row)) for row in rows.values()]))
    readings, full = dict[int, _Reading](), list[int]()
    for i, row in rows.items():
        if _is_form_line(row) and not familiarity(row, layout):
            continue
        readings[i] = _read(row, [rows[j] for j in rows if j > i], layout)
        if 2 * len(filled(row)) > usual:
            full.append(i)
            is_data = readings[i].weight < 0 and (usual > 1 or len(full) > 1)
            if is_data or len(full) == _MOST_FULL_ROWS:
                break
    # Where most rows have one cell, a title is as full as they are.
    wide = [i for i in full if len(filled(rows[i])) > 1 and not readings[i].values]
    if wide and not familiarity(rows[full[0]], layout):
        full = [i for i in full if i >= wide[0] or len(filled(rows[i])) > 1]
    first = full[0] if full else next(iter(rows))

    def is_sure(i: int) -> bool:
        """A title or a row under the first full one needs more: a usual name, or several labels."""
        needed = _SURE if i == first or (i in full and not readings[i].values) else _DECISIVE
        return readings[i].weight >= needed or (i < first and familiarity(rows[i], layout) > 1)

    if sure := list(filter(is_sure, readings)):
        best = max(sure, key=lambda i: (i in full, readings[i].weight, i))
        lower = best + 1 in sure and _is_upper(rows[best], rows[best + 1])
        return _with_upper(best + lower, rows)
    reading = readings.get(first, _Reading(0, 1, False))
    if layout.header or (reading.short and not reading.values):
        return Header(first, guessed=not layout.header)
    return None


def top_of(records: Iterable[list[Cell]], layout: ReadOptions) -> Grid:
    """Return all the rows that `find_header` looks at."""
    top, count = list[list[Cell]](), 0
    for row in records:
        top.append(row)
        if (count := count + bool(filled(row))) >= _TOP_ROWS and len(top) > (
            layout.header_row or 0
        ):
            break
    return top


def familiarity(row: Sequence[Cell], layout: ReadOptions) -> int:
    """Count a row's usual names, and twice those that the user gave."""
    texts, asked = filled(row), _asked(layout)
    named = {text for text in texts if len(text) <= 200 and name_key(text) in asked}
    return 2 * len(named) + len(
        {role_key(text) for text in texts if text not in named} & USUAL_NAMES
    )


def is_number(text: str) -> bool:
    """Say whether a text is a number, an amount of money, a date or a time."""
    return bool(re.fullmatch(r"[-+]?[¥$€]?\d[\d.,:/ 年月日时分秒T-]*%?", text))


def _asked(layout: ReadOptions) -> set[str]:
    sides = (*vars(layout.given).values(), *vars(layout.remembered).values())
    return {name_key(name) for side in sides for name in side if not name.lstrip("#").isdecimal()}


def _read(row: list[str], below: list[list[str]], layout: ReadOptions) -> _Reading:
    below = [other for other in below if other != row]  # joined files repeat their header
    weight, values, short, asked = 0, 0, False, _asked(layout)
    for text, *column in zip_longest(row, *below, fillvalue=""):
        if not text:
            continue
        # Under the upper of two header rows comes another name.
        others = [each for each in column if each and each != text]
        numeric = bool(others) and all(map(is_number, others[1:] or others))
        recurs = text in column[1:]
        longer = bool(others) and median(map(len, others)) >= 2.5 * len(text)
        own = _weight(text, numeric, longer, recurs, bool(UNSPACED.search("".join(others))), asked)
        weight, values, short = weight + own, values + (own < 0), short or longer
    return _Reading(weight, values, short)


def _weight(
    text: str, numeric: bool, longer: bool, recurs: bool, chinese: bool, asked: set[str]
) -> int:
    """Weigh a cell whose column is `numeric`, has `longer` or `chinese` texts, or has it again."""
    if len(text) <= 200 and name_key(text) in asked and not recurs:
        return 3 * _DECISIVE
    if _SENTENCE.search(re.sub(r"[(（][^()（）]*[)）]", "", text)) or len(text.encode()) > 150:
        return -_DECISIVE
    if is_number(text):
        return -(numeric and not re.fullmatch(r"(?:19|20)\d\d年?|\d\d?月", text))
    if recurs:
        return -1
    usual = role_key(text) in USUAL_NAMES
    if numeric and not _PLACEHOLDER.fullmatch(text):
        return _DECISIVE if usual or is_label(text) else _SURE
    if usual:
        return 3 + longer
    if _CLAUSE.search(text):
        return 0 if is_label(text) else -1  # 不良事件经过 could be either
    identifier = re.fullmatch(r"[A-Za-z_][A-Za-z_.]*\d?", text) and (chinese or longer)
    return (1 + longer) * bool(is_label(text) or identifier)


def _is_form_line(row: list[str]) -> bool:
    """Say whether a row is like 填报单位：后勤组, in one cell or in two."""
    texts = filled(row)
    labels = [text for text in texts if _FORM_FIELD.fullmatch(text)]
    apart = sum(text.endswith((":", "：")) for text in labels)
    return bool(labels) and 2 * (len(labels) + apart) > len(texts)


def _is_upper(upper: list[str], lower: list[str]) -> bool:
    """Say whether a row groups the names under it, or gives them in another language."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    spans = any(not a for a, b in pairs if b) or len(set(filled(upper))) < len(filled(upper))
    reaches_down = any(a and b in ("", a) for a, b in pairs)
    translates = all(role_key(text) in USUAL_NAMES or is_label(text) for text in filled(lower))
    languages = bool(UNSPACED.search("".join(upper))) != bool(UNSPACED.search("".join(lower)))
    plain = len(filled(upper)) > 1 and not _is_form_line(upper)
    return plain and (spans or reaches_down or (translates and languages))


def _with_upper(row: int, rows: dict[int, list[str]]) -> Header:
    two = row - 1 in rows and row in rows and _is_upper(rows[row - 1], rows[row])
    return Header(row, row - 1 if two else None)
