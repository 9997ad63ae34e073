"""A table's usable rows, as pairs."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

from zhaiyao.config.tasks import Task
from zhaiyao.data.pairs import Pair, Pairs
from zhaiyao.errors import InputError, count_of
from zhaiyao.limits import check_lengths
from zhaiyao.results import Finding
from zhaiyao.tables.cells import SHEET_ERRORS, filled, references_in, stripped
from zhaiyao.tables.columns import choose_columns, find_column, remember
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.table import Table
from zhaiyao.text.tidying import has_html, is_tidy, tidy

log = logging.getLogger(__name__)

_NOTES = {
    "empty": ("Skipped {rows} with an empty source or target.", "Fill them in, or leave them."),
    "header": ("Skipped {rows} where the header is repeated.", "They can stay."),
    "html": (
        "There are HTML tags or entities in {rows}.",
        "They are read as the text that they show.",
    ),
    "several targets": (
        "Training takes the first of the several references in {rows}.",
        "If they are the sentences of one summary, join them.",
    ),
}


class Rows(NamedTuple):
    """A table's usable rows, the columns that they came from, and what is wrong with them."""

    pairs: Pairs
    columns: Columns
    findings: list[Finding]

    def warn(self) -> None:
        """Tell what is serious."""
        for finding in self.findings:
            if finding.serious:
                log.warning("%s", finding)


def read_rows(
    table: Table,
    layout: ReadOptions,
    task: Task = Task.SUMMARIZE,
    group: str | int | None = None,
    for_training: Pairs | None = None,
    tidied: bool = True,
) -> Rows:
    """Return the rows that have a source and a target. A language model's have only a source.

    Rows that are for training go into the given pairs, each with its first target.
    """
    paired, pairs = task.is_seq2seq, Pairs() if for_training is None else for_training
    if not paired and (layout.given.target or layout.target_file):
        raise InputError("A language model has no targets. Name its column with --source.")
    source, target = choose_columns(table, layout, with_target=paired)
    if for_training is not None and len(target) > 1:
        raise InputError("Training takes one target a row. Give --target once.")
    grouping = [] if group is None else [find_column(table, group)]
    noted = defaultdict[str, list[int]](list)
    for part in table.parts():
        usable, sides = [], (part.texts(source), targets_of(part, target))
        untidy = paired and tidied and not is_tidy(chain(sides[0], *sides[1]))
        for row, number, text, targets in zip(part.rows, part.numbers, *sides, strict=True):
            if untidy:
                if has_html(" ".join([text, *targets])):
                    noted["html"].append(number)
                text, targets = tidy(text), list(filter(None, map(tidy, targets)))
            if text and len(targets) > 1 and for_training is not None:
                noted["several targets"].append(number)
                targets = targets[:1]
            if text and (targets or not paired):
                usable.append(Pair(number, text, targets))
            elif paired and filled(row):
                noted["header" if table.is_header(row) else "empty"].append(number)
        groups = part.texts(grouping) if grouping else []
        pairs.add(usable, groups and [groups[pair.number - part.first_row] for pair in usable])
    if not pairs:
        lacking = "both a source and a target" if paired else "a text"
        raise InputError(f"No row of {table.name} has {lacking}.")

    findings = list(table.findings)
    for kind, (message, remedy) in _NOTES.items():
        if numbers := noted[kind]:
            message = message.format(rows=f"{count_of(len(numbers), 'row')} of {table.name}")
            findings.append(Finding(kind, message, remedy, numbers, serious=kind != "html"))
    return Rows(pairs, remember(table, source, target), findings)


def targets_of(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """Return each row's targets. An error such as #N/A, from a failed lookup, is none."""
    rows: list[list[str]] = [[] for _ in table.rows]
    for cells in map(table.cells, columns):
        if texts := stripped(cells):
            found = [[text] if text else [] for text in texts]
        else:
            found = list(map(references_in, cells))
            texts = [max(parts, key=len, default="") for parts in found]
        check_lengths(table.name, texts, table.numbers)
        for targets, parts in zip(rows, found, strict=True):
            targets += filterfalse(SHEET_ERRORS.__contains__, parts)
    return rows
