"""Headers and columns are found as a person would find them."""

import openpyxl
import pytest

import zhaiyao
from tests.helpers.tables import PAIRS, read, save_xlsx
from zhaiyao import InputError
from zhaiyao.tables.options import ReadOptions
from zhaiyao.tables.reading import read_table

NUMBERED = [(i, *pair) for i, pair in enumerate(PAIRS, 1)]
NAMES = ("编号", "群众反映的情况", "办理要点")
LONG_NAMES = ("编号", "请详细写明时间、地点和您遇到的事？（必填）", "值班员用一句话写下它（选填）")


@pytest.fixture(params=["csv", "xlsx"])
def save(request, save_csv):
    def save(rows):
        if request.param == "xlsx":
            return save_xlsx("a.xlsx", one=rows)
        width = max(map(len, rows))
        return save_csv("a.csv", [[*row, *[""] * (width - len(row))] for row in rows])

    return save


@pytest.mark.parametrize(
    "top",
    [
        [NAMES],
        [LONG_NAMES],
        [["热线登记表"], [], LONG_NAMES],
        [["部门：城管科", "", "填表日期：2025年6月2日"], NAMES],
        [["热线登记表"], ["部门：", "城管科", "填表人：王"], ["说明：每行一件，请勿合并。"], NAMES],
        [["填报单位", "城管科", "2025-06-02"], NAMES],
        [["编号", "来电记录", ""], ["", *NAMES[1:]]],
        [["id", "content", "title"], ["编号", "内容", "标题"]],
        [["No.", "What the caller said", "Gist"]],
        [["", "f_desc", "f_short"]],
    ],
    ids=lambda top: top[0][0] + str(len(top)),
)
def test_the_header_is_under_whatever_is_above_it(save, top, caplog):
    path = save(top + NUMBERED)
    assert read_table(path, ReadOptions()).first_row == len(top) + 1
    assert (read(path), caplog.text) == (PAIRS, "")


@pytest.mark.parametrize(
    "first",
    [("没水", "已恢复供水"), ("噪音问题", "已处理"), ("Lift is stuck", "Lift reset"), PAIRS[0]],
)
def test_a_short_first_row_is_data(save, first):
    assert read(save([first, *PAIRS])) == [first, *PAIRS]


def test_a_title_above_a_table_whose_targets_are_mostly_blank(save):
    rows = [
        ["来电记录"],
        ["不满意的情况", "处理结论"],
        PAIRS[0],
        *([source] for source, _ in PAIRS),
    ]
    assert read_table(save(rows), ReadOptions()).first_row == 3


def test_usual_names_in_a_data_row_make_no_header(save):
    kinds = [("信件", "附件"), ("报告", "正文"), ("摘要", "标题"), ("信件", "附件")]
    rows = [(*kind, source) for kind, (source, _) in zip(kinds, PAIRS, strict=True)]
    assert read_table(save([("类别", "所在", "原话"), *rows]), ReadOptions()).first_row == 2
    assert read_table(save(rows[1:]), ReadOptions()).header is None


def test_a_guess_is_reported_and_a_flag_overrides_it(save, run):
    path = save([("井盖松动", "加固井盖"), *PAIRS])
    guessed, told = run("predict", "lead", path), run("predict", "lead", path, "--no-header")
    assert (len(guessed.out.split()), "--no-header" in guessed.err) == (4, True)
    assert (len(told.out.split()), "header" in told.err) == (5, False)


def test_the_header_row_can_be_named(save, run):
    path = save([PAIRS[0], [], ("甲", "乙"), *PAIRS[1:]])
    assert len(run("predict", "lead", path, "--header-row", 3).out.split()) == 3
    assert zhaiyao.check(path, header_row=3).source == ["甲"]
    for row, message in (2, "is empty"), (99, "is empty"), (0, "counts from 1"):
        with pytest.raises(InputError, match=message):
            zhaiyao.check(path, header_row=row)


def test_two_header_rows_name_the_columns_together():
    top = [["编号", "来电", None, "答复", None], [None, "内容", "时间", "内容", "时间"]]
    rows = [(i, a, "9:30", b, "10:00") for i, a, b in NUMBERED]
    book = openpyxl.load_workbook(save_xlsx("a.xlsx", one=top + rows))
    for cells in "A1:A2", "B1:C1", "D1:E1":
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    assert read("a.xlsx", "来电.内容", "答复") == PAIRS
    zhaiyao.predict("lead", "a.xlsx", "b.xlsx")
    assert [c.value for c in openpyxl.load_workbook("b.xlsx").active["F"][:3]] == [
        None,
        "prediction",
        "小区北门的路灯连续一周不亮，夜里老人出行很不方便。",
    ]


@pytest.mark.slow
def test_columns_are_found_by_their_content(save, tiny):
    header = "受理号", "受理时间", "诉求原话", "一句话", "承办科室", "回复口径"
    reply = "您好，来信收悉。我们已转交有关部门核实处理，办理结果将在五个工作日内告知，感谢监督。"
    rows = [
        (f"SL{i}", "2025-06-02", source, target if i < 3 else "", "城管科", reply + "再次感谢" * i)
        for i, (source, target) in enumerate(PAIRS * 2)
    ]
    done = zhaiyao.fill(save([header, *rows]), "b.csv", steps=1, settings=tiny)
    columns = zhaiyao.load(done.model).columns
    assert (columns.source, columns.target) == (("诉求原话",), ("一句话",))


def test_one_message_names_all_the_flags(save):
    with pytest.raises(InputError, match=r"Give --source and --target.*1 英文, 2 中文"):
        zhaiyao.check(save([("英文", "中文"), ("The lamp is out.", "灯不亮。")]), task="translate")
    sheets = dict.fromkeys(["一月", "二月"], (NAMES, *NUMBERED))
    with pytest.raises(InputError, match=r"--sheet.*--source and --target.*办理要点"):
        zhaiyao.check(save_xlsx("b.xlsx", **sheets))


def test_a_name_that_is_a_number_too(save, run):
    path = save([("2", "1", "标题"), ("甲句。", "乙句。", "丙")])
    named, placed = (run("predict", "lead", path, "--source", name) for name in ("2", "#2"))
    assert (named.out, "'#2'" in named.err) == ("甲句。\n", True)
    assert (placed.out, placed.err) == ("乙句。\n", "")
    assert zhaiyao.predict("lead", path, source=2) == [["乙句。"]]


def test_a_template_and_notes_are_passed_over_and_an_empty_column_is_refused(save):
    others = {"样表": [("内容", "标题")], "须知": [["请勿删除此表。"], ["每月一交。"]]}
    assert read(save_xlsx("b.xlsx", **others, 六月=[NAMES, *NUMBERED])) == PAIRS
    with pytest.raises(InputError, match=r"内容 .* is empty in every row.*2 详情"):
        zhaiyao.predict("lead", save([("内容", "详情"), *(("", source) for source, _ in PAIRS)]))
