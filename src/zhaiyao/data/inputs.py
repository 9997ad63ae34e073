"""The rows that a user names for training: read and examined once, and then from the cache."""

import logging
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from zhaiyao.config.tasks import Task
from zhaiyao.data.cache import cache_folder, cached, in_use, key_of, peek
from zhaiyao.data.findings import examine, examine_valid
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.rows import Rows, read_rows
from zhaiyao.errors import InputError
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.io.files import content_of
from zhaiyao.results import Finding
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import Data, files_of, read_table

log = logging.getLogger(__name__)


class Corpus(NamedTuple):
    """The rows of the data, with the findings of any validation table too, and that one's pairs.

    `digest` stands for the data's texts, and `key` for them in the cache, if they are there.
    """

    rows: Rows
    valid: Pairs | None
    digest: str
    key: str | None


@dataclass(frozen=True)
class Inputs:
    """Where the rows come from, as the user said it."""

    data: Data
    layout: ReadOptions
    group: str | int | None = None
    valid: Data | None = None
    valid_sheet: str | None = None
    valid_target_file: str | Path | None = None
    tidied: bool = True  # see `text.tidying`

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the data, and the options for reading it, out of a workflow's arguments."""
        named = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        return cls(layout=ReadOptions.from_arguments(arguments), **named)

    def for_model(self, task: Task, remembered: Columns) -> Self:
        """As `ReadOptions.for_model`."""
        return replace(self, layout=self.layout.for_model(task, remembered))

    @property
    def files(self) -> list[Path]:
        """The files that are read."""
        valid = replace(self.layout, target_file=self.valid_target_file)
        return files_of(self.data, self.layout) + files_of(
            () if self.valid is None else self.valid, valid
        )

    def __post_init__(self) -> None:
        if self.valid is None and (self.valid_sheet or self.valid_target_file):
            raise InputError("--valid-sheet and --valid-target-file need --valid.")
        if self.valid is not None and self.group is not None:
            raise InputError(
                "--group says how to hold rows out, and with --valid none are held out."
            )

    def read(self, task: Task, keep: bool = True) -> Corpus:
        """Read and examine the rows. Those of a large file go into the cache, if it may `keep`."""
        rows = (corpus := _read(self, task, keep)).rows
        if self.valid is None:
            return corpus
        layout = replace(self.layout, sheet=self.valid_sheet, target_file=self.valid_target_file)
        layout = layout.for_model(task, rows.columns)
        table = read_table(self.valid, layout)
        valid = read_rows(table, layout, task, tidied=self.tidied)
        rows.findings.extend(replace(finding, table=table.name) for finding in valid.findings)
        rows.findings.extend(examine_valid(valid.pairs, rows.pairs, table.name))
        return corpus._replace(valid=valid.pairs)


def _read(inputs: Inputs, task: Task, keep: bool) -> Corpus:
    data, layout, group, tidied = inputs.data, inputs.layout, inputs.group, inputs.tidied
    content = content_of(data) if isinstance(data, str | os.PathLike) else None
    targets = content_of(layout.target_file) if layout.target_file else None
    layout, key = replace(layout, target_file=targets), None
    if keep and content and not content.small:
        told = replace(layout, target_file=None, remembered=Columns())
        facts = content.name, targets and targets.digest, task, group, tidied, told
        key = key_of(content.digest, *facts)
        # A run that goes on remembers its columns, and they may be those that it found at first.
        found = Columns.of(**(peek("rows", key) or {}).get("columns", {}))
        if layout.remembered not in (Columns(), found):
            key = key_of(key, layout.remembered)

    def build(store: ArrayStore) -> dict[str, Any]:
        if key and in_use():
            log.info(
                "The text of %s is kept in a private cache in %s, so that the next run starts "
                "sooner. `zhaiyao cache --clear` removes it.",
                *(data, cache_folder()),
            )
        table = read_table(content or data, layout)
        rows = read_rows(table, layout, task, group, Pairs(store), tidied)
        findings = [*rows.findings, *examine(rows.pairs, task)]
        columns, digest = asdict(rows.columns), rows.pairs.digest
        return {"columns": columns, "findings": list(map(vars, findings)), "digest": digest}

    store, about, reused = cached("rows", key, build)
    if reused:
        columns = " -> ".join(" + ".join(side) for side in about["columns"].values() if side)
        log.info("Taking the rows of %s (%s) from the cache in %s.", data, columns, cache_folder())
    findings = [Finding(**finding) for finding in about["findings"]]
    rows = Rows(Pairs(store), Columns.of(**about["columns"]), findings)
    return Corpus(rows, None, about["digest"], key)
