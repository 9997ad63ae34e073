"""The one way out: a table goes to a file in the format of the file's extension."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.io.atomic import atomic_write, check_output_file
from zhaiyao.io.streams import Stream
from zhaiyao.results import Finding, Prediction
from zhaiyao.tables.cells import Cell, cell_text, filled
from zhaiyao.tables.formats.delimited import write_delimited
from zhaiyao.tables.formats.parquet import import_arrow, write_parquet
from zhaiyao.tables.formats.records import write_json
from zhaiyao.tables.formats.workbooks.writing import check_fits, write_xlsx
from zhaiyao.tables.names import name_key
from zhaiyao.tables.table import Table
from zhaiyao.text.lines import as_line

TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl", ".json", ".parquet")
_SUFFIXES = (*TABLE_SUFFIXES, ".txt")


def check_output(table: Table, path: Path, overwrite: bool, inputs: Collection[Path]) -> None:
    """Refuse, before any work is done, to write a table where it cannot go."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES and not (
        suffix == ".xlsm" and table.worksheet and table.worksheet.xlsx
    ):
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_SUFFIXES)}.")
    check_output_file(path, overwrite, inputs)
    if suffix in (".xlsx", ".xlsm"):
        check_fits(table)
    if suffix == ".parquet":
        import_arrow()


def sheets_left_out(table: Table) -> list[Finding]:
    """Return a warning for an output that holds a table without its workbook's other sheets."""
    if not (origin := table.worksheet):
        return []
    others = origin.sheets(lambda name: name != origin.name)
    names = ", ".join(sheet.name for sheet in others if any(map(filled, sheet.grid)))
    message = f"Only sheet {origin.name} of {table.name} is written, and not {names}."
    return [Finding("left out", message, "The workbook itself is unchanged.")] * bool(names)


def write_predictions(
    table: Table,
    predictions: Iterable[Sequence[Prediction]],
    path: Path,
    confidence: bool = False,
    n_best: int = 1,
) -> list[Finding]:
    """Write a table with each row's predictions as new columns, and return any warnings.

    Text holds the predictions alone.
    """
    if path.suffix.lower() == ".txt":
        with (
            atomic_write(path.resolve()) as temporary,
            temporary.open("w", encoding="utf-8") as file,
        ):
            file.writelines(f"{line_of(outputs, confidence)}\n" for outputs in predictions)
        return []
    wanted = ["prediction"] * n_best + ["confidence", "not_in_source"] * confidence
    needs_names = path.suffix.lower() in (".json", ".jsonl", ".parquet")
    header = table.header or ([""] * table.width if needs_names else None)
    header = header and header + _free_names([*header, *table.upper], wanted)
    both = zip(table.rows, predictions, strict=True)
    rows = Stream(lambda: (row + _cells(found, confidence) for row, found in both), len(table.rows))
    return write_table(replace(table, header=header, rows=rows), path, len(wanted))


def line_of(outputs: Sequence[Prediction], confidence: bool) -> str:
    """Return a row's outputs as they are printed."""
    return as_line(list(map(cell_text, _cells(outputs, confidence))))


def _cells(outputs: Sequence[Prediction], confidence: bool) -> list[Cell]:
    """Return a row's outputs, and if asked the best one's confidence and new quantities."""
    cells: list[Cell] = list(map(str, outputs))
    if confidence:
        best = outputs[0]
        cells += [best.confidence and round(best.confidence, 3), " ".join(best.not_in_source)]
    return cells


def write_table(table: Table, path: Path, added: int = 0) -> list[Finding]:
    """Write a table in one pass, and return warnings of what its file had and this one has not.

    If it came from xlsx, its `added` last columns join a copy.
    """
    with atomic_write(path.resolve()) as temporary:
        match suffix := path.suffix.lower():
            case ".xlsx" | ".xlsm":
                return write_xlsx(table.in_memory(), added, temporary, macros=suffix == ".xlsm")
            case ".json" | ".jsonl":
                write_json(table, temporary, as_list=suffix == ".json")
            case ".parquet":
                write_parquet(table.in_memory(), temporary)
            case ".tsv":
                write_delimited(table.grid, temporary, "\t")
            case _:  # where Excel saved with semicolons, it expects them
                write_delimited(table.grid, temporary, ";" if table.separator == ";" else ",")
    return sheets_left_out(table)


def _free_names(header: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Return the wanted names. One that is taken becomes prediction_2, prediction_3 and so on."""
    names = list(header)
    for name in wanted:
        taken = set(map(name_key, names))
        tries = (f"{name}_{n}" if n > 1 else name for n in count(1))
        names.append(next(each for each in tries if name_key(each) not in taken))
    return names[len(header) :]
