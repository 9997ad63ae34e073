"""Text files whose lines are tagged with their fields: LCSTS, and bibliographic exports."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from zhaiyao.io.text_files import Text
from zhaiyao.text.units import UNSPACED


class _Format(NamedTuple):
    """How a file begins, a line that opens a field, and usual names for some tags."""

    start: str
    field: str
    names: dict[str, str]


_NAMES = {"TI": "title", "T1": "title", "AB": "abstract", "N2": "abstract"}
_FORMATS = (
    _Format(
        r"(?:FN .*\s+VR .*\s+)?PT [A-Z]\r?\n", r"(?!FN|VR|ER|EF)([A-Z][A-Z\d]) (.*)", {}
    ),  # WoS
    _Format(r"TY  - ", r"(?!ER)([A-Z][A-Z\d])  - ?(.*)", _NAMES),  # RIS
    _Format(
        r"RT [A-Z][A-Za-z ,/]*\r?\n(?!RT)[A-Z][A-Z\d] ", r"([A-Z][A-Z\d]) (.*)", _NAMES
    ),  # RefWorks
    _Format(r"%0 ", r"%(\S) (.*)", {"T": "title", "X": "abstract"}),  # EndNote
    _Format(r"\{Reference Type\}: ", r"\{([^{}]+)\}: ?(.*)", {}),  # NoteExpress
    _Format(r"(?:SrcDatabase-来源库|Title-题名)[:：]", r"([A-Za-z]+-\w+)[:：] ?(.*)", {}),  # CNKI
)
_END = re.compile(r"E[RF](?:  -)?\s*")
_LCSTS_START = re.compile(r"\s*<doc id=[^>]*>\s*<\w+>")
_LCSTS_FIELD = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)


def parse_tagged(text: Text) -> Collection[dict[str, str]] | None:
    """Return a file's records, or None if it is in none of these formats."""
    if _LCSTS_START.match(text.start):
        return text.rows(lambda: _lcsts_records(text.lines()))
    for known in _FORMATS:
        if re.match(known.start, text.start.lstrip()):
            return text.rows(partial(_records, text, known))
    return None


def _lcsts_records(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    """It looks like XML, but its texts hold bare < and &."""

    def record(lines: list[str]) -> dict[str, str]:
        return {tag: value.strip() for tag, value in _LCSTS_FIELD.findall("\n".join(lines))}

    held: list[str] = []
    for line in map(str.strip, lines):
        if line.startswith("<doc id=") and any(held):
            yield record(held)
            held = []
        held.append(line)
    yield record(held)


def _records(text: Text, known: _Format) -> Iterator[dict[str, str]]:
    """A record begins with the file's first tag. A line with no tag goes on with its field."""
    field, record, first, key = re.compile(known.field), dict[str, str](), "", ""
    for line in text.lines():
        if found := field.fullmatch(line):
            key, first = known.names.get(found[1], found[1]), first or found[1]
            if found[1] == first and record:
                yield record
                record = {}
            record[key] = "; ".join(filter(None, [record.get(key), found[2].strip()]))
        elif _END.fullmatch(line):
            key = ""
        elif key and (more := line.strip()):
            record[key] += more if UNSPACED.match(more) else f" {more}"
    yield record
