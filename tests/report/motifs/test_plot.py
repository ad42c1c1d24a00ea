import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import vl_convert
from click.testing import CliRunner

from tests.report.names import HOSTILE
from triads_cli.cli import main
from triads_cli.data.patterns import TRIADS
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report import printing, theme
from triads_cli.report.motifs import figures, paper_charts
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.sentences import ratio_text


def plot(out, file, *options, status=0):
    result = CliRunner().invoke(main, ["plot", str(out), "-o", str(file), *options], catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert file.exists() == (status == 0)
    return result.output


@pytest.fixture
def drawn(tmp_path):
    def draw(out, *options):
        plot(out, tmp_path / "figure.svg", *options)
        return ElementTree.parse(tmp_path / "figure.svg")

    return draw


def texts(svg):
    return ["".join(node.itertext()) for node in svg.findall(".//{*}text")]


def marks(svg, kind):
    return [node for node in svg.iter() if node.get("aria-roledescription") == kind]


def x_ticks(svg):
    """The labels of each horizontal axis, as numbers."""
    axes = [node for node in marks(svg, "axis") if node.get("aria-label").startswith("X-axis")]
    labels = [group for axis in axes for group in axis.iter() if "role-axis-label" in group.get("class", "")]
    return [[float(text.replace("\N{MINUS SIGN}", "-").replace("k", "e3")) for text in texts(each)] for each in labels]


@pytest.mark.parametrize(("ending", "start"), [("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("svg", b"<svg")])
def test_formats(one_link_out, tmp_path, ending, start):
    plot(one_link_out, tmp_path / f"figure.{ending}")
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)


def test_the_main_figure_has_every_ratio_and_tints_exactly_the_findings(triad_out, drawn):
    svg = drawn(triad_out)
    effects = read_results(triad_out)[0]["effects"].query("layer != '(all)' and triad not in (1, 2, 3, 4, 7, 8)")
    assert {*HOSTILE, "Cycles", *map(ratio_text, effects["ratio"].dropna())} <= set(texts(svg))
    fills = [node.get("fill") for node in marks(svg, "rect mark")]
    for verdict, colour in (("motif", theme.ABOVE), ("anti-motif", theme.BELOW)):
        assert fills.count(colour) == 1 + sum((effects["verdict"] == verdict) & (effects["q"] <= 0.05))  # and the key
    assert "The 2 of 10 layers with the largest effects" in " ".join(texts(drawn(triad_out, "--top", "2")))


def test_a_layer_alone_gets_its_table_of_ratios(triad_out, drawn):
    shown = texts(drawn(triad_out, "--layer", "cycles"))
    [row] = (
        read_results(triad_out)[0]["effects"]
        .query("layer == '0111' and measure == 'count' and triad == 9")
        .itertuples()
    )
    assert {
        "Cycles",
        "Observed",
        "95% interval",
        "one-way cycles",
        f"{row.observed:.0f}",
        ratio_text(row.ratio),
    } <= set(shown)


def test_a_period_and_a_baseline_can_be_chosen(regional_out, drawn):
    effects = read_results(regional_out)[0]["effects"].query("period == '9' and baseline == 'given' and triad == 5")
    shown = texts(drawn(regional_out, "--period", "9", "--baseline", "given"))
    assert {"Layers by triads in 9", *map(ratio_text, effects["ratio"].dropna())} <= set(shown)
    assert "Late" not in shown
    assert "Late" in texts(drawn(regional_out))


def test_a_trend_has_each_periods_ratio_beside_the_links(regional_out, drawn):
    svg = drawn(regional_out, "--figure", "trend", "--layer", "Oats")
    tables = read_results(regional_out)[0]
    assert [text for text in texts(svg) if text in ("9", "10", "11")][:3] == ["9", "10", "11"]
    assert {"Links", "Triangles", "Mutual pairs"} <= set(texts(svg))
    labels = " ".join(node.get("aria-label") for node in (*marks(svg, "point"), *marks(svg, "bar")))
    for row in (
        tables["effects"].query("layer == 'Oats' and baseline == 'degrees' and measure == 'triangles'").itertuples()
    ):
        assert f"period: {row.period}; ratio: {int(row.ratio * 100) / 100:g}" in labels
    for row in tables["layers"].query("layer == 'Oats'").itertuples():
        assert f"period: {row.period}; Max of links: {row.links}" in labels
    assert "The median layer over time" in texts(drawn(regional_out, "--figure", "trend"))


@pytest.mark.parametrize(("rule", "score", "other"), [("verdict", "calibrated_z", "band"), ("band", "z", "verdict")])
def test_a_profile_shows_one_test_with_every_marker_within_the_ticks(regional_out, drawn, rule, score, other):
    svg = drawn(regional_out, "--layer", "Oats", "--rule", rule)
    assert {"Oats in 11", "Directed model", "Reciprocal model", *(triad.description for triad in TRIADS)} <= set(
        texts(svg)
    )
    points = [node.get("aria-label") for node in marks(svg, "point")]
    rows = read_results(regional_out)[0]["motifs"].query("layer == 'Oats' and period == '11' and statistic == 'count'")
    for outcome, side in (("motif", "above"), ("anti-motif", "below")):
        marked = sum(f"; {rule}: {outcome};" in label for label in points)
        assert marked + texts(svg).count(f"{side} every sample") == (rows[rule] == outcome).sum() > 0
    assert other not in " ".join([*points, *texts(svg)])
    assert rows[score].abs().max() > 3
    for ticks in x_ticks(svg):
        assert min(ticks) <= rows[score].min() < rows[score].max() <= max(ticks)


def test_a_profile_of_one_model_says_nothing_of_the_other(triad_out, drawn):
    words = " ".join(texts(drawn(triad_out, "--layer", "star", "--model", "directed")))
    assert "Not testable under the directed model" in words
    assert "reciprocal" not in words


@pytest.mark.parametrize("name", ["triad_out", "plain_out"])
def test_axes_of_layers_have_whole_numbers_each_once(name, drawn, request):
    axes = x_ticks(drawn(request.getfixturevalue(name), "--figure", "prevalence"))
    assert [ticks == list(range(len(ticks))) and len(ticks) > 1 for ticks in axes] == [True, True]


@pytest.mark.parametrize("figure", ["effects", "profile", "shares"])
def test_a_layer_without_triads_says_so(triad_out, drawn, figure):
    svg = drawn(triad_out, "--layer", "pairs", "--figure", figure)
    assert texts(svg)[0].endswith("there are no triads.")
    assert float(svg.getroot().get("height")) < 200


def test_a_withheld_amount_is_not_drawn(triad_out, drawn):
    words = " ".join(texts(drawn(triad_out, "--layer", "star", "--statistic", "flux", "--rule", "band")))
    assert "withheld" in words
    assert "every sample" not in words
    assert "withheld" in " ".join(texts(drawn(triad_out, "--figure", "shares", "--layer", "star")))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--layer", HOSTILE[0], "--statistic", "flux", "--model", "directed"], HOSTILE[:1]),
        (["--figure", "shares", *(f"--layer={name}" for name in HOSTILE)], [*HOSTILE, "Count"]),
        (["--figure", "effects", "--statistic", "count"], ["Open triads", "2: supply chains"]),
        (["--figure", "deviations"], ["Calibrated test", "Published band"]),
        (["--figure", "patterns"], ["13", "a one-way cycle"]),
    ],
)
def test_the_other_figures(triad_out, drawn, options, expected):
    assert set(expected) <= set(texts(drawn(triad_out, *options)))


def test_the_manuals_recipe_adds_a_figure(triad_out, drawn, monkeypatch):
    [recipe] = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[3] / "docs/figures.md").read_text("utf-8"), re.S
    )
    monkeypatch.setattr(figures, "FIGURES", dict(figures.FIGURES))
    exec(recipe, dict(vars(figures)))
    assert len(marks(drawn(triad_out, "--figure", "sizes"), "point")) == len(read_results(triad_out)[0]["layers"])


def test_a_single_layer_needs_no_name_and_a_title_can_go(plain_out, drawn):
    assert "links" in texts(drawn(plain_out))
    assert "links" not in texts(drawn(plain_out, "--no-title"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("triad_out", ["--figure", "profile"], "Name a layer with --layer"),
        ("triad_out", ["--layer", "cylces"], 'Did you mean "Cycles"'),
        ("triad_out", ["--layer", "zzz"], "The layers are"),
        ("triad_out", ["--layer", "loop"], "nothing to draw"),
        ("triad_out", ["--figure", "profile", "--layer", "star", "--layer", "0111"], "one layer"),
        ("triad_out", ["--layer", "star", "--statistic", "intensity"], "It has count and flux"),
        ("triad_out", ["--figure", "signal"], "It has effects, trend, profile"),
        ("triad_out", ["--layer", "star", "--lag", "0"], "--lag does not apply"),
        ("triad_out", ["--figure", "trend"], "--period-column"),
        ("triad_out", ["--period", "2020"], "has no periods"),
        ("triad_out", ["--baseline", "given"], "It has degrees"),
        ("regional_out", ["--period", "12"], "It has 9, 10 and 11"),
        ("regional_out", ["--period", "9", "--layer", "Late"], 'it has "11"'),
        ("plain_out", ["--figure", "effects"], "not calibrated"),
    ],
)
def test_bad_choices_name_the_remedy(name, options, message, tmp_path, request):
    assert message in plot(request.getfixturevalue(name), tmp_path / "figure.pdf", *options, status=2)


def test_unknown_format_and_missing_report(triad_out, tmp_path):
    assert ".pdf, .svg and .png" in plot(triad_out, tmp_path / "figure.jpg", status=2)
    assert "triads report" in plot(tmp_path, tmp_path / "figure.pdf", status=2)


@pytest.mark.parametrize("name", ["constructor", "__proto__"])
def test_a_layer_may_be_named_like_a_member_of_a_javascript_object(plain_out, drawn, monkeypatch, name):
    monkeypatch.setattr(TriadResults, "names", {"links": name})
    assert texts(drawn(plain_out)).count(name) == 1
    assert texts(drawn(plain_out, "--figure", "shares")).count(name) == 2


def test_a_failure_of_the_converter_is_one_line(plain_out, tmp_path, monkeypatch):
    monkeypatch.setattr(printing.theme, "CONFIG", {"background": {"expr": "("}})
    [line] = plot(plain_out, tmp_path / "figure.svg", status=1).splitlines()
    assert "could not be drawn" in line


def test_a_huge_z_leaves_the_small_ticks_readable():
    row = {"model": "directed", "triad": 13, "observed": 9, "z": 900, "z_low": -2, "z_high": 2, "band": "motif"}
    spec = theme.with_rows(paper_charts.profile(["directed"], "band"), [row])
    assert {"0", "3", "10", "1k"} <= set(texts(ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))))
