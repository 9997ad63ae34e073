"""The one way out: a table goes to a file in the format of the file's extension."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from zhaiyao.data.delimited import write_delimited
from zhaiyao.data.files import check_output_file, new_file
from zhaiyao.data.headers import name_key
from zhaiyao.data.records import write_jsonl
from zhaiyao.data.table import Grid, Table
from zhaiyao.errors import InputError
from zhaiyao.text.lines import as_line

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl")
_SUFFIXES = (*TABLE_SUFFIXES, ".txt")


def check_output(table: Table, path: Path, overwrite: bool, inputs: Collection[Path]) -> None:
    """Refuse, before any work is done, to write a table where it cannot go."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_SUFFIXES)}.")
    check_output_file(path, overwrite, inputs)
    if path.suffix.lower() == ".xlsx":
        from zhaiyao.data import xlsx  # openpyxl is slow to import

        xlsx.check_fits(table)


def write_predictions(table: Table, predictions: Sequence[Sequence[str]], path: Path) -> None:
    """Write a table with each row's predictions as new columns. Text holds them alone."""
    if path.suffix.lower() == ".txt":
        with new_file(path) as draft:
            draft.write_text("".join(f"{as_line(row)}\n" for row in predictions), "utf-8")
        return
    added = len(predictions[0])
    header = table.header or ([""] * table.width if path.suffix.lower() == ".jsonl" else None)
    rows: Grid = [[*row, *texts] for row, texts in zip(table.rows, predictions, strict=True)]
    header = header and header + _free_names(header, added)
    write_table(replace(table, header=header, rows=rows), path, added)


def write_table(table: Table, path: Path, added: int = 0) -> None:
    """Write a table. If it came from an xlsx workbook, its `added` last columns join a copy."""
    with new_file(path) as draft:
        match path.suffix.lower():
            case ".xlsx":
                from zhaiyao.data import xlsx

                xlsx.write_xlsx(table, added, draft)
            case ".jsonl":
                write_jsonl(table, draft)
            case suffix:
                write_delimited(table.grid, draft, "," if suffix == ".csv" else "\t")


def _free_names(header: Sequence[str], needed: int) -> list[str]:
    """Return prediction, prediction_2 and so on, less the names that the table has."""
    taken = set(map(name_key, header))
    names = (f"prediction_{n}" if n > 1 else "prediction" for n in count(1))
    return list(islice((name for name in names if name_key(name) not in taken), needed))
