"""What a reader sees of the triad page, in Chromium."""

import re
import shlex

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from tests.report.names import HOSTILE
from triads_cli.cli import main
from triads_cli.data.patterns import CLOSED
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report.motifs.sentences import explained_text, interval_text, ratio_text, rounded

expect.set_options(timeout=30_000)
CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim().replace(/\\s+/g, ' ')))"


def index(out):
    return out / "report" / "index.html"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def table(page, selector):
    return page.locator(f"{selector} tbody tr:not(.group)").evaluate_all(CELLS)


def in_page_order(effects):
    """Mutual pairs, triangles, closed triads, money, and then open triads."""
    is_open = (effects["measure"] == "count") & ~effects["triad"].isin(CLOSED)
    return [*effects[~is_open].itertuples(), *effects[is_open].itertuples()]


def test_the_first_screen_tells_the_finding_and_its_size(visit, triad_out):
    page = visit(index(triad_out), viewport={"width": 1280, "height": 720})
    expect(page.get_by_role("heading", level=1)).to_have_text("Cycles stands out from chance")
    for words in ("one-way cycles occur", "links in one-way cycles carry"):
        expect(page.locator(".entries").get_by_text(words).first).to_be_in_viewport(ratio=1)


def test_the_tables_show_the_reports_numbers(visit, triad_out):
    page = visit(index(triad_out), "layer=0111")
    effects = in_page_order(read_results(triad_out)[0]["effects"].query("layer == '0111'"))
    [name, _, *cells] = table(page, "#map")[0]
    assert (name, cells) == ("Cycles 0111", [ratio_text(row.ratio) for row in effects[:16]])
    tinted = (
        page.locator("#map tbody tr")
        .first.locator("td.cell")
        .evaluate_all(
            "cells => cells.map(cell => ['motif', 'anti-motif'].find(name => cell.classList.contains(name)) ?? 'none')"
        )
    )
    assert tinted == [row.verdict for row in effects[:16]]
    expect(page.locator("#layer-story")).to_contain_text("carry more money")
    for shown, row in zip(table(page, "#effects"), effects, strict=True):
        counts = ["", ""] if row.measure == "money" else [f"{row.observed:,.0f}", rounded(row.expected)]
        assert shown[1:5] == [*counts, ratio_text(row.ratio), interval_text(row.ratio_low, row.ratio, row.ratio_high)]
    press(page, "All 13 triads")
    expect(page.locator("#map tbody tr").first.locator("td.cell")).to_have_count(15)


def test_a_weak_finding_is_not_tinted(visit, regional_out):
    page = visit(index(regional_out), "period=9")
    background = "cell => getComputedStyle(cell).backgroundColor"
    assert page.locator(".key.weak").evaluate(background) == page.locator("#map td.none").first.evaluate(background)
    assert page.locator(".key.weak").evaluate(background) != page.locator("#map td.motif").first.evaluate(background)


def test_search_puts_exact_matches_first_and_names_stay_text(visit, triad_out):
    page = visit(index(triad_out))
    names = page.locator("#map tbody a")
    for query, found in [
        ("111", ["Bicycles", "Cycles", "Cycles, other"]),
        ("01119", ["Cycles, other"]),
        ("CYCLES", ["Cycles", "Cycles, other", "Bicycles"]),
        ("cote", HOSTILE[3:]),
        *((name, [name]) for name in HOSTILE),
    ]:
        page.get_by_role("searchbox").fill(query)
        expect(names).to_have_text(list(found))
        names.first.click()
        expect(page.locator("#layer-name")).to_have_text(found[0])
    expect(page.locator("#shares svg")).to_contain_text(HOSTILE[-1])
    assert page.locator("#map b, #layer-name b").count() == 0


def test_every_view_survives_reload_and_back(visit, regional_out):
    page = visit(index(regional_out))

    def view():
        pressed = page.locator("[aria-pressed=true]").all_inner_texts()
        return page.inner_text("#layer-name"), page.inner_text(".story:visible"), pressed, table(page, "#map")

    views = [view()]
    for change in (
        lambda: page.get_by_role("combobox", name="Period").select_option("9"),
        lambda: press(page, "Given groups"),
        lambda: press(page, "Layer"),
        lambda: page.locator("#map tbody a", has_text="Rye").click(),
        lambda: press(page, "Next →"),
        lambda: press(page, "Flux"),
    ):
        change()
        assert view() != views[-1]
        views.append(view())
    page.get_by_role("searchbox").fill("rings")
    last = view()
    page.reload()
    assert view() == last
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view() == earlier


def test_an_address_opens_at_its_layer_and_a_wrong_one_does_no_harm(visit, regional_out):
    page = visit(index(regional_out), "layer=Rye&period=10&at=layer")
    expect(page.locator("#layer-name")).to_have_text("Rye in 10")
    expect(page.locator("#layer-name")).to_be_in_viewport()
    page = visit(index(regional_out), "layer=Late&period=9&baseline=constructor&map-sort=length-up&map-rows=x&at=%")
    expect(page.locator("#layer-story")).to_contain_text("Late has no links in 9")


def test_given_baselines_sensitivity_and_trends_appear_where_the_run_has_them(visit, regional_out, triad_out):
    page, tables = visit(index(regional_out), "layer=Oats"), read_results(regional_out)[0]
    usual, given = tables["effects"].query("layer == 'Oats' and period == '11' and measure == 'triangles'").itertuples()
    explained = explained_text(given.explained).removesuffix(" explained")
    assert table(page, "#given")[1][:5] == [
        *("triangles", f"{usual.observed:.0f}", rounded(usual.expected), rounded(given.expected), explained)
    ]
    checks = tables["sensitivity"].query("layer == 'Oats' and period == '11'")
    assert [row[-1] == "yes" for row in table(page, "#sensitivity")] == [row.holds for row in in_page_order(checks)]
    for figure in ("#trend", "#typical-trend"):
        expect(page.locator(f"{figure} svg")).to_contain_text("Triangles")
    expect(visit(index(triad_out)).locator("#given, #sensitivity, #trend")).to_have_count(0)


def test_the_commands_under_the_figures_work(visit, regional_out, tmp_path):
    page = visit(index(regional_out), "layer=Oats&period=9&baseline=given")
    commands = page.locator(".command code").all_inner_texts()
    assert len(commands) == 8
    for command in commands:
        options = shlex.split(command)[3:-2]
        done = CliRunner().invoke(main, ["plot", str(regional_out), *options, "-o", str(tmp_path / "figure.svg")])
        assert done.exit_code == 0, (command, done.output)


def test_layers_without_triads_or_results_say_so(visit, triad_out, one_link_out):
    page = visit(index(triad_out))
    for name, words in (("pairs", "there are no triads"), ("loop", "no links"), ("star", "cannot be tested")):
        expect(page.locator("#map tr", has_text=name).last).to_contain_text(words)
        page.locator("#map").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#layer-story")).to_contain_text(words)
        expect(page.locator("#effects")).to_be_hidden()
        expect(page.locator("#shares")).to_be_visible(visible=name == "star")
    page = visit(index(one_link_out))
    expect(page.get_by_role("heading", level=1)).to_have_text("Tea: there are no triads")
    expect(page.locator("figure:visible")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollHeight") < 2500


def test_an_uncalibrated_layer_has_its_profile_and_no_ratios(visit, plain_out):
    page = visit(index(plain_out))
    expect(page.locator("#profile svg")).to_contain_text("published band")
    expect(page.locator("#effects")).to_be_hidden()


def test_the_keyboard_alone_reaches_a_layer(visit, triad_out):
    page = visit(index(triad_out))

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("input[type=search]")
    page.keyboard.type("bicy")
    tab_to("#map tbody a")
    page.keyboard.press("Enter")
    expect(page.locator("#layer-name")).to_have_text("Bicycles")
    expect(page.locator("#layer-name")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator("#previous")).to_be_focused()


def test_a_phone_in_dark_mode(visit, regional_out):
    page = visit(index(regional_out), viewport={"width": 360, "height": 740}, color_scheme="dark")
    expect(page.locator("figure svg.marks")).to_have_count(6)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.get_by_role("combobox", name="Period")).to_be_in_viewport(ratio=1)
    for selector in (
        "#effects table",
        *(f"#{name} svg.marks" for name in ("trend", "profile", "shares", "deviations")),
    ):
        assert page.locator(selector).bounding_box()["width"] <= 360, selector

    def brightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    assert brightness("body", "backgroundColor") < 40
    assert brightness("h1", "color") > 200
    assert brightness("#profile .role-axis-label text", "fill") > 200


def test_print_has_every_row_and_column_and_the_screen_gets_its_own_back(visit, many_layers, printed_text):
    page = visit(many_layers(250))
    expect(page.locator("figure svg.marks")).to_have_count(4)
    [_, *cells] = table(page, "#map")[0]
    text = printed_text(page)
    rows = dict(re.findall(r"^ *(n\d+) {2,}(.*)$", text, re.MULTILINE))
    assert len(rows) == 250
    assert {tuple(row.split()) for row in rows.values()} == {tuple(filter(None, cells))}
    sheets = [sheet for sheet in text.split("\f") if len(re.findall(r"^ *n\d+  ", sheet, re.MULTILINE)) > 5]
    assert all(re.search(r"Links.* 12 +13", sheet) for sheet in sheets)
    assert all(words in text for words in ("95% interval", "Reciprocal model", "What became of the input rows"))
    expect(page.locator("#map tbody tr")).to_have_count(20)
    press(page, "Show 200 more of the other 230")
    press(page, "Show the other 30")
    expect(page.locator("#map tbody a").last).to_have_text("n249")


def test_a_page_of_many_layers_builds_only_what_is_in_view(visit, many_layers):
    file = many_layers(2500)
    assert file.stat().st_size < 1.5e6 + 2500 * 4000
    page = visit(file)
    page.get_by_role("searchbox").fill("n249")
    page.locator("#map tbody a").first.click()
    expect(page.locator("#layer-name")).to_have_text("n249")
    assert page.locator("main *").count() < 6000


def test_the_page_carries_the_licences_of_its_libraries(visit, one_link_out):
    page = visit(index(one_link_out))
    page.get_by_text("Licences of the libraries").click()
    for words in ("University of Washington Interactive Data Lab", "Mike Bostock", "Redistribution and use"):
        expect(page.locator("#licences pre")).to_contain_text(words, use_inner_text=True)
