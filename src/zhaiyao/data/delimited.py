"""CSV and TSV, read as people save them and written for Excel."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path

from zhaiyao.data.cells import Cell, Grid, cell_text
from zhaiyao.data.files import format_of
from zhaiyao.data.headers import familiarity, is_number
from zhaiyao.data.table import Layout
from zhaiyao.errors import InputError
from zhaiyao.limits import MAX_COLUMNS, check_shape
from zhaiyao.text.lines import lines_of

_SEPARATORS = "\t,;|"
_TITLE_ROWS = 10
_ROW_ENDS = re.compile(r"\t[^\t\n]*+\n")
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?\r?\n', re.IGNORECASE)  # a first line for Excel
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# A spreadsheet would run such a text. An apostrophe before it stops that, and reading removes it.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def parse_delimited(text: str, path: Path, layout: Layout) -> tuple[Grid, str]:
    """Return a table's records and its separator: a comma, tab, semicolon or bar, or as given."""
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    separator = _given(layout.separator) or (
        declared[1] if declared else _choose_separator(text, path, layout)
    )
    check_shape(path, text.count(separator) // MAX_COLUMNS, MAX_COLUMNS)
    records = _parse_tabbed(text, path) if separator == "\t" else _parse(text, path, separator)
    return [[_unguard(field) for field in record] for record in records], separator


def is_table(text: str, layout: Layout) -> bool:
    """Say whether a text file is a table, by its tabs or its header, and not a document a line."""
    if "\t" in text and (_has_breaks_in_cells(text) or _even(_split_at_tabs(text))):
        return True
    tops = (row for separator in _SEPARATORS for row in _sample(text, separator)[:_TITLE_ROWS])
    return any(len(row) > 1 and familiarity(row, layout) > 1 for row in tops)


def write_delimited(grid: Grid, path: Path, separator: str) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(_guard, row) for row in grid)


def _given(separator: str | None) -> str | None:
    separator = "\t" if separator and separator.lower() in ("tab", "\\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator cannot be {separator!r}. Give one character, or tab.")
    return separator


def _has_breaks_in_cells(text: str) -> bool:
    """Excel ends a row with CR LF, and breaks a line inside a quoted cell with LF alone."""
    return "\r\n" in text and bool(re.search(r'(?<![^\t\n])"(?:[^"\r\n]|"")*+\n', text))


def _split_at_tabs(text: str) -> list[list[str]]:
    return [line.split("\t") for line in lines_of(text)]


def _even(records: list[list[str]]) -> bool:
    """Say whether all lines hold the same number of fields, two or more."""
    widths = {len(record) for record in records if any(map(str.strip, record))}
    return len(widths) == 1 and widths != {1}


def _parse_tabbed(text: str, path: Path) -> list[list[str]]:
    """Read a file in which a quote may be text, where a CSV parser would silently merge rows.

    If each line under any title is a whole row, a quote is text unless every field that opens with
    one is quoted properly.
    """
    if _has_breaks_in_cells(text):
        with suppress(InputError):
            return _parse(text, path, "\t")
    lines = _split_at_tabs(text)
    if all(_QUOTED.fullmatch(f) for record in lines for f in record if f.startswith('"')):
        return [[f[1:-1].replace('""', '"') if f[:1] == '"' else f for f in r] for r in lines]
    if _even(list(dropwhile(lambda record: len(record) == 1, lines))):
        return lines
    try:
        records = _parse(text, path, "\t")
    except InputError:
        return lines
    for number, record in enumerate(records, 1):
        if any(_ROW_ENDS.search(field) for field in record):
            raise InputError(
                f"{path}, row {number}: a quote here could be text, or could join several lines "
                "into one cell. Give every line the same number of tabs, or save it as csv or xlsx."
            )
    return records


def _choose_separator(text: str, path: Path, layout: Layout) -> str:
    """Prefer the separator that reveals a header, and then one that gives rows of one width."""

    def merit(separator: str) -> tuple[int, float]:
        if not (sample := _sample(text, separator)):
            return 0, 0
        if (header := max((familiarity(row, layout), len(row)) for row in sample[:_TITLE_ROWS]))[0]:
            return header
        width, count = Counter(map(len, sample)).most_common(1)[0]
        return 0, count / len(sample) if width > 1 and count > 0.7 * len(sample) else 0

    return max("," * (format_of(path) == ".csv") + _SEPARATORS, key=merit)


def _sample(text: str, separator: str) -> list[list[str]]:
    return list(islice(filter(None, _reader(text[:500_000], separator, strict=False)), 50))


def _parse(text: str, path: Path, separator: str) -> list[list[str]]:
    records: list[list[str]] = []
    try:
        records.extend(_reader(text, separator, strict=True))
    except csv.Error:
        raise InputError(
            f"{path}, row {len(records) + 1}: a field opens with a quote that does not close at "
            'its end. Put the whole field in quotes, and write each quote inside it as "".'
        ) from None
    return records


def _reader(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=separator != "\t")


def _guard(cell: Cell) -> str:
    text = cell_text(cell)
    if not (isinstance(cell, str) and _FORMULA.match(text)):
        return text
    signed_number = is_number(text) and not re.search(r".[-/:]", text)
    return text if signed_number else f"'{text}"


def _unguard(field: str) -> str:
    return field[1:] if field.startswith("'") and _FORMULA.match(field) else field
