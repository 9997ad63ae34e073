"""CSV and TSV: read tolerantly, with the separator detected, and written for Excel."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.files import suffix_of
from zhaiyao.io.text_files import TextFile
from zhaiyao.limits import MAX_COLUMNS, MAX_LINE, check_shape
from zhaiyao.tables.cells import Cell, cell_text
from zhaiyao.tables.formats.workbooks.reading import WORKBOOK_SUFFIXES
from zhaiyao.tables.grids import grid_table
from zhaiyao.tables.headers import count_known_names
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table
from zhaiyao.text.lines import lines_of

# Each returns a fresh pass over a file.
_Blocks: TypeAlias = Callable[[], Iterator[str]]
_Rows: TypeAlias = Callable[[], Iterator[list[str]]]

_SEPARATORS = "\t,;|"
_SAMPLE_ROWS, _HEADER_ROWS = 50, 10  # the first rows, and those of them that may be the header
_BREAK_IN_CELL = re.compile(r'"(?<![^\t\n]")(?:[^"\r\n]|"")*+\n')
_ROW_ENDS = re.compile(r"\t[^\t\n]*+\n")
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?\r?\n', re.IGNORECASE)  # a first line for Excel
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# A spreadsheet could run such a text as a formula (CSV injection). Writing prevents that with a
# leading apostrophe, and reading removes it.
_FORMULA = re.compile(
    r"'*\s*(?:[=＝](?![=＝\s]*$)|[-+@－＋＠](?:"
    r".*?(?:[a-zà-žа-я][\d._]{0,4}\s*[(（]"  # a function
    r"|\|[^|!]*+!|![$a-z]|://|\\\\|\[[^\[\].]*+\.\w+\])"  # a command, or a link
    r"|(?=[ -~]*$).*?(?:\b[a-z]{1,3}\$?\d+\b|\d\s*[-+*/^&]\s*\(?\d[\d.\s)%]*$)))",  # A1, or 1+2
    re.IGNORECASE | re.DOTALL,
)
_SPACED_QUOTE = r'"(?<![^{0}\n]")(?:[^"]|"")*+"|({0} +")'  # outside any quoted field


def read_delimited(text: TextFile, options: ReadOptions) -> Table | None:
    """Read a file whose extension, options or content say that it is CSV or TSV.

    The separator is the one in the options or on a first line such as sep=;. Otherwise it is
    detected among comma, tab, semicolon and vertical bar.
    """
    suffix = suffix_of(text.name)
    if suffix in WORKBOOK_SUFFIXES and text.start.lstrip().startswith("<"):
        raise InputError(
            _(
                "{path} is an XML or HTML page with no table. Open it and save it as .xlsx.",
                path=text.name,
            )
        )
    is_named = suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES)
    if not (is_named or options.implies_grid or _looks_delimited(text, options)):
        return None
    declared = _DECLARED.match(text.start)
    separator = _validate_separator(options.separator) or (
        declared[1] if declared else _detect_separator(text, options)
    )

    def blocks() -> Iterator[str]:
        cells = 0
        for i, block in enumerate(text.blocks()):
            cells += block.count(separator)
            check_shape(text.name, cells // MAX_COLUMNS, MAX_COLUMNS)
            yield block[declared.end() :] if declared and i == 0 else block

    # A space after the separator belongs to its field, unless some field's quotes come after one.
    skip_spaces = any(re.findall(_SPACED_QUOTE.format(re.escape(separator)), text.start))
    rows = (
        _choose_tsv_parser(blocks, text.name)
        if separator == "\t"
        else partial(_parse_csv, blocks, text.name, separator, skip_spaces)
    )
    grid = text.rows(lambda: map(_unescape_formulas, rows()))
    return replace(grid_table(grid, text.name, options), separator=separator)


def write_delimited(table: Table, path: Path, separator: str | None = None) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles Chinese.

    The default separator is a comma, or a semicolon if the input had that: an Excel that saves
    with semicolons expects them.
    """
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator or (";" if table.separator == ";" else ","))
        writer.writerows(map(_escape_formula, row) for row in table.grid)


def _looks_delimited(text: TextFile, options: ReadOptions) -> bool:
    """Return whether tabs or a header show a file to be a table, and not one document per line."""
    has_tabs = any("\t" in block for block in text.blocks())
    if has_tabs and (_has_breaks_in_cells(text.blocks) or _is_rectangular(_split(text.blocks))):
        return True
    return any(
        len(row) > 1 and count_known_names(row, options) > 1
        for separator in _SEPARATORS
        for row in _sample_rows(text, separator)[:_HEADER_ROWS]
    )


def _validate_separator(separator: str | None) -> str | None:
    separator = "\t" if separator and separator.lower() in ("tab", "\\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(
            _(
                "The separator cannot be {given}. Give one character, or tab.",
                given=repr(separator),
            )
        )
    return separator


def _has_breaks_in_cells(blocks: _Blocks) -> bool:
    """Excel ends a row with CR LF, and breaks a line inside a quoted cell with LF alone."""
    return any("\r\n" in block for block in blocks()) and any(map(_BREAK_IN_CELL.search, blocks()))


def _is_rectangular(rows: Iterable[list[str]]) -> bool:
    """Return whether all rows have the same two or more fields, ignoring a trailing tab."""
    nonblank = (row for row in rows if any(map(str.strip, row)))
    first = next(nonblank, [""])
    width = len(first) - 1 if len(first) > 2 and not first[-1] else len(first)
    return width > 1 and all(len(row) >= width and not any(row[len(first) :]) for row in nonblank)


def _choose_tsv_parser(blocks: _Blocks, path: Path) -> _Rows:
    """Choose between CSV quoting and plain splitting, since a quote in TSV may be literal text.

    If each line under any title is a whole row, quotes are literal unless every field that opens
    with one is quoted properly.
    """
    split = partial(_split, blocks)
    parse = partial(_parse_csv, blocks, path, "\t")
    if not any('"' in block for block in blocks()):
        return split
    if _has_breaks_in_cells(blocks):
        with suppress(InputError):
            deque(parse(), maxlen=0)  # parses every row
            return parse
    if all(_QUOTED.fullmatch(field) for row in split() for field in row if field[:1] == '"'):
        return lambda: (
            [field[1:-1].replace('""', '"') if field[:1] == '"' else field for field in row]
            for row in split()
        )
    if _is_rectangular(dropwhile(lambda row: len(row) == 1, split())):
        return split
    try:
        ambiguous = [n for n, row in enumerate(parse(), 1) if any(map(_ROW_ENDS.search, row))]
    except InputError:
        return split
    if ambiguous:
        raise InputError(
            _(
                "{path}, row {number}: a quote here could be text, or could join several lines "
                "into one cell. Give every line the same number of tabs, or save it as csv or "
                "xlsx.",
                path=path,
                number=ambiguous[0],
            )
        )
    return parse


def _detect_separator(text: TextFile, options: ReadOptions) -> str:
    """Prefer the separator that reveals a header, and then one that gives rows of one width."""

    def score(separator: str) -> tuple[int, float]:
        if not (sample := _sample_rows(text, separator)):
            return 0, 0
        names, width = max((count_known_names(r, options), len(r)) for r in sample[:_HEADER_ROWS])
        if names:
            return names, width
        width, count = Counter(map(len, sample)).most_common(1)[0]
        return 0, (count / len(sample) if width > 1 and count > 0.7 * len(sample) else 0)

    # The first wins a tie.
    return max(f",{_SEPARATORS}" if suffix_of(text.name) == ".csv" else _SEPARATORS, key=score)


def _sample_rows(text: TextFile, separator: str) -> list[list[str]]:
    rows = _csv_reader([text.start], separator, strict=False, skip_spaces=separator != "\t")
    return list(islice(filter(None, rows), _SAMPLE_ROWS))


def _split(blocks: _Blocks) -> Iterator[list[str]]:
    """Split lines at tabs, with no quoting."""
    return (line.split("\t") for block in blocks() for line in lines_of(block))


def _parse_csv(
    blocks: _Blocks, path: Path, separator: str, skip_spaces: bool = False
) -> Iterator[list[str]]:
    number = 1
    try:
        for row in _csv_reader(blocks(), separator, strict=True, skip_spaces=skip_spaces):
            yield row
            number += 1
    except csv.Error:
        raise InputError(
            _(
                "{path}, row {number}: a field opens with a quote that does not close at its end. "
                'Put the whole field in quotes, and write each quote inside it as "".',
                path=path,
                number=number,
            )
        ) from None


def _csv_reader(
    blocks: Iterable[str], separator: str, strict: bool, skip_spaces: bool
) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_LINE)
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=skip_spaces)


def _escape_formula(cell: Cell) -> str:
    text = cell_text(cell)
    return f"'{text}" if isinstance(cell, str) and _FORMULA.match(text) else text


def _unescape_formulas(row: list[str]) -> list[Cell]:
    return [text[1:] if text.startswith("'") and _FORMULA.match(text) else text for text in row]
