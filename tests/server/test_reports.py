"""The report and the comparison in a real browser, in both languages."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import zhaiyao
from tests.server.browsing import MARKUP, PHONE
from zhaiyao.i18n import using_language

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("language", ["en", "zh"])]

CUT_OFF = """[...document.querySelectorAll("main *")]
  .filter((node) => node.getBoundingClientRect().right > innerWidth
    || (node.matches("section, div, dd, pre") && node.scrollWidth > node.clientWidth + 1)
    || (node.matches("dd") && node.scrollHeight > node.clientHeight + 4))
  .map((node) => node.outerHTML.slice(0, 80))"""


def open_on_a_phone(new_page, path, language):
    page = new_page(viewport=PHONE)
    page.goto(Path(path).resolve().as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((node) => (node.open = true))")
    assert page.evaluate(CUT_OFF) == []
    assert page.get_attribute("html", "lang").startswith(language)
    prose = " ".join(page.locator("h2, p, .meanings dd, svg text").all_text_contents())
    assert bool(re.search(" (the|of|is|and) ", prose)) == (language == "en")
    return page


def test_the_report_opens_with_its_verdict(new_page, language, model, new_pairs):
    with using_language(language):
        found = zhaiyao.evaluate(model, new_pairs[:20], against="textrank", report="r.html")
        sentences = found.verdict.sentences
    page = open_on_a_phone(new_page, "r.html", language)
    expect(page.locator("#verdict p")).to_have_text(sentences)
    expect(page.locator("#verdict p").last).to_be_in_viewport()
    expect(page.locator("#attention table")).to_be_visible()
    expect(page.locator(".meanings dd")).to_have_count(4)


def test_the_comparison_saves_its_chart(new_page, language, model, raw_model, new_pairs):
    rows = [(MARKUP + source, target) for source, target in new_pairs[:12]]
    with using_language(language):
        zhaiyao.compare(model, raw_model, "lead", data=rows, report="c.html")
    page = open_on_a_phone(new_page, "c.html", language)
    expect(page.locator("#warnings")).to_be_in_viewport()
    expect(page.locator("#outputs dd").first).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.click("#curves a")
    assert len(ElementTree.parse(download.value.path()).findall("{*}polyline")) == 4
