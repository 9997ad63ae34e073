"""Writing a table, with or without predictions, in the format of the file's extension."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import _, join_list
from zhaiyao.io.atomic import atomic_write, check_output_file
from zhaiyao.io.streams import Stream
from zhaiyao.results import Finding, Prediction
from zhaiyao.tables.cells import Cell, cell_text, nonblank_texts
from zhaiyao.tables.formats.registry import WRITERS, Writer
from zhaiyao.tables.names import DETAILS as DETAILS
from zhaiyao.tables.names import PREDICTION, name_key
from zhaiyao.tables.table import Table
from zhaiyao.text.lines import as_line

TABLE_SUFFIXES = tuple(suffix for suffix, writer in WRITERS.items() if not writer.needs_xlsx_input)
"""The extensions of the formats in which any table can be written."""


def nearest_writable_suffix(suffix: str) -> str:
    """Return the extension in which to write rows that were read from a file with this one."""
    return next(
        (nearest for nearest, writer in WRITERS.items() if suffix in writer.substitute_for),
        suffix if suffix in TABLE_SUFFIXES else ".tsv",
    )


def check_output(table: Table, path: Path, overwrite: bool, inputs: Collection[Path]) -> None:
    """Raise InputError, before any work is done, if the table cannot be written to `path`."""
    suffixes = (*TABLE_SUFFIXES, ".txt")
    copies_input = _writer_for(path).needs_xlsx_input and table.worksheet and table.worksheet.xlsx
    if path.suffix.lower() not in suffixes and not copies_input:
        raise InputError(
            _(
                "Cannot write {path}: its name must end in {suffixes}.",
                path=path,
                suffixes=join_list(suffixes),
            )
        )
    check_output_file(path, overwrite, inputs)
    _writer_for(path).check(table)


def sheets_left_out(table: Table) -> list[Finding]:
    """Return a warning if the table's workbook has other sheets, for an output that omits them."""
    if not (origin := table.worksheet):
        return []
    others = origin.read_sheets(lambda name: name != origin.name)
    names = join_list(sheet.name for sheet in others if any(map(nonblank_texts, sheet.grid)))
    message = _(
        "Only sheet {sheet} of {table} is written, and not {others}.",
        sheet=origin.name,
        table=table.name,
        others=names,
    )
    return [Finding("left out", message, _("The workbook itself is unchanged."))] if names else []


def write_predictions(
    table: Table,
    predictions: Iterable[Sequence[Prediction]],
    path: Path,
    details: Sequence[str] = (),
    n_best: int = 1,
) -> list[Finding]:
    """Write a table with each row's `n_best` predictions as new columns, and return any warnings.

    `details` are attributes of the best prediction that get columns too: some of `DETAILS`. A .txt
    file gets only the new columns.
    """
    if path.suffix.lower() == ".txt":
        with (
            atomic_write(path.resolve()) as temporary,
            temporary.open("w", encoding="utf-8") as file,
        ):
            file.writelines(f"{format_line(outputs, details)}\n" for outputs in predictions)
        return []
    new_names = [PREDICTION] * n_best + list(details)
    header = output_header(table, path)
    header = header + unused_names([*header, *table.upper], new_names) if header else None
    pairs = zip(table.rows, predictions, strict=True)
    rows = Stream(
        lambda: (row + output_cells(outputs, details) for row, outputs in pairs),
        size=len(table.rows),
    )
    return write_table(replace(table, header=header, rows=rows, added_columns=len(new_names)), path)


def output_header(table: Table, path: Path) -> list[str] | None:
    """Return the table's header, or blank names if it has none and the file's format needs one."""
    return table.header or ([""] * table.width if _writer_for(path).needs_header else None)


def format_line(outputs: Sequence[Prediction], details: Sequence[str]) -> str:
    """Return one row's predictions as a tab-separated line, as they are printed."""
    return as_line(list(map(cell_text, output_cells(outputs, details))))


def write_table(table: Table, path: Path) -> list[Finding]:
    """Write a table atomically, in one pass. Return warnings about what the new file leaves out."""
    writer = _writer_for(path)
    with atomic_write(path.resolve()) as temporary:
        findings = writer.write(table, temporary) or []
    return findings if writer.has_sheets else sheets_left_out(table)


def _writer_for(path: Path) -> Writer:
    return WRITERS.get(path.suffix.lower(), WRITERS[".csv"])


def output_cells(outputs: Sequence[Prediction], details: Sequence[str]) -> list[Cell]:
    """Return a row's outputs, and those details of the best one."""
    if not details:
        return list(map(str, outputs))
    best = outputs[0]
    cells: dict[str, Cell] = {
        "confidence": None if best.confidence is None else round(best.confidence, 3),
        "not_in_source": " ".join(best.not_in_source),
        "review": "; ".join(best.review),
    }
    return [*map(str, outputs), *map(cells.__getitem__, details)]


def unused_names(header: Sequence[str], new_names: Sequence[str]) -> list[str]:
    """Return the new names. One that is taken becomes prediction_2, prediction_3 and so on."""
    names = list(header)
    for name in new_names:
        taken = set(map(name_key, names))
        candidates = (f"{name}_{n}" if n > 1 else name for n in count(1))
        names.append(next(free for free in candidates if name_key(free) not in taken))
    return names[len(header) :]
