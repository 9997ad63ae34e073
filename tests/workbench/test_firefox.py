"""One pass through the review in Firefox. The other tests of the page use Chromium."""

from pathlib import Path

import pytest

from tests.server.test_firefox import wait_until
from tests.workbench.projects import KEY, new_project, scripted_round
from zhaiyao.server.workbench.running import redirect_page

pytestmark = pytest.mark.slow


def test_from_the_private_file_to_the_download(firefox, site, projects_folder, save_csv, tmp_path):
    from selenium.webdriver import Keys

    def read(selector, name):
        script = "return document.querySelector(arguments[0])?.[arguments[1]]"
        return firefox.execute_script(script, selector, name)

    def press(*keys):
        firefox.switch_to.active_element.send_keys(*keys)

    rows = [["正文", "摘要"], ["你好，北门的路灯不亮，请来修理。", ""]]
    project = new_project(projects_folder, save_csv("报修.csv", rows))
    scripted_round(project, length=2)
    url = f"{site}/#key={KEY}&project={project.folder.name}"
    (opener := tmp_path / "open.html").write_text(redirect_page(url), "utf-8")
    firefox.get(opener.as_uri())
    wait_until(lambda: read("#summary", "value") == "你好")
    firefox.find_element("css selector", "#summary").send_keys(Keys.SHIFT, Keys.TAB)
    press(Keys.DOWN, Keys.DOWN, Keys.SHIFT, Keys.ENTER)
    wait_until(lambda: read("#source mark", "textContent") == "北门的路灯不亮")
    press(Keys.CONTROL, Keys.ENTER)
    wait_until(lambda: read("#nothing", "hidden") is False)
    firefox.find_element("css selector", "#download").click()
    done = Path("报修-done.csv")
    wait_until(lambda: done.exists() and ",北门的路灯不亮,,1," in done.read_text("utf-8"))
