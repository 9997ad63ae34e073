"""Projects for the tests, with rounds that no model has to be run for."""

from pathlib import Path

from zhaiyao.io.files import InputFile
from zhaiyao.store.projects.records import Edit, Suggestion
from zhaiyao.store.projects.rounds import NewRound, add_round, shuffled_rows
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.sample import HEADER, sample_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table
from zhaiyao.workflows.workbench.sheets import NewSheet

KEY = "the key of the tests"


def write_notes(name, rows=12, labelled=2, seed=0):
    """Write synthetic notes, of which the first have a summary."""
    notes = sample_table(rows, seed).rows
    grid = [[*row[:3], row[3] if i < labelled else ""] for i, row in enumerate(notes)]
    write_table(Table(str(name), HEADER, grid), Path(name))
    return Path(name)


def add_file(project, path, source="正文", target="摘要"):
    options = ReadOptions.from_arguments({"source": source, "target": target})
    sheet = NewSheet.of(read_table(InputFile(Path(path)), options).in_memory(), options)
    return sheet.add_to(project, Path(path).name, Path(path).read_bytes())


def new_project(projects_folder, path, **columns):
    with projects_folder.new_project() as project:
        add_file(project, path, **columns)
    return project


def scripted_round(project, length=8, sheet=1, **about):
    """Save a round in which each summary is the start of its source. Return it, and its order."""
    order = shuffled_rows(project, sheet)
    suggestions = [
        Suggestion(row.id, row.source[:length], 0.4, ["low confidence"], [row.source[1:length]])
        for row in project.rows(order)
    ]
    return add_round(project, NewRound(sheet, 2, **about), order, suggestions), order


def decide(project, id, summary=...):
    """Save a summary for a row as it is now: by default, its suggestion."""
    (row,) = project.rows([id])
    summary = row.suggestion if summary is ... else summary
    return project.save(id, Edit(summary, row.version, row.suggestion, row.round))
