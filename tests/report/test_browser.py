"""The pages in headless Chromium."""

import shutil

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.names import HOSTILE
from triads_cli.pipeline.results import read_report
from triads_cli.report.motifs import page as triad_page

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page asks for anything else, or complains of anything."""
    page, trouble = browser.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))  # older Playwrights reject a built-in method
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def open_file(file):
        page.goto(file.as_uri())
        return page

    yield open_file
    page.close()
    assert trouble == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_search_sort_and_layer_choice(visit, triad_out):
    page = visit(triad_out / "report" / "index.html")
    names = page.locator("#map td.name")
    expect(page.locator("#layer-name")).to_have_text("Cycles")
    expect(page.locator("figure svg.marks")).to_have_count(4)

    press(page, "Links")
    expect(names.first).to_contain_text("(all)")
    press(page, "Links")
    expect(names.first).to_have_text("loop")
    press(page, "9: a one-way cycle")
    expect(names.first).to_have_text("Cycles")

    for query, name in [("cote", HOSTILE[3]), ("0111", "Cycles"), *zip(HOSTILE, HOSTILE, strict=True)]:
        page.get_by_role("searchbox").fill(query)
        expect(names).to_have_text([name])
        names.click()
        expect(page.locator("#layer-name")).to_have_text(name)
        expect(page.locator("#shares svg")).to_contain_text(name)
    assert page.locator("#map b, #layer-name b").count() == 0


def test_the_map_shows_the_tables_verdicts_under_every_switch(visit, triad_out):
    page = visit(triad_out / "report" / "index.html")
    rows = [row for row in read_report(triad_out)[0]["motifs"].to_pylist() if row["layer"] == "0111"]
    page.get_by_role("searchbox").fill("Cycles")
    for button, model, statistic, rule in [
        ("Count", "reciprocal", "count", "verdict"),
        ("Directed model", "directed", "count", "verdict"),
        ("Flux", "directed", "flux", "verdict"),
        ("Published band", "directed", "flux", "band"),
    ]:
        press(page, button)
        shown = page.locator("#map td.cell").evaluate_all(
            "cells => cells.map(cell => ['motif', 'anti-motif'].find(name => cell.classList.contains(name)) ?? 'none')"
        )
        assert shown == [row[rule] for row in rows if (row["model"], row["statistic"]) == (model, statistic)]
    expect(page.locator("#profile .command")).to_contain_text("--layer 0111 --statistic flux --rule band")
    expect(page.locator("#profile svg")).not_to_contain_text("published z")


def test_failed_and_untestable_layers_say_why(visit, triad_out):
    page = visit(triad_out / "report" / "index.html")
    expect(page.locator("#map tr", has_text="star")).to_contain_text("Not testable")
    press(page, "loop")
    expect(page.locator("#layer-notes")).to_contain_text("no links")
    expect(page.locator("#profile")).to_be_hidden()
    press(page, "← Previous")
    press(page, "Next →")
    expect(page.locator("#layer-name")).to_have_text("loop")


def test_a_single_uncalibrated_layer(visit, plain_out):
    page = visit(plain_out / "report" / "index.html")
    expect(page.locator("#profile svg")).to_contain_text("Reciprocal model")
    expect(page.locator("#map")).to_be_hidden()


def test_a_page_of_many_layers_is_small_and_reaches_them_all(visit, triad_out, tmp_path):
    tables, record = read_report(triad_out)
    for name in ("layers", "motifs", "findings"):
        rows = [row for row in tables[name].to_pylist() if row["layer"] == HOSTILE[0]]
        copies = [row | {"layer": f"n{copy}", "label": f"n{copy}"} for copy in range(250) for row in rows]
        tables[name] = pa.Table.from_pylist(copies, tables[name].schema)
    file = tmp_path / "index.html"
    assert file.write_bytes(triad_page.render(tables, record).encode()) < 5e6
    page = visit(file)
    press(page, "Layer")
    for built in (100, 200):
        expect(page.locator("#map tbody tr")).to_have_count(built)
        page.locator("#map .scroller").evaluate("box => box.scrollTo(0, box.scrollHeight)")
    expect(page.locator("#map td.name").last).to_have_text("n249")


def test_the_synergy_page(visit, synergy_out):
    page = visit(synergy_out / "report" / "index.html")
    triples = page.locator("#triples tbody tr")
    expect(page.locator("#signal svg")).to_contain_text(HOSTILE[2])
    for name in (*HOSTILE[:2], HOSTILE[3]):
        expect(triples.first).to_contain_text(name)
        expect(page.locator("#links svg")).to_contain_text(name)
    page.get_by_label("Region and lag").select_option(f"{HOSTILE[2]}, lag 1")
    expect(triples).to_have_count(1)
    page.locator("#triples").get_by_role("searchbox").fill("nothing like it")
    expect(triples).to_have_count(0)
    page.locator("#link-choice select").select_option("1")
    expect(page.locator("#links .command")).to_contain_text("--lag 1")
