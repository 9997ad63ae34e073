"""The page and the report in Chromium."""

import re
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

import zhaiyao
from tests.server.browsing import MARKUP, ask, check_fits

pytestmark = pytest.mark.slow


def test_a_summary_its_alternatives_and_their_origins(page, address, model, new_pairs):
    text = f"𠮷{new_pairs[0][0]}"
    wanted = model.predict_n_best([text], 3)[0]
    page.goto(address)
    ask(page, text)
    expect(page.locator("#output")).to_have_text(wanted[0])
    part = page.locator("#output .copied").nth(1)
    part.hover()
    expect(page.locator("#source mark").first).to_have_text(part.text_content())
    page.locator("#alternatives button").nth(2).click()
    expect(page.locator("#output")).to_have_text(wanted[2])

    ask(page, text, textKeep="77mg", textLongest="12")
    expect(page.locator("#output")).to_have_text(model.predict([text], keep="77mg", max_length=12))
    expect(page.locator("#reasons")).to_contain_text("77mg")
    expect(page.locator("#output .new").first).to_be_visible()
    ask(page, text, textShortest="20")
    expect(page.locator("#problem")).to_contain_text("shortest length")
    check_fits(page)


def test_the_page_has_two_languages_and_remembers_the_choice(new_page, address, monkeypatch):
    monkeypatch.delenv("ZHAIYAO_LANG")
    page = new_page(locale="zh-CN")
    page.goto(address)
    expect(page.locator("#go")).to_have_text("生成摘要")
    page.fill("#text", "写了一半")
    page.click("#language")
    expect(page.locator("#go")).to_have_text("Summarize")
    expect(page.locator("#text")).to_have_value("写了一半")
    page.reload()
    expect(page.locator("#go")).to_have_text("Summarize")


def test_a_spreadsheet_comes_back_with_its_predictions(page, address, model, new_pairs):
    book, texts = openpyxl.Workbook(), [source for source, _ in new_pairs[:9]]
    book.active.append(["别的"])
    sheet = book.create_sheet(MARKUP[:8])
    for row in [MARKUP, "content", "text"], *([MARKUP, "甲", text] for text in texts):
        sheet.append(row)
    book.save("病例.xlsx")
    page.goto(address)
    page.set_input_files("#file", "病例.xlsx")
    expect(page.locator("#sheet")).to_have_value(MARKUP[:8])
    expect(page.locator("#rows td").first).to_have_text(MARKUP)
    page.get_by_label("text", exact=True).last.uncheck()  # it is ticked, as the longest
    page.click("#fill")
    expect(page.locator("#tableProblem")).to_contain_text("Tick the columns")
    page.get_by_label("text", exact=True).last.check()
    page.click("#fill")
    expect(page.locator("#count")).to_have_text("9 of 9 rows")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(download.value.suggested_filename)
    cells = openpyxl.load_workbook("病例-done.xlsx").worksheets[1]["D"]
    assert [cell.value for cell in cells] == ["prediction", *model.predict(texts)]
    check_fits(page)


def test_markup_stays_text(page, lead_address):
    page.goto(lead_address)
    ask(page, MARKUP)
    page.locator("#output .copied").first.hover()
    for place in "#output", "#source":
        expect(page.locator(place)).to_have_text(MARKUP)


@pytest.mark.parametrize(
    ("kind", "label", "lengths"),
    [
        ("language_model", "Continue the text", "that are added"),
        ("translator", "Translate", "A translation's length"),
    ],
)
def test_the_page_suits_other_tasks(page, serving, request, kind, label, lengths):
    with serving(request.getfixturevalue(kind)) as address:
        page.goto(address)
        expect(page.locator("#go")).to_have_text(label)
        expect(page.locator("#textLengths")).to_contain_text(lengths)
        ask(page, "The lamp", textLongest="5")
        expect(page.locator("#facts")).to_contain_text(re.compile(r"^\d+ (word|character)"))
        expect(page.locator("#origin")).to_be_visible(visible=kind == "translator")
        if kind == "language_model":
            expect(page.locator("#reasons")).not_to_contain_text("low confidence")
        expect(page.locator("#answer :is(.copied, .written)")).to_have_count(0)


def test_the_report_keeps_markup_as_text_and_fits_a_phone(page, model, new_pairs):
    rows = [(MARKUP + source + "长" * 3000, MARKUP) for source, _ in new_pairs[:12]]
    zhaiyao.evaluate(model, rows, report="report.html", keep="<b>")
    page.goto(Path("report.html").resolve().as_uri())
    expect(page.locator("#best dd").nth(1)).to_have_text(MARKUP)
    expect(page.locator("#worst dd").first).to_contain_text(MARKUP)
    assert page.locator("script, img, dd b").count() == 0
    expect(page.locator("#attention table")).to_be_visible()
    check_fits(page)
