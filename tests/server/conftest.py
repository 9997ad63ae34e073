"""Browsers, servers and small models for the server's tests. `make test` installs Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import zhaiyao
from zhaiyao.server.language import COOKIE

PLACES = ("厨房", "kitchen"), ("车库", "garage"), ("花园", "garden"), ("卧室", "bedroom")
THINGS = ("灯", "lamp"), ("门", "door"), ("窗", "window"), ("锁", "lock")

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


@pytest.fixture
def firefox(tmp_path):
    """A Selenium driver of Firefox. Playwright can drive only its own patched build."""
    webdriver = pytest.importorskip("selenium.webdriver")
    binary, geckodriver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (binary and geckodriver):
        pytest.skip("this needs firefox and geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)  # the folder below
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield driver


@pytest.fixture(scope="session")
def lead_address(serving):
    with serving("lead") as address:
        yield address


@pytest.fixture(scope="session")
def translator():
    """An untrained translator whose tokens are pieces of words, and which cannot copy."""
    rows = [(f"{a}的{b}坏了", f"the {x} {y} is broken") for a, x in PLACES for b, y in THINGS]
    settings = {"embedding": 8, "decoder": 8, "subwords": 60, "copying": False}
    return zhaiyao.train(rows, task="translate", steps=2, valid=rows[:2], settings=settings)


@pytest.fixture(scope="session")
def language_model():
    """The same for a language model."""
    rows = [f"The {place} {thing} is broken, again." for _, place in PLACES for _, thing in THINGS]
    settings = {"embedding": 8, "decoder": 8, "subwords": 60}
    return zhaiyao.train(rows, task="lm", steps=2, valid=rows[:2], settings=settings)
