"""What the tests of the pages share, besides the fixtures."""

MARKUP = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
PHONE = {"width": 390, "height": 700}


def check_fits(page):
    for width in 1280, 375:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def ask(page, text, **fields):
    for name, value in {"text": text, **fields}.items():
        page.fill(f"#{name}", value)
    page.click("#go")


def run_sheet(page):
    """Run the chosen text file, and return the text of the download."""
    page.click("#fill")
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path().read_text("utf-8-sig")
