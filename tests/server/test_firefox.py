"""One pass through the page in Firefox. The other tests of the page use Chromium."""

import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_text_and_a_sheet_in_chinese(firefox, lead_address, save_csv):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(selector, text):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        wait_until(lambda: text in firefox.execute_script(script, selector))

    firefox.get(lead_address)
    find("#text").send_keys("北门的路灯不亮。请来修理。")
    find("#language").click()
    shows("#go", "生成摘要")
    find("#go").click()
    shows("#output", "北门的路灯不亮。")
    find("#output .copied").click()
    shows("#source mark", "北")

    file = save_csv("报修.csv", [["原文"], ["水管漏水。很急。"]])
    find("#file").send_keys(str(file))
    shows("#rows", "水管漏水")
    save_csv("报修.csv", [["原文"], ["电梯停了，有人被困。很急。"]])
    find("#fill").click()
    shows("#tableProblem", "请重新选择")
    find("#file").send_keys(str(file))
    shows("#rows", "电梯停了")
    find("#fill").click()
    shows("#count", "1 / 1")
    find("#download").click()
    done = Path("报修-done.csv")
    wait_until(lambda: done.exists() and ",电梯停了，有人被困。," in done.read_text("utf-8"))
