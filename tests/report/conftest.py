"""A browser, for the pages of both analyses."""

import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Open a file in Chromium. The test fails if the page asks for anything else, or complains of anything."""
    pages, trouble = [], []

    def open_file(file, address="", **options):
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))  # older Playwrights reject a built-in method
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.goto(f"{file.as_uri()}#{address}" if address else file.as_uri(), timeout=120_000)
        pages.append(page)
        return page

    yield open_file
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def printed_text():
    """The text on the paper, from a page in Chromium or from the bytes of a PDF file."""
    if not shutil.which("pdftotext"):
        pytest.skip("there is no pdftotext on PATH")

    def read(page):
        pdf = page if isinstance(page, bytes) else page.pdf(prefer_css_page_size=True)
        return subprocess.run(
            ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
        ).stdout.decode()

    return read
