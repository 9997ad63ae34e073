"""What the page says and does when something goes wrong."""

import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.browsing import PHONE, ask, run_sheet
from tests.server.test_app import KEY, BlockingLead

pytestmark = pytest.mark.slow

TEXT = "北门的路灯不亮。请来修理。"


def test_a_wrong_key_is_refused_in_words(page, serving, save_csv):
    with serving("lead", key=KEY) as address:
        page.goto(address)
        for key, refusal in ("not-the-key", "wrong"), ("这不是密钥", "English letters"):
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect(page.locator("#keyProblem")).to_contain_text(refusal)
        page.reload()
        with page.expect_response("**/preview?*"):
            page.set_input_files("#file", save_csv("a.csv", [["原文"], [TEXT]]))
        page.fill("#key", KEY)
        page.press("#key", "Enter")
        expect(page.locator("#unlock")).to_be_hidden()
        expect(page.locator("#rows")).to_have_text(TEXT)
        ask(page, TEXT)
        expect(page.locator("#output")).to_have_text("北门的路灯不亮。")


@pytest.mark.parametrize(("language", "control"), [("en", "longest length"), ("zh", "“最长”")])
def test_an_error_is_in_view_and_the_old_result_is_gone(new_page, lead_address, language, control):
    page = new_page(language, viewport=PHONE)
    page.goto(lead_address)
    ask(page, TEXT)
    expect(page.locator("#output")).to_be_in_viewport()
    ask(page, TEXT, textLongest="５０００")
    expect(page.locator("#problem")).to_contain_text(control)
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
    expect(page.locator("#result")).to_be_hidden()


def test_a_sheet_has_its_own_terms_to_keep(page, lead_address, save_csv):
    page.goto(lead_address)
    page.fill("#textKeep", "水管")
    page.set_input_files("#file", save_csv("a.csv", [["原文"], [TEXT]]))
    assert "水管" not in run_sheet(page)
    page.get_by_label("Terms to keep in every row").fill("水管")
    assert "水管" in run_sheet(page)


def test_a_cut_source_and_a_lost_term_have_their_true_reasons(
    page, address, serving, translator, new_pairs, save_csv
):
    short, long = new_pairs[0][0], "".join(source for source, _ in new_pairs[:30])
    page.goto(address)
    ask(page, long)
    expect(page.locator("#reasons")).to_contain_text("too long. The model read only")
    ask(page, short, textKeep="一个放不下的词", textLongest="3")
    expect(page.locator("#reasons")).to_contain_text("do not fit in the longest length")
    expect(page.locator("#reasons")).not_to_contain_text("too long")
    page.set_input_files("#file", save_csv("a.csv", [["记录"], [short], [long]]))
    run_sheet(page)
    expect(page.locator("#warnings")).to_contain_text("too long: row 3. The model read only")

    with serving(translator) as other:
        page.goto(other)
        ask(page, "厨房的灯坏了", textKeep="Ω", textLongest="9")
        expect(page.locator("#reasons")).to_contain_text("cannot write “Ω” at any length")
        page.set_input_files("#file", save_csv("a.csv", [["原文"], ["厨房的灯坏了"]]))
        page.fill("#tableKeep", "Ω")
        run_sheet(page)
        expect(page.locator("#warnings")).to_contain_text("cannot write “Ω” at any length")


def test_the_page_notices_that_the_server_stopped_or_has_another_model(
    page, serving, translator, monkeypatch
):
    with serving("lead") as address:
        page.goto(address)
        ask(page, TEXT)
        expect(page.locator("#result")).to_be_visible()
    page.click("#go")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")

    same_port = socket.create_server(("127.0.0.1", int(address.rpartition(":")[2])))
    monkeypatch.setattr("socket.create_server", lambda place: same_port)
    with serving(translator):
        page.click("#go")
        expect(page.locator("#modelChanged")).to_contain_text("another model")
        expect(page.locator("#model")).not_to_contain_text("lead")
        expect(page.locator("#go")).to_have_text("Translate")
        expect(page.locator("#result")).to_be_visible()


def test_a_server_that_hangs_can_be_cancelled_and_times_out(page, serving, save_csv):
    blocking = BlockingLead()
    with serving(blocking) as address:
        page.clock.install()
        page.goto(address)
        with page.expect_request("**/v1/predict"):
            ask(page, TEXT)
        page.click("#cancel")
        expect(page.locator("#go")).to_be_enabled()
        expect(page.locator("#problem")).to_be_hidden()
        with page.expect_request("**/v1/predict"):
            page.click("#go")
        page.clock.fast_forward("02:01")
        expect(page.locator("#problem")).to_contain_text("has not answered")

        page.set_input_files("#file", save_csv("a.csv", [["原文"], [TEXT]]))
        page.click("#fill")
        expect(page.locator("#count")).to_have_text("0 of 1 rows")
        page.click("#tableCancel")
        expect(page.locator("#progress")).to_be_hidden()
        blocking.go.set()
        assert "北门的路灯不亮。," in run_sheet(page)


def test_a_file_that_was_saved_again_is_asked_for(page, lead_address, save_csv):
    page.goto(lead_address)
    page.set_input_files("#file", file := save_csv("a.csv", [["原文"], [TEXT]]))
    expect(page.locator("#rows")).to_contain_text(TEXT)
    save_csv("a.csv", [["原文"], ["水管漏水。很急。"]])
    page.click("#fill")
    expect(page.locator("#tableProblem")).to_contain_text("Choose it again")
    page.set_input_files("#file", file)
    assert "水管漏水" in run_sheet(page)


def test_a_character_that_was_made_up_has_no_origin(page, address, new_pairs):
    text = new_pairs[0][0]
    page.goto(address)
    ask(page, text, textKeep="鑫")
    page.locator("#output .copied").first.hover()
    expect(page.locator("#source mark").first).to_be_visible()
    page.locator("#output .written", has_text="鑫").hover()
    expect(page.locator("#originLabel")).to_contain_text("wrote “鑫” itself")
    expect(page.locator("#source mark")).to_have_count(0)


def test_the_header_row_and_the_encoding_can_be_corrected(page, lead_address):
    Path("a.csv").write_bytes(f"报修,三月\n编号,原文\n1,{TEXT}\n".encode("gbk"))
    page.goto(lead_address)
    page.set_input_files("#file", "a.csv")
    page.select_option("#encoding", "utf-8")
    expect(page.locator("#tableProblem")).to_be_visible()
    expect(page.locator("#fill")).to_be_hidden()
    page.select_option("#encoding", "gb18030")
    for choice, rows in ("No header", 3), ("Row 1", 2), ("Row 2", 1):
        page.select_option("#headerRow", label=choice)
        expect(page.locator("#rows tr")).to_have_count(rows)
    assert "编号,原文,prediction" in run_sheet(page)
