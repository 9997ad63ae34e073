"""The rows of a run as they were read, and the joining of several tables' rows into one set."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from zhaiyao.data.cache import cached, derive_key
from zhaiyao.data.findings import few_rows, repeated_sources
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.rows import Rows
from zhaiyao.data.several import Part, in_table
from zhaiyao.errors import log
from zhaiyao.i18n import _, join_list
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.results import Finding


class LoadedData(NamedTuple):
    """The data as it was read, before any rows are held out."""

    rows: Rows  # its findings include those of the validation table
    valid: Pairs | None  # the validation table's rows, if there is one
    digest: str  # a hash of the texts of `rows`
    key: str | None  # their key in the cache, if they are cached
    name: str  # of the table
    hidden: set[int]  # the numbers of the rows, among those to validate on, that a sheet hides
    parts: Sequence[Part] = ()  # the tables, if there are several


def join(tables: Sequence[LoadedData], is_seq2seq: bool) -> LoadedData:
    """Return the tables' rows in order, numbered on from one to the next.

    The columns, which a model remembers, are those of the last table.
    """
    ends = accumulate((int(table.rows.pairs.numbers[-1]) for table in tables), initial=0)
    parts = [Part(table.name, offset) for table, offset in zip(tables, ends, strict=False)]

    def build(store: ArrayStore) -> str:
        pairs = Pairs(store)
        for table, part in zip(tables, parts, strict=True):
            pairs.extend(table.rows.pairs, part.offset)
        return pairs.digest

    # A small table has no key, and is cheap to hash.
    keys = [table.key or _contents(table) for table in tables]
    key = derive_key(next((table.key for table in tables if table.key), None), keys)
    entry = cached("rows", key, build)
    pairs = Pairs(entry.store)
    findings = [*_findings(tables), *(few_rows(pairs) if is_seq2seq else ())]
    hidden = {
        part.offset + number
        for table, part in zip(tables, parts, strict=True)
        for number in table.hidden
        if number <= table.rows.pairs.numbers[-1]
    }
    rows = Rows(pairs, tables[-1].rows.columns, findings)
    name = join_list(part.name for part in parts)
    return LoadedData(rows, None, entry.metadata, key, name, hidden, parts)


def log_numbering(parts: Sequence[Part]) -> None:
    """Say how the rows of several tables are numbered where no table is named."""
    for part in parts[1:]:
        log.info(
            _(
                "In the report's examples, row {number} is row 1 of {table}.",
                number=part.offset + 1,
                table=part.name,
            )
        )


def _contents(table: LoadedData) -> list[object]:
    pairs = table.rows.pairs
    return [table.digest, pairs.numbers.tolist(), pairs.groups.tolist()]


def _findings(tables: Sequence[LoadedData]) -> Iterator[Finding]:
    earlier = np.empty(0, np.uint64)
    for table in tables:
        own = [finding for finding in table.rows.findings if finding.kind != "few rows"]
        own += repeated_sources(table.rows.pairs, earlier, table.name)
        yield from (in_table(finding, table.name) for finding in own)
        earlier = np.sort(np.concatenate([earlier, table.rows.pairs.fingerprints]))
