"""The triad page in Firefox, which Playwright cannot drive in the builds that systems ship."""

import base64
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

FIREFOX, DRIVER = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="firefox and geckodriver are not both on PATH")


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = shutil.which("firefox-esr") or FIREFOX
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # dark
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.set_window_size(1280, 900)
        yield driver


def find(firefox, selector):
    return firefox.find_elements(By.CSS_SELECTOR, selector)


def wait_for_text(firefox, selector, text):
    script = "return document.querySelector(arguments[0])?.textContent"
    WebDriverWait(firefox, 60).until(lambda _: text in (firefox.execute_script(script, selector) or ""))


def test_reading_searching_reloading_and_going_back(firefox, regional_out):
    firefox.get((regional_out / "report" / "index.html").as_uri())
    assert ["more triangles" in heading.text for heading in find(firefox, "h1") if heading.is_displayed()] == [True]
    wait_for_text(firefox, "#trend svg", "Triangles")
    assert find(firefox, "#trend .role-axis-label text")[0].value_of_css_property("fill") == "rgb(228, 232, 236)"
    first = find(firefox, "#layer-name")[0].text

    find(firefox, "input[type=search]")[0].send_keys("rye")
    find(firefox, "#map tbody a")[0].send_keys(Keys.ENTER)
    wait_for_text(firefox, "#layer-name", "Rye in 11")
    firefox.refresh()
    wait_for_text(firefox, "#layer-name", "Rye in 11")
    assert "Triangles occur" in find(firefox, "#layer-story")[0].text
    assert len(find(firefox, "#map tbody tr")) == 1
    firefox.back()
    wait_for_text(firefox, "#layer-name", first)
    assert first != "Rye in 11"


def test_print_has_every_row_and_column(firefox, many_layers, printed_text):
    firefox.get(many_layers(120).as_uri())
    wait_for_text(firefox, "#profile svg", "Reciprocal model")
    cells = tuple(filter(None, (cell.text for cell in find(firefox, "#map tbody tr:first-child td"))))
    a4 = PrintOptions()
    a4.page_width, a4.page_height, a4.shrink_to_fit = 21.0, 29.7, False
    text = printed_text(base64.b64decode(firefox.print_page(a4)))
    rows = dict(re.findall(r"^ *(n\d+) {2,}(.*)$", text, re.MULTILINE))
    assert len(rows) == 120
    assert {tuple(row.split()) for row in rows.values()} == {cells}
    assert "Reciprocal model" in text
