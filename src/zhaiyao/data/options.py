"""The data that a user names for training. A large file is read once, and then from the cache."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from zhaiyao.config.tasks import Task
from zhaiyao.data.cache import cache_folder, cached, derive_key, is_enabled, peek
from zhaiyao.data.findings import examine, examine_valid, hidden_rows
from zhaiyao.data.joining import LoadedData, join
from zhaiyao.data.pairs import Pairs
from zhaiyao.data.rows import Rows, read_rows
from zhaiyao.data.several import options_for_each, read_each, split_files
from zhaiyao.errors import InputError, log
from zhaiyao.i18n import _, advice, language
from zhaiyao.io.disk_arrays import ArrayStore
from zhaiyao.io.files import as_input_file
from zhaiyao.results import Finding
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import Data, input_files, read_table


@dataclass(frozen=True)
class DataOptions:
    """Where the rows come from and how to read them. See `train` for the user's arguments.

    Attributes:
        labels: as for `read_rows`.
        others: the tables that come before `data`, if there are several.
    """

    data: Data
    read_options: ReadOptions
    group: str | int | None = None
    valid: Data | None = None
    valid_sheet: str | None = None
    valid_target_file: str | Path | None = None
    tidy: bool = True  # remove HTML and hard line wraps from the texts
    labels: Mapping[int, str] | None = None
    others: tuple["DataOptions", ...] = ()

    def __post_init__(self) -> None:
        if self.valid is None and (self.valid_sheet or self.valid_target_file):
            raise InputError(_("--valid-sheet and --valid-target-file need --valid."))
        if self.valid is not None and self.group is not None:
            raise InputError(
                _("--group says how to hold rows out, and with --valid none are held out.")
            )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the data, and the options for reading it, out of a workflow's arguments."""
        values = {f.name: arguments[f.name] for f in fields(cls) if f.name in arguments}
        options, files = ReadOptions.from_arguments(arguments), split_files(values.pop("data"))
        if len(files) == 1:
            return cls(files[0], options, **values)
        *others, last = zip(files, options_for_each(files, options), strict=True)
        return cls(*last, **values, others=tuple(cls(*other, **values) for other in others))

    def for_model(self, task: Task, remembered: Columns) -> Self:
        """Add what a model knows: its task, and the columns that it was trained on."""
        return replace(
            self,
            read_options=self.read_options.for_model(task, remembered),
            others=tuple(other.for_model(task, remembered) for other in self.others),
        )

    @property
    def tables(self) -> list["DataOptions"]:
        """The options of each table, in order."""
        return [*self.others, self]

    @property
    def files(self) -> list[Path]:
        """The files that are read."""
        valid_files = input_files(() if self.valid is None else self.valid, self._valid_options)
        own = [file for one in self.tables for file in input_files(one.data, one.read_options)]
        return own + valid_files

    @property
    def _valid_options(self) -> ReadOptions:
        return replace(
            self.read_options, sheet=self.valid_sheet, target_file=self.valid_target_file
        )

    def read(self, task: Task, keep: bool = True) -> LoadedData:
        """Read and check the rows. With `keep`, those of a large file go through the cache."""
        tables = [replace(table, tidy=self.tidy) for table in self.tables]
        each = read_each(
            [table.read_options for table in tables],
            lambda i, options: replace(tables[i], read_options=options)._read_data(task, keep),
            lambda loaded: loaded.rows.columns,
        )
        loaded = join(each, task.is_seq2seq) if self.others else each[0]
        if self.valid is None:
            return loaded
        options = self._valid_options.for_model(task, loaded.rows.columns)
        table = read_table(self.valid, options)
        valid = read_rows(table, options, task, tidy_texts=self.tidy)
        loaded.rows.findings.extend(replace(f, table=table.name) for f in valid.findings)
        loaded.rows.findings.extend(examine_valid(valid.pairs, loaded.rows.pairs, table.name))
        return loaded._replace(valid=valid.pairs, hidden=hidden_rows(valid.findings))

    def _read_data(self, task: Task, use_cache: bool) -> LoadedData:
        content = as_input_file(self.data) if isinstance(self.data, str | os.PathLike) else None
        targets = (
            as_input_file(self.read_options.target_file) if self.read_options.target_file else None
        )
        options = replace(self.read_options, target_file=targets)
        key = None
        if use_cache and content and not content.small:
            key = derive_key(
                content.digest,
                content.name,
                targets.digest if targets else None,
                task,
                self.group,
                self.tidy,
                replace(options, target_file=None, remembered=Columns()),
                # Findings are kept as they were worded, in this entry and in those made from it.
                language(),
                advice("command", on_page="page"),
            )
            # A resumed run remembers its columns. If those are what it detected at first, the
            # entry that it made then still applies.
            detected = Columns.of(**(peek("rows", key) or {}).get("columns", {}))
            if options.remembered not in (Columns(), detected):
                key = derive_key(key, options.remembered)

        def build(store: ArrayStore) -> dict[str, Any]:
            if key and is_enabled():
                log.info(
                    _(
                        "The text of {path} is kept in a private cache in {folder}, so that the "
                        "next run starts sooner. `zhaiyao cache --clear` removes it.",
                        path=self.data,
                        folder=cache_folder(),
                    )
                )
            table = read_table(content or self.data, options)
            rows = read_rows(table, options, task, self.group, Pairs(store), self.tidy, self.labels)
            return {
                "name": table.name,
                "columns": asdict(rows.columns),
                "findings": list(map(vars, [*rows.findings, *examine(rows.pairs, task)])),
                "digest": rows.pairs.digest,
            }

        store, metadata, hit = cached("rows", key, build)
        if hit:
            sides = (" + ".join(side) for side in metadata["columns"].values() if side)
            log.info(
                _(
                    "Taking the rows of {path} ({columns}) from the cache in {folder}.",
                    path=self.data,
                    columns=" -> ".join(sides),
                    folder=cache_folder(),
                )
            )
        findings = [Finding(**finding) for finding in metadata["findings"]]
        rows = Rows(Pairs(store), Columns.of(**metadata["columns"]), findings)
        return LoadedData(
            rows, None, metadata["digest"], key, metadata["name"], hidden_rows(findings)
        )
