"""What a reader of the synergy page sees in Chromium: on a screen, on a phone, by keyboard and on paper."""

import pandas as pd
from playwright.sync_api import expect

from tests.report.names import HOSTILE

REGION = HOSTILE[0] + "&#"


def test_it_opens_with_the_verdicts_and_says_what_it_holds(visit, synergy_out):
    page = visit(synergy_out / "report/index.html")
    expect(page.locator("h1")).to_have_text(
        f'Technologies and products go together in "{REGION}" and "metals and steel"'
    )
    verdicts = page.locator("#verdicts li").all_inner_texts()
    first = pd.read_parquet(synergy_out / "report/regions.parquet").iloc[0]
    assert f"linked at lags 0 and 1.\n\nAt lag 0 the correlation is {first.correlation:.2f}" in verdicts[0]
    assert verdicts[2].startswith("farming and clothing: cannot be told from size and wealth")
    expect(page.locator("header")).to_contain_text("This report names countries")
    expect(page.locator("#members")).to_contain_text(f"energy/{HOSTILE[0]}; energy/electric motors")
    expect(page.locator("#region .mark-symbol path")).to_have_count(48)
    expect(page.locator("#scan tbody tr").first).to_contain_text("vehicles/electric cars")
    expect(page.locator("#licences")).to_contain_text("Vega")
    assert not any(claim in page.inner_text("main").lower() for claim in ("above chance", "best lag", "chance alone"))


def test_every_view_has_an_address_and_needs_no_mouse(visit, synergy_out):
    page = visit(synergy_out / "report/index.html")
    page.locator("#verdicts a").nth(1).press("Enter")
    expect(page.locator("#region-name")).to_have_text("metals and steel, at lag 0")
    page.locator("#map-choice select").first.select_option(REGION)
    page.locator("#triple-choice select").press("End")
    page.locator("#strongest input").press_sequentially("materials/steel")
    page.reload()
    expect(page.locator("#region-name")).to_have_text("metals and steel, at lag 0")
    expect(page.locator("#links .mark-rect.role-mark path")).to_have_count(5 * 6)
    expect(page.locator("#triples .command")).to_contain_text("--region random --lag 1")
    expect(page.locator("#scan")).to_be_hidden()
    expect(page.locator("#strongest tbody tr").first).to_contain_text("metals/")
    page.go_back()
    expect(page.locator("#scan")).to_be_visible()


def test_it_prints_whole(visit, synergy_out, printed_text):
    page = visit(synergy_out / "report/index.html")
    expect(page.locator("#links svg")).to_be_visible()
    text = printed_text(page)
    ranks = {line.split()[0] for line in text.splitlines() if line.strip()}
    assert ranks >= {str(rank) for rank in range(1, 101)}
    for last_column in ("Thinnest", "Validated", "explain:", "vehicles/trains"):
        assert last_column in text


def test_it_fits_a_dark_phone(visit, synergy_out):
    page = visit(synergy_out / "report/index.html", viewport={"width": 360, "height": 740}, color_scheme="dark")
    label = page.locator("#region .role-axis-label text").first
    expect(label).to_have_css("fill", "rgb(228, 232, 236)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#region svg").bounding_box()["width"] <= 360


def test_a_run_without_regions_or_findings_says_so(visit, bare_out):
    page = visit(bare_out / "report/index.html")
    expect(page.locator("h1")).to_have_text("No single link stands out from shuffled countries")
    expect(page.locator("#paper")).to_contain_text("That takes at least 99 samples")
    expect(page.locator("#links .mark-rect.role-mark path")).to_have_count(40 * 3)
