from pathlib import Path

import openpyxl
import pytest

import zhaiyao
from tests.helpers.tables import save_xlsx
from zhaiyao import InputError
from zhaiyao.config.tasks import Task
from zhaiyao.data.options import DataOptions
from zhaiyao.data.several import split_files


def read(files, **options):
    return DataOptions.from_arguments({"data": files, **options}).read(Task.SUMMARIZE)


@pytest.fixture
def files(save_csv, pairs):
    save_csv("a.csv", [("记录", "结论"), *pairs[:10]])
    save_xlsx("b.xlsx", 数据=[("摘要", "正文"), *(pair[::-1] for pair in pairs[10:20])])
    return ["a.csv", "b.xlsx"]


def test_files_are_told_from_texts_and_pairs():
    for files in ["a.csv", "b.XLSX"], [Path("a"), "b"], ("a.txt",):
        assert split_files(files) == list(files)
    for data in ["见附件 a.csv", "灯不亮"], [("a.csv", "b.csv")], [], "a.csv":
        assert split_files(data) == [data]


@pytest.mark.parametrize("options", [{}, {"source": "记录", "target": "结论"}, {"sheet": "数据"}])
@pytest.mark.parametrize("step", [1, -1])
def test_each_file_has_its_own_columns(files, pairs, options, step):
    loaded = read(files[::step], **options).rows.pairs
    first, second = [pairs[:10], pairs[10:20]][::step]
    assert [(pair.source, *pair.targets) for pair in loaded] == first + second
    assert len(set(loaded.numbers)) == 20


def test_a_column_that_no_file_has_is_an_error(files):
    with pytest.raises(InputError, match=r"a\.csv has no column 纪录"):
        read(files, source="纪录")


def test_findings_name_the_file_and_its_own_rows(run, files, save_csv, pairs):
    long = ("很长的一段话。" * 40, "很长")
    save_csv("c.csv", [("正文", "摘要"), pairs[0], ("没有摘要", ""), pairs[30], pairs[30], long])
    checked = zhaiyao.check([*files, "c.csv"], settings={"max_source": 200})
    found = [(f.kind, f.rows) for f in checked.findings if f.table == "c.csv"]
    assert sorted(found) == [
        ("cut source", [6]),
        ("duplicate", [2]),
        ("duplicate", [5]),
        ("empty", [3]),
    ]
    assert all(f.table in f.message for f in checked.findings if f.table)
    assert [f.message for f in checked.findings if not f.table] == [
        "With only 24 rows, scores are rough."
    ]
    assert run("check", *files).out.startswith("20 rows")


def test_hidden_rows_of_any_file_are_no_examples(files, pairs):
    book = openpyxl.load_workbook("b.xlsx")
    book.active.row_dimensions[3].hidden = True
    book.save("b.xlsx")
    loaded = read(files)
    assert [pair.source for pair in loaded.rows.pairs if pair.number in loaded.hidden] == [
        pairs[11][0]
    ]


@pytest.mark.slow
def test_fill_learns_from_all_and_fills_the_last(run, files, save_csv, pairs, tiny):
    save_csv("new.csv", [("正文",), *((source,) for source, _ in pairs[20:23])])
    done = zhaiyao.fill([*files, "new.csv"], "done.csv", steps=1, settings=tiny)
    assert (done.rows.labelled, list(done.predictions)) == (20, [2, 3, 4])
    with pytest.raises(InputError, match="is the input"):
        zhaiyao.fill([*files, "new.csv"], "a.csv", overwrite=True)


@pytest.mark.slow
def test_a_model_that_is_started_from_remembers_its_columns(folder, save_csv, pairs):
    rows = [(source[::-1], source, source[:9], target) for source, target in pairs[:12]]
    header = "正文", "记录", "摘要", "结论"
    save_csv("a.csv", [header, *rows, (*rows[0][:3], "")])
    save_csv("new.csv", [header[:2], rows[0][:2]])
    remembered = zhaiyao.load(folder).columns
    assert zhaiyao.train("a.csv", start_from=folder, steps=1).columns == remembered
    done = zhaiyao.fill("a.csv", "b.csv", start_from=folder, steps=1)
    assert zhaiyao.load(done.model).columns == remembered
    as_it_is = zhaiyao.fill("new.csv", "c.csv", start_from=folder)
    assert (as_it_is.model, as_it_is.predictions[2]) == (
        None,
        *zhaiyao.load(folder).predict([rows[0][1]]),
    )
