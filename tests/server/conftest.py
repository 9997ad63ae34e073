"""Chromium, which `make test` installs, for the tests of the pages."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from zhaiyao.server.language import COOKIE

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Open pages that must raise no error, run no markup, and ask for nothing from elsewhere.

    `language` is the choice of the page's switch. The other options are those of a context.
    """
    contexts, faults = [], []

    def on_console(message):
        if "Security Policy" in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:", "data:")):
            faults.append(request.url)

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", on_console)
        page.on("request", on_request)

    def new_page(language=None, **options):
        contexts.append(context := browser.new_context(**{"locale": "en-US"} | options))
        if language:
            context.add_cookies([{"name": COOKIE, "value": language, "url": "http://127.0.0.1"}])
        context.on("page", watch)
        return context.new_page()

    yield new_page
    titles = [page.title() for context in contexts for page in context.pages]
    for context in contexts:
        context.close()
    assert (faults, "ran" in titles) == ([], False)


@pytest.fixture
def page(new_page):
    return new_page()
