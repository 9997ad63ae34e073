"""CSV and TSV, read as people save them and written for Excel."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from zhaiyao.data.headers import familiarity, is_number
from zhaiyao.data.table import Cell, Grid, Layout, cell_text
from zhaiyao.errors import InputError
from zhaiyao.text.lines import lines_of

_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# A spreadsheet would run such a text. An apostrophe before it stops that, and reading removes it.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def parse_delimited(text: str, path: Path, layout: Layout) -> Grid:
    """Return the records of a table whose separator is a comma, tab, semicolon or bar."""
    separator = _choose_separator(text, path, layout)
    by_line = separator == "\t" and not _has_breaks_in_cells(text) and _tabbed_lines(text)
    records = by_line or _parse(text, path, separator)
    return [[_unguard(field) for field in record] for record in records]


def is_tabbed(text: str) -> bool:
    """Say whether a text file is a tab-separated table, and not one document a line."""
    return "\t" in text and bool(_tabbed_lines(text) or _has_breaks_in_cells(text))


def write_delimited(grid: Grid, path: Path, separator: str) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(_guard, row) for row in grid)


def _has_breaks_in_cells(text: str) -> bool:
    """Excel ends a row with CR LF, and breaks a line inside a quoted cell with LF alone."""
    return "\r\n" in text and bool(re.search(r'(?<![^\t\n])"(?:[^"\r\n]|"")*+\n', text))


def _tabbed_lines(text: str) -> list[list[str]] | None:
    """Return each line's fields, if all lines hold the same number of them, two or more.

    Such a file needs no quoting, so a quote in it is text, unless every field that opens with one
    is quoted properly. A CSV parser would silently merge rows at a bare quote.
    """
    records = [line.split("\t") for line in lines_of(text)]
    widths = [len(record) for record in records if any(map(str.strip, record))]
    if not widths or min(widths) != max(widths) or widths[0] < 2:
        return None
    if all(_QUOTED.fullmatch(f) for record in records for f in record if f.startswith('"')):
        return [[f[1:-1].replace('""', '"') if f[:1] == '"' else f for f in r] for r in records]
    return records


def _choose_separator(text: str, path: Path, layout: Layout) -> str:
    """Prefer the separator that reveals a header, and then one that gives rows of one width."""

    def merit(separator: str) -> tuple[int, float]:
        sample = list(islice(filter(None, _reader(text[:500_000], separator, strict=False)), 50))
        if not sample:
            return 0, 0
        if (header := max((familiarity(row, layout), len(row)) for row in sample[:10]))[0]:
            return header
        width, count = Counter(map(len, sample)).most_common(1)[0]
        return 0, count / len(sample) if width > 1 and count > 0.7 * len(sample) else 0

    return max("\t,;|" if path.suffix.lower() != ".csv" else ",\t;|", key=merit)


def _parse(text: str, path: Path, separator: str) -> list[list[str]]:
    records: list[list[str]] = []
    try:
        records.extend(_reader(text, separator, strict=True))
    except csv.Error:
        if separator == "\t":
            return [line.split("\t") for line in lines_of(text)]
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
