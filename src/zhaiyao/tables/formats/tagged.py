"""Text files in which each field has a tag: the LCSTS corpus, and bibliographic exports."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from zhaiyao.io.text_files import TextFile
from zhaiyao.tables.formats.records import records_table
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.table import Table
from zhaiyao.text.units import UNSPACED


class _Format(NamedTuple):
    """A bibliographic format."""

    start: str  # a pattern for the start of a file
    field: str  # a pattern for a field's first line, whose groups are the tag and the value
    names: dict[str, str]  # column names for some tags


_RIS_NAMES = {"TI": "title", "T1": "title", "AB": "abstract", "N2": "abstract"}
_FORMATS = (
    # Web of Science
    _Format(r"(?:FN .*\s+VR .*\s+)?PT [A-Z]\r?\n", r"(?!FN|VR|ER|EF)([A-Z][A-Z\d]) (.*)", {}),
    # RIS
    _Format(r"TY  - ", r"(?!ER)([A-Z][A-Z\d])  - ?(.*)", _RIS_NAMES),
    # RefWorks
    _Format(r"RT [A-Z][A-Za-z ,/]*\r?\n(?!RT)[A-Z][A-Z\d] ", r"([A-Z][A-Z\d]) (.*)", _RIS_NAMES),
    # EndNote
    _Format(r"%0 ", r"%(\S) (.*)", {"T": "title", "X": "abstract"}),
    # NoteExpress
    _Format(r"\{Reference Type\}: ", r"\{([^{}]+)\}: ?(.*)", {}),
    # CNKI
    _Format(r"(?:SrcDatabase-来源库|Title-题名)[:：]", r"([A-Za-z]+-\w+)[:：] ?(.*)", {}),
)
_END = re.compile(r"E[RF](?:  -)?\s*")
_LCSTS_START = re.compile(r"\s*<doc id=[^>]*>\s*<\w+>")
_LCSTS_FIELD = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)


def read_tagged(text: TextFile, options: ReadOptions) -> Table | None:
    """Read a file that starts as one of these formats does."""
    if options.implies_grid:
        return None
    if _LCSTS_START.match(text.start):
        return records_table(
            text.rows(lambda: map(_lcsts_record, _lcsts_docs(text))), str(text.name)
        )
    format = next((known for known in _FORMATS if re.match(known.start, text.start.lstrip())), None)
    return (
        records_table(text.rows(lambda: _records(text, format)), str(text.name)) if format else None
    )


def _lcsts_docs(text: TextFile) -> Iterator[list[str]]:
    """Yield the lines of each <doc>. LCSTS looks like XML, but its texts contain bare < and &."""
    lines: list[str] = []
    for line in map(str.strip, text.lines()):
        if line.startswith("<doc id=") and any(lines):
            yield lines
            lines = []
        lines.append(line)
    yield lines


def _lcsts_record(lines: list[str]) -> dict[str, str]:
    return {tag: value.strip() for tag, value in _LCSTS_FIELD.findall("\n".join(lines))}


def _records(text: TextFile, format: _Format) -> Iterator[dict[str, str]]:
    """Yield the records. Each begins with the file's first tag. Untagged lines continue a field."""
    field, record = re.compile(format.field), dict[str, str]()
    first_tag = key = ""
    for line in text.lines():
        if match := field.fullmatch(line):
            first_tag = first_tag or match[1]
            if match[1] == first_tag and record:
                yield record
                record = {}
            key = format.names.get(match[1], match[1])
            record[key] = "; ".join(filter(None, [record.get(key), match[2].strip()]))
        elif _END.fullmatch(line):
            key = ""
        elif key and (continuation := line.strip()):
            record[key] += continuation if UNSPACED.match(continuation) else f" {continuation}"
    yield record
