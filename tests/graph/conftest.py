import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from benchmarks.view_page import CHROMIUM

    with sync_playwright() as playwright, playwright.chromium.launch(**CHROMIUM) as browser:
        yield browser
