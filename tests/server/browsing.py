"""What the tests of the pages share, besides the fixtures."""

MARKUP = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
PHONE = {"width": 390, "height": 700}


def check_fits(page):
    for width in 1280, 375:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
