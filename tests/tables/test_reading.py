import datetime
import gzip
import json
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlwt

from tests.helpers.tables import read, save_xlsx, write
from zhaiyao import InputError
from zhaiyao.tables.columns import choose_columns
from zhaiyao.tables.options import Columns, ReadOptions
from zhaiyao.tables.reading import read_table
from zhaiyao.tables.table import Table
from zhaiyao.tables.writing import write_table

HEADER = ("正文", "摘要")
ROWS = [
    ("车主反映冷车启动困难，检查后发现火花塞积碳严重。", "更换火花塞"),
    ('他说"还是抖", 又问|为什么;\n第二天再次进厂检查。', "复查抖动"),
    ("患者咳嗽三天，没有发热，给予止咳化痰治疗。", "咳嗽三天"),
]
ONE_LINE = [ROWS[0], ROWS[2]]


@pytest.fixture(autouse=True, params=["in memory", "streamed"])
def small_and_large(request, monkeypatch):
    """Read each file as a small one, and as a large one whose chunks end anywhere."""
    if request.param == "streamed":
        monkeypatch.setattr("zhaiyao.io.files.MAX_IN_MEMORY", 0)
        monkeypatch.setattr("zhaiyao.io.text_files.MAX_IN_MEMORY", 0)
        monkeypatch.setattr("zhaiyao.io.files._READ_BYTES", 1001)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("header", [[HEADER], []], ids=["header", "none"])
def test_separators_and_encodings(save_csv, delimiter, encoding, header):
    assert read(save_csv("表.csv", header + ROWS, encoding, delimiter=delimiter)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("big5", ("這輛車在高速公路上行駛時會發出聲音，請問應該怎麼處理？", "車輛異響")),
        ("cp1252", ("Le café était déjà fermé à midi, m’a-t-on dit.", "Café fermé")),
    ],
)
def test_other_encodings(save_csv, encoding, row):
    assert read(save_csv("a.csv", [("text", "summary"), row], encoding)) == [row]


def test_a_named_encoding_is_used_and_a_wrong_one_is_refused(save_csv):
    path = save_csv("a.csv", [HEADER, *ROWS], "gbk")
    assert read(path, encoding="gbk") == ROWS
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read(path, encoding=encoding)


def test_workbooks_are_read_by_content():
    book = xlwt.Workbook()
    sheet = book.add_sheet("one")
    for i, row in enumerate([HEADER, *ROWS]):
        for j, text in enumerate(row):
            sheet.write(i, j, text)
    book.save("old.xls")
    book.save("misnamed.xlsx")
    pd.DataFrame(ONE_LINE, columns=HEADER).to_excel("open.ods", index=False)
    assert read("old.xls") == read("misnamed.xlsx") == ROWS
    assert read(save_xlsx("new.xlsx", one=[HEADER, *ROWS])) == ROWS
    assert read("open.ods") == ONE_LINE


def test_records_and_python_objects():
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    frame = pd.DataFrame([*records, {"正文": "没有摘要"}])
    for data in (
        write("a.json", json.dumps(records, indent=1)),
        write("b.json", json.dumps({"version": 1, "data": records})),
        write("c.json", json.dumps(pd.DataFrame(records).to_dict("list"))),
        write("d.jsonl", "\n\n".join(map(json.dumps, records))),
        records,
        ROWS,
        iter(ROWS),
        frame,
        pd.DataFrame(ROWS),
    ):
        assert read(data) == ROWS


def test_line_aligned_files():
    write("src.txt", "甲\x0c乙\n\n丙\n")
    assert read("src.txt", target_file=write("tgt.txt", "一\r\n二\r\n三")) == [
        ("甲\x0c乙", "一"),
        ("丙", "三"),
    ]
    with pytest.raises(InputError, match=r"src\.txt has 3 lines and short\.txt has 2"):
        read("src.txt", target_file=write("short.txt", "一\n二\n"))
    with pytest.raises(InputError, match="--target-file"):
        read("src.txt")


def test_text_is_a_table_only_if_every_line_has_the_same_fields():
    assert read(write("a.txt", "Go.\tVa !\nRun!\tCours !\n")) == [
        ("Go.", "Va !"),
        ("Run!", "Cours !"),
    ]
    assert read_table(write("b.txt", "a\tb\nc, d\n"), ReadOptions()).texts([0]) == ["a\tb", "c, d"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_title_blank_rows_an_index_and_stray_spaces(save_csv, caplog, suffix):
    rows = [["一月份的记录"], [], ["", "", " Content", "", "TITLE "]]
    rows += [["", i, source, "", target] for i, (source, target) in enumerate(ROWS)]
    rows[4:4] = [[], ["", 9, "只有正文"]]
    path = save_csv("a.csv", rows) if suffix == ".csv" else save_xlsx("a.xlsx", one=rows)
    assert read(path) == ROWS
    assert "Skipped 1 row" in caplog.text
    assert "row 6." in caplog.text


def test_bare_quotes_in_a_tsv_merge_no_rows():
    rows = [('"Hello, he said', "one"), ('five feet 2"', "two"), ('"a" and "b"', '"three"')]
    text = "".join(f"{source}\t{target}\n" for source, target in [("source", "target"), *rows])
    assert read(write("a.tsv", text)) == rows


def test_bars_in_a_csv_are_text_and_a_field_may_be_huge():
    rows = [("甲|乙|丙|丁" * 30_000, "一"), ("戊|己|庚|辛", "二")]
    text = "".join(f"{source},{target}\n" for source, target in [HEADER, *rows])
    assert read(write("a.csv", text)) == rows


def test_cells_are_read_as_the_user_sees_them():
    cells = ["NA", "null", "007", 13800138000, 0.1 + 0.2, datetime.date(2024, 3, 1), True, "#N/A"]
    path = save_xlsx("a.xlsx", one=[HEADER, *[(cell, "x") for cell in cells]])
    expected = ["NA", "null", "007", "13800138000", "0.3", "2024-03-01", "TRUE", "#N/A"]
    assert [source for source, _ in read(path)] == expected


def test_a_cell_merged_downward_belongs_to_each_row():
    book = openpyxl.load_workbook(save_xlsx("a.xlsx", one=[HEADER, ("甲", "同上"), ("乙", None)]))
    book.active.merge_cells("B2:B3")
    book.save("a.xlsx")
    assert read("a.xlsx") == [("甲", "同上"), ("乙", "同上")]


def test_nul_and_half_a_surrogate_pair():
    path = write("a.jsonl", r'{"text": "a\u0000b\ud83d", "summary": "c"}')
    assert read(path) == [("a\0b\ufffd", "c")]


def test_sheets():
    path = save_xlsx("a.xlsx", 说明=[["请勿改动"]], 空=[], 数据=[HEADER, *ROWS])
    assert read(path) == ROWS
    path = save_xlsx("b.xlsx", Jan=[HEADER, *ROWS], Feb=[HEADER, ROWS[0]])
    assert read(path, sheet="feb") == ROWS[:1]
    with pytest.raises(InputError, match=r"Jan, Feb.*--sheet"):
        read(path)
    with pytest.raises(InputError, match="no sheet Mar"):
        read(path, sheet="Mar")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (["id", "Text", "Summary"], ([1], [2])),
        (["标题", "摘要", "作者"], ([1], [0])),
        (["内容", "标题", "prediction"], ([0], [1])),
        (["target", "source", "title"], ([1], [0])),
    ],
)
def test_usual_headers_are_recognised_and_the_choice_is_logged(save_csv, caplog, header, expected):
    caplog.set_level("INFO")
    table = read_table(save_csv("a.csv", [header, ["甲", "乙", "丙"]]), ReadOptions())
    assert choose_columns(table, ReadOptions()) == expected
    assert f"{header[expected[0][0]]} -> {header[expected[1][0]]}" in caplog.text


def test_columns_by_name_or_number_are_joined_in_order(save_csv):
    path = save_csv("a.csv", [["Brand", "问题", "答复"], ["甲牌", "发动机在怠速时抖动", "清洗"]])
    assert read(path, ["问题", "BRAND"], 3) == [("发动机在怠速时抖动 甲牌", "清洗")]
    assert read(path, 2, 3) == [("发动机在怠速时抖动", "清洗")]


def test_with_no_header_the_longer_column_is_the_source(save_csv):
    assert read(save_csv("a.csv", [(i, b, a) for i, (a, b) in enumerate(ROWS)])) == ROWS


def test_the_header_flag_settles_it(save_csv):
    path = save_csv("a.csv", [["aa", "bb"], ["cc", "dd"]])
    assert read(path, 1, 2, header=True) == [("cc", "dd")]
    assert read(save_csv("b.csv", [HEADER]), 1, 2, header=False) == [HEADER]


def test_a_model_needs_all_of_its_columns_or_none(save_csv):
    layout = ReadOptions(remembered=Columns.of(["主诉", "病史"], "小结"))

    def source(header):
        table = read_table(save_csv("a.csv", [header, ["甲"] * len(header)]), layout)
        return choose_columns(table, layout, with_target=False)[0]

    assert source(["正文", "病史", "主诉"]) == [2, 1]
    assert source(["作者", "正文"]) == [1]
    with pytest.raises(InputError, match="no column 病史"):
        source(["正文", "主诉"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "正文,摘要\n", "no rows"),
        ("a.json", "[]", "no rows"),
        ("a.jsonl", "", "no rows"),
        ("a.csv", "正文,摘要\n甲,\n", "No row"),
        ("a.csv", "正文,摘要,标题\n甲,乙,丙\n", "--target.*1 正文, 2 摘要, 3 标题"),
        ("a.csv", "正文,prediction\n甲,乙\n", "--target"),
        ("a.csv", "aa,bb\nlonger text,short\n", "--source.*1 aa, 2 bb"),
        ("a.csv", "正文,摘要\n甲,乙\n丙,丁,戊\n", "row 3: 3 fields"),
        ("a.csv", '正文,摘要\n甲,乙\n"丙,丁\n戊,己\n', "row 3: a field opens with a quote"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2"),
        ("a.json", "[1, 2]", "row 1 is not a pair"),
        ("a.xls", "<html><table></table></html>", "HTML"),
        ("a.xlsx", "PK\x03\x04 and no more", "damaged"),
    ],
)
def test_the_message_names_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_an_encrypted_workbook_is_named_as_such():
    Path("a.xlsx").write_bytes(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(InputError, match="without a password"):
        read("a.xlsx")


def test_wrong_columns_are_named(save_csv):
    path = save_csv("a.csv", [["note", "note", "summary"], ["甲", "乙", "丙"]])
    for source, message in [
        ("note", "1 or 2"),
        ("sumary", "Did you mean summary"),
        (4, "no column 4"),
        (3, "both source and target"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, source, 3)


@pytest.mark.parametrize("name", ["a.csv", "A.TSV", "a.jsonl", "a.xlsx", "a.parquet"])
def test_gzip(name):
    write_table(Table("rows", list(HEADER), ROWS), Path(name))
    data = gzip.compress(Path(name).read_bytes())
    Path(f"{name}.gz").write_bytes(data)
    assert read(f"{name}.gz") == ROWS
    Path(name).write_bytes(data[:-9])
    with pytest.raises(InputError, match="damaged gzip"):
        read(name)


def test_parquet(monkeypatch):
    pd.DataFrame([*ROWS, ("没有摘要", None)], columns=HEADER).to_parquet("a.parquet")
    assert read("a.parquet") == ROWS
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        read("b.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"\[parquet\]"):
        read("a.parquet")


@pytest.mark.parametrize(
    "turns",
    [
        ["车主：怠速抖动", "Li: 清洗节气门"],
        [
            {"speaker": "车主", "text": "怠速抖动"},
            {"turn": 1, "Role": "Li", "content": "清洗节气门"},
        ],
        [{"车主": "怠速抖动"}, {"Li": "清洗节气门"}],
    ],
)
def test_a_dialogue_as_a_list_of_turns(save_csv, turns):
    record = {"messages": turns, "summary": "清洗"}
    for data in (
        write("a.jsonl", json.dumps(record)),
        save_csv("a.csv", [("对话", "摘要"), (json.dumps(turns), "清洗")]),
        pd.DataFrame([record]),
    ):
        assert read(data) == [("车主：怠速抖动 Li: 清洗节气门", "清洗")]


def test_text_that_only_looks_like_json_stays():
    assert read([('["甲"] 是数组', "[1]")]) == [('["甲"] 是数组', "[1]")]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_text_file_with_a_header_is_a_table(save_csv, delimiter):
    assert read(save_csv("a.txt", [["一月的记录"], HEADER, *ROWS], delimiter=delimiter)) == ROWS


def test_a_separator_that_is_declared_or_given():
    lines = "".join(f"{source}^{target}\n" for source, target in ONE_LINE)
    assert read(write("a.csv", f"sep=^\n{lines}")) == ONE_LINE
    assert read(write("a.txt", lines), separator="^") == ONE_LINE
    with pytest.raises(InputError, match="--separator"):
        read("a.txt")
    with pytest.raises(InputError, match="one character"):
        read("a.txt", separator="comma")


def test_bare_quotes_under_a_title_and_among_short_rows():
    lines = 'source\ttarget\n"Hello, he said\tone\nfive feet 2"\ttwo\n'
    expected = [('"Hello, he said', "one"), ('five feet 2"', "two")]
    assert read(write("a.tsv", f"January\n\n{lines}")) == expected
    with pytest.raises(InputError, match="row 2: a quote here could be text"):
        read(write("a.tsv", f"{lines}no target\n"))
    assert read(write("a.tsv", 'source\ttarget\n"one\ntwo"\tthree\n')) == [("one\ntwo", "three")]


def test_a_header_that_joined_files_repeat_is_no_row(save_csv):
    assert read(save_csv("a.csv", [HEADER, ROWS[0], HEADER, *ROWS[1:]])) == ROWS


def test_a_file_that_is_cut_short_is_refused_with_its_line(save_csv):
    path = save_csv("a.csv", [HEADER, *ONE_LINE * 20])
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match="line 41: this is not utf-8"):
        read(path)
