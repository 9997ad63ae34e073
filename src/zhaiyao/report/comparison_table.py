"""A comparison of models as a table with a row for each, in Markdown or a spreadsheet format."""

import re
from collections.abc import Collection
from pathlib import Path

from zhaiyao.errors import InputError
from zhaiyao.i18n import _
from zhaiyao.io.atomic import check_output_file, write_atomically
from zhaiyao.results import Compared, ComparedModel
from zhaiyao.tables.cells import Cell
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table
from zhaiyao.text.lines import as_line

_SUFFIXES = ".csv", ".tsv", ".xlsx", ".md"
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")


def check_comparison_path(path: Path, overwrite: bool, inputs: Collection[Path]) -> None:
    """Raise `InputError`, before any work is done, if the table cannot be written there."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            _("Cannot write {path}: its name must end in .csv, .tsv, .xlsx or .md.", path=path)
        )
    check_output_file(path, overwrite, inputs)


def write_comparison(compared: Compared, path: Path) -> None:
    """Write the table. Any warnings go below it in Markdown, and elsewhere into a column."""
    records = [
        {"model": model.name}
        | {name: values[i] for name, values in compared.settings.items()}
        | _figures(model)
        for i, model in enumerate(compared.models)
    ]
    header = list(dict.fromkeys(key for record in records for key in record))
    rows: list[list[Cell]] = [[record.get(key, "") for key in header] for record in records]
    warnings = list(map(str, compared.warnings))
    if path.suffix.lower() == ".md":
        lines = [_markdown_row(header), "|---" * len(header) + "|", *map(_markdown_row, rows)]
        lines += [f"\n{_escaped(warning)}" for warning in warnings]
        write_atomically(path, "\n".join([*lines, ""]).encode(errors="replace"))
        return
    if warnings:
        header, rows = [*header, "warnings"], [[*row, " ".join(warnings)] for row in rows]
    write_table(Table(path.name, header, rows), path)


def _figures(model: ComparedModel) -> dict[str, Cell]:
    """Return a model's training, its scores with their intervals, and its paired test."""
    figures: dict[str, Cell] = {}
    if run := model.run:
        figures |= {
            "steps": run.steps,
            "epochs": round(run.epochs, 1),
            "seconds": round(run.seconds),
        }
    if scores := model.scores:
        figures |= {key: round(value, 2) for key, value in scores.values.items()}
        if scores.intervals:
            low, high = scores.intervals[scores.main]
            figures |= {f"{scores.main}_low": round(low, 2), f"{scores.main}_high": round(high, 2)}
        if model.differences:
            difference = model.differences[scores.main]
            figures |= {"gap": round(difference.gap, 2), "p": round(difference.p, 3)}
    return figures


def _markdown_row(cells: Collection[object]) -> str:
    return f"| {' | '.join(_escaped(str(cell)) for cell in cells)} |"


def _escaped(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", as_line([text]))
