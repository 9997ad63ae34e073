"""The workbench's page, as a person uses it."""

import shutil

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.helpers.chat_server import chat_server
from tests.server.browsing import MARKUP, PHONE, check_fits
from tests.workbench.projects import KEY, new_project, scripted_round, write_notes
from zhaiyao.inference.starter import STARTER_FOLDER
from zhaiyao.store.projects.rounds import list_rounds

pytestmark = pytest.mark.slow

ROUND_MILLISECONDS = 90_000


@pytest.fixture
def visit(new_page, site):
    """Open the page, at a project's first row if one is given."""

    def visit(project=None, **options):
        page = new_page(**options)
        page.goto(f"{site}/#key={KEY}" + (f"&project={project.folder.name}" if project else ""))
        expect(page.locator("#editor" if project else "#home")).to_be_visible()
        return page

    return visit


def expect_row(page, project, id):
    expect(page.locator("#source")).to_have_text(project.rows([id])[0].source)


def press_and_save(page, key):
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.keyboard.press(key)


def test_from_a_dropped_sheet_to_its_download_in_chinese(visit, projects_folder):
    page = visit(language="zh")
    assert KEY.split()[0] not in page.url
    check_fits(page)
    page.set_input_files("#file", write_notes("记录.xlsx", rows=6, labelled=0))
    expect(page.locator("#plan")).to_contain_text("内置模型")
    check_fits(page)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.click("#begin")
    expect(page.locator("#summary")).not_to_have_value("", timeout=ROUND_MILLISECONDS)
    page.fill("#summary", "人写的摘要")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(download.value.suggested_filename)
    rows = list(openpyxl.load_workbook("记录-done.xlsx").active.values)[1:]
    assert all(row[4] for row in rows)
    assert [row[4] for row in rows if row[6]] == ["人写的摘要"]

    page.click("#back")
    expect(page.locator("#projects")).to_contain_text("已完成 1 / 6 行")
    page.click("#projects button")
    page.click("#reallyDelete")
    expect(page.locator("#projectsCard")).to_be_hidden()
    assert not projects_folder.projects()


def test_cancel_changes_nothing_and_another_table_gets_the_saved_model(visit, project):
    shutil.copytree(STARTER_FOLDER, project.folder / "round-1/model")
    scripted_round(project, model="round-1/model")
    page, before = visit(project), project.rows_of(1)
    page.click("#train")
    page.click("#cancel")
    expect(page.locator("#jobNote")).to_contain_text("Cancelled")
    page.click("#addSheet")
    page.set_input_files("#setup #file", write_notes("next.csv", rows=3, labelled=0, seed=1))
    expect(page.locator("#plan")).to_have_text("The saved model will write 3 summaries.")
    page.click("#begin")
    expect(page.locator("#title")).to_have_text("next.csv")
    expect(page.locator("#editor")).to_be_visible()
    expect(page.locator("#state")).to_have_text("By the model", timeout=ROUND_MILLISECONDS)
    assert [(r.sheet, r.model) for r in list_rounds(project)][1:] == [(2, "round-1/model")]
    page.select_option("#sheets", "1")
    expect(page.locator("#title")).to_have_text("notes.csv")
    assert project.rows_of(1) == before


def test_review_from_the_keyboard_with_undo(visit, project):
    _, order = scripted_round(project)
    page, rows = visit(project), project.rows(order)
    expect(page.locator("#source mark")).to_have_text(rows[0].suggestion)
    expect(page.locator("#reasons")).to_have_text("low confidence")
    for id, keys in zip(order[1:6], (["!"], ["Alt+1"], ["!", "Escape"], [], []), strict=True):
        for key in *keys, "Enter":
            page.keyboard.press(key)
        expect_row(page, project, id)
    texts = [row.suggestion for row in rows]
    expected = [texts[0] + "!", rows[1].alternatives[0], *texts[2:5]]
    assert [row.summary for row in project.rows(order[:5])] == expected
    expect(page.locator("#share")).to_have_text("60%")
    expect(page.locator("#interval")).to_contain_text("23% to 88%")

    page.keyboard.press("Control+z")
    expect_row(page, project, order[4])
    page.keyboard.type("?")
    page.keyboard.press("Alt+ArrowDown")  # leaving a row saves what was typed
    expect_row(page, project, order[5])
    assert project.rows([order[4]])[0].summary == texts[4] + "?"
    for id in order[4], order[3]:
        page.keyboard.press("Control+z")
        expect_row(page, project, id)
    assert [row.state for row in project.rows(order[2:5])] == ["accepted", "open", "open"]


def test_a_summary_is_built_from_clauses_of_the_source(visit, projects_folder, save_csv):
    source = "你好，𠮷村涨了3.5元，很久了。请处理"
    project = new_project(projects_folder, save_csv("a.csv", [["正文", "摘要"], [source, ""]]))
    scripted_round(project, length=2)
    page = visit(project)
    keys = "Shift+Tab ArrowDown ArrowDown ArrowRight Shift+Enter ArrowDown ArrowDown"
    for key in *keys.split(), "Shift+ArrowLeft", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#summary")).to_have_value("村涨了3.5元请处")
    page.keyboard.press("Control+z")
    expect(page.locator("#summary")).to_have_value("村涨了3.5元")
    page.locator("#source").click(click_count=3)
    page.click("#replace")
    expect(page.locator("#summary")).to_have_value(source)
    page.click("#summary")
    press_and_save(page, "Enter")
    expect(page.locator("#nothing")).to_contain_text("Every row is done")


def test_the_enter_of_an_input_method_saves_nothing(visit, project):
    _, order = scripted_round(project)
    page = visit(project)
    method = page.context.new_cdp_session(page)
    method.send("Input.imeSetComposition", {"text": "lu", "selectionStart": 2, "selectionEnd": 2})
    for key in "Enter", "Escape":
        method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key})
    method.send("Input.insertText", {"text": "路"})
    press_and_save(page, "Enter")
    (row,) = project.rows(order[:1])
    assert (row.summary, row.version) == (row.suggestion + "路", 1)


def test_typing_survives_a_new_round_a_reload_and_a_full_disk(visit, project, fill_disk):
    _, order = scripted_round(project)
    page, typed = visit(project), "长" * 5000
    page.fill("#summary", typed)
    scripted_round(project, length=5)
    expect(page.locator("#history li")).to_have_count(2)
    expect(page.locator("#summary")).to_have_value(typed)
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#summary")).to_have_value(typed)

    fill_disk(True)
    for key in "Enter", "Alt+ArrowDown":
        press_and_save(page, key)
        expect(page.locator("#saveProblem")).to_contain_text("disk is full")
        expect(page.locator("#summary")).to_have_value(typed)
    fill_disk(False)
    press_and_save(page, "Enter")
    assert project.rows(order[:1])[0].summary == typed


def test_a_second_tab_overwrites_nothing_unasked(visit, project, site):
    _, order = scripted_round(project)
    first = visit(project)
    second = first.context.new_page()
    second.goto(first.url)  # which has no key
    expect_row(second, project, order[0])  # before the first tab takes that row off the list
    for page, text in (first, "甲"), (second, "乙"):
        page.fill("#summary", text)
        press_and_save(page, "Enter")
    expect(second.locator("#saveProblem")).to_contain_text("“甲”")
    second.click("#skip")
    expect(second.locator("#saveProblem")).to_contain_text("“甲”")
    assert project.rows(order[:1])[0].summary == "甲"
    second.click("#accept")
    expect_row(second, project, order[1])
    first.click("#undo")
    expect(first.locator("#saveProblem")).to_contain_text("another window")
    assert project.rows(order[:1])[0].summary == "乙"


def test_search_and_pages_on_a_phone_and_markup_stays_text(visit, projects_folder, save_csv):
    rows = [[f"第{i}条 {MARKUP}", ""] for i in range(45)]
    project = new_project(projects_folder, save_csv("a" * 80 + ".csv", [["正文", "摘要"], *rows]))
    scripted_round(project, length=200)
    page = visit(project, viewport=PHONE, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.select_option("#view", "all")
    expect_row(page, project, 1)
    page.tap("#nextPage")
    expect(page.locator("#pageNumber")).to_have_text("21–40 of 45")
    page.fill("#search", "第44条")
    expect_row(page, project, 45)
    page.tap("#accept")
    expect(page.locator("#list .accepted")).to_have_count(1)
    check_fits(page)


def test_a_page_without_the_key_says_so(new_page, site):
    page = new_page()
    page.goto(site)
    expect(page.locator("#problem")).to_contain_text("the whole address")


def test_a_teacher_is_sent_nothing_until_the_person_has_seen_where(visit, project):
    page = visit(project)
    with chat_server() as server:
        page.click("#teach")
        page.fill("#teacherName", "small")
        page.fill("#teacherUrl", server.url)
        page.click("#planLesson")
        expect(page.locator("#lesson")).to_contain_text(f"at {server.host}: 10 rows")
        page.fill("#teacherRows", "3")
        expect(page.locator("#startLesson")).to_be_hidden()
        page.click("#planLesson")
        expect(page.locator("#lesson")).to_contain_text("3 rows")
        assert not server.requests
        page.click("#startLesson")
        expect(page.locator("#state")).to_have_text("By the teacher", timeout=ROUND_MILLISECONDS)
    assert len(server.texts) == 3
