"""CSV and TSV, read as people save them and written for Excel."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TypeAlias

from zhaiyao.errors import InputError
from zhaiyao.io.files import format_of
from zhaiyao.io.text_files import Text
from zhaiyao.limits import MAX_COLUMNS, MAX_LINE, check_shape
from zhaiyao.tables.cells import Cell, cell_text
from zhaiyao.tables.headers import familiarity
from zhaiyao.tables.options import ReadOptions
from zhaiyao.text.lines import lines_of

Records: TypeAlias = Callable[[], Iterator[list[Cell]]]
_Blocks: TypeAlias = Callable[[], Iterator[str]]
_Parser: TypeAlias = Callable[[Iterable[str], Path, str], Iterator[list[str]]]

_SEPARATORS = "\t,;|"
_TITLE_ROWS = 10
_BREAK_IN_CELL = re.compile(r'"(?<![^\t\n]")(?:[^"\r\n]|"")*+\n')
_ROW_ENDS = re.compile(r"\t[^\t\n]*+\n")
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?\r?\n', re.IGNORECASE)  # a first line for Excel
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# A spreadsheet could run such a text. An apostrophe before it stops that, and reading removes it.
_FORMULA = re.compile(
    r"'*\s*(?:[=＝](?![=＝\s]*$)|[-+@－＋＠](?:"
    r".*?(?:[a-zà-žа-я][\d._]{0,4}\s*[(（]"  # a function
    r"|\|[^|!]*+!|![$a-z]|://|\\\\|\[[^\[\].]*+\.\w+\])"  # a command, or a link
    r"|(?=[ -~]*$).*?(?:\b[a-z]{1,3}\$?\d+\b|\d\s*[-+*/^&]\s*\(?\d[\d.\s)%]*$)))",  # A1, or 1+2
    re.IGNORECASE | re.DOTALL,
)
_SPACED_QUOTE = r'"(?<![^{0}\n]")(?:[^"]|"")*+"|({0} +")'  # outside a quoted field


def parse_delimited(text: Text, layout: ReadOptions) -> tuple[Records, str]:
    """Return a table's records and its separator: a comma, tab, semicolon or bar, or as given."""
    declared = _DECLARED.match(text.start)
    separator = _given(layout.separator) or (
        declared[1] if declared else _choose_separator(text, layout)
    )

    def blocks() -> Iterator[str]:
        cells = 0
        for i, block in enumerate(text.blocks()):
            cells += block.count(separator)
            check_shape(text.name, cells // MAX_COLUMNS, MAX_COLUMNS)
            yield block[declared.end() :] if declared and not i else block

    # A space after the separator belongs to its field, unless some field's quotes come after one.
    spaced = any(re.findall(_SPACED_QUOTE.format(re.escape(separator)), text.start))
    parse = _tabbed_parser(blocks, text.name) if separator == "\t" else partial(_parse, skip=spaced)
    return lambda: map(_unguarded, parse(blocks(), text.name, separator)), separator


def is_table(text: Text, layout: ReadOptions) -> bool:
    """Say whether a text file is a table, by its tabs or its header, and not a document a line."""
    if text.has("\t") and (_has_breaks_in_cells(text.blocks) or _even(_split(text.blocks()))):
        return True
    tops = (row for separator in _SEPARATORS for row in _sample(text, separator)[:_TITLE_ROWS])
    return any(len(row) > 1 and familiarity(row, layout) > 1 for row in tops)


def write_delimited(grid: Iterable[list[Cell]], path: Path, separator: str) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(_guard, row) for row in grid)


def _given(separator: str | None) -> str | None:
    separator = "\t" if separator and separator.lower() in ("tab", "\\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator cannot be {separator!r}. Give one character, or tab.")
    return separator


def _has_breaks_in_cells(blocks: _Blocks) -> bool:
    """Excel ends a row with CR LF, and breaks a line inside a quoted cell with LF alone."""
    return any("\r\n" in block for block in blocks()) and any(map(_BREAK_IN_CELL.search, blocks()))


def _even(records: Iterable[list[str]]) -> bool:
    """Say whether all lines hold as many fields, two or more, but for a tab at the end."""
    filled = (record for record in records if any(map(str.strip, record)))
    first = next(filled, [""])
    width = len(first) - (len(first) > 2 and not first[-1])
    return width > 1 and all(len(each) >= width and not any(each[len(first) :]) for each in filled)


def _tabbed_parser(blocks: _Blocks, path: Path) -> _Parser:
    """Choose how to read a file in which a quote may be text, which a CSV parser would not see.

    If each line under any title is a whole row, a quote is text unless every field that opens with
    one is quoted properly.
    """
    if not any('"' in block for block in blocks()):
        return _split
    if _has_breaks_in_cells(blocks):
        with suppress(InputError):
            deque(_parse(blocks(), path, "\t"), 0)
            return _parse
    if all(_QUOTED.fullmatch(f) for record in _split(blocks()) for f in record if f[:1] == '"'):
        return _split_unquoted
    if _even(dropwhile(lambda record: len(record) == 1, _split(blocks()))):
        return _split
    try:
        records = enumerate(_parse(blocks(), path, "\t"), 1)
        doubtful = [number for number, record in records if any(map(_ROW_ENDS.search, record))]
    except InputError:
        return _split
    if doubtful:
        raise InputError(
            f"{path}, row {doubtful[0]}: a quote here could be text, or could join several lines "
            "into one cell. Give every line the same number of tabs, or save it as csv or xlsx."
        )
    return _parse


def _choose_separator(text: Text, layout: ReadOptions) -> str:
    """Prefer the separator that reveals a header, and then one that gives rows of one width."""

    def merit(separator: str) -> tuple[int, float]:
        if not (sample := _sample(text, separator)):
            return 0, 0
        if (header := max((familiarity(row, layout), len(row)) for row in sample[:_TITLE_ROWS]))[0]:
            return header
        width, count = Counter(map(len, sample)).most_common(1)[0]
        return 0, count / len(sample) if width > 1 and count > 0.7 * len(sample) else 0

    return max("," * (format_of(text.name) == ".csv") + _SEPARATORS, key=merit)


def _sample(text: Text, separator: str) -> list[list[str]]:
    return list(
        islice(
            filter(None, _reader([text.start], separator, strict=False, skip=separator != "\t")), 50
        )
    )


def _split(blocks: Iterable[str], *_: object) -> Iterator[list[str]]:
    return (line.split("\t") for block in blocks for line in lines_of(block))


def _split_unquoted(blocks: Iterable[str], *_: object) -> Iterator[list[str]]:
    return ([f[1:-1].replace('""', '"') if f[:1] == '"' else f for f in r] for r in _split(blocks))


def _parse(
    blocks: Iterable[str], path: Path, separator: str, skip: bool = False
) -> Iterator[list[str]]:
    number = 1
    try:
        for record in _reader(blocks, separator, strict=True, skip=skip):
            yield record
            number += 1
    except csv.Error:
        raise InputError(
            f"{path}, row {number}: a field opens with a quote that does not close at its end. "
            'Put the whole field in quotes, and write each quote inside it as "".'
        ) from None


def _reader(blocks: Iterable[str], separator: str, strict: bool, skip: bool) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_LINE)
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=skip)


def _guard(cell: Cell) -> str:
    text = cell_text(cell)
    return f"'{text}" if isinstance(cell, str) and _FORMULA.match(text) else text


def _unguarded(record: list[str]) -> list[Cell]:
    return [f[1:] if f.startswith("'") and _FORMULA.match(f) else f for f in record]
