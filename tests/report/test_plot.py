from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.report.names import HOSTILE
from triads_cli.cli import main
from triads_cli.data.patterns import TRIADS
from triads_cli.pipeline.results import read_report
from triads_cli.report import printing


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


@pytest.mark.parametrize(("ending", "start"), [("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("svg", b"<svg")])
def test_formats(triad_out, tmp_path, ending, start):
    plot(triad_out, tmp_path / f"figure.{ending}", "--layer", "0111")
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)


@pytest.mark.parametrize("rule", ["verdict", "band"])
def test_a_profile_marks_exactly_the_reports_findings(triad_out, drawn, rule):
    svg = drawn(triad_out, "--layer", "cycles", "--rule", rule)
    assert {"Cycles", "Directed model", "Reciprocal model", *(triad.description for triad in TRIADS)} <= set(texts(svg))
    points = [node.get("aria-label") for node in svg.iter() if node.get("aria-roledescription") == "point"]
    rows = read_report(triad_out)[0]["motifs"].to_pylist()
    outcomes = [row[rule] for row in rows if (row["layer"], row["statistic"]) == ("0111", "count")]
    for outcome, side in (("motif", "above"), ("anti-motif", "below")):
        marked = sum(f"; {rule}: {outcome};" in label for label in points)
        assert marked + texts(svg).count(f"{side} every sample") == outcomes.count(outcome) > 0


def test_a_profile_of_one_model_says_nothing_of_the_other(triad_out, drawn):
    words = " ".join(texts(drawn(triad_out, "--layer", "star", "--model", "directed")))
    assert "Not testable under the directed model" in words
    assert "reciprocal" not in words


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--layer", HOSTILE[0], "--statistic", "flux", "--model", "directed"], HOSTILE[:1]),
        (["--figure", "shares", *(f"--layer={name}" for name in HOSTILE)], [*HOSTILE, "Count", "Flux"]),
        (["--figure", "prevalence"], ["Layers where it is a motif (c_h)", "Reciprocal model"]),
        (["--figure", "deviations"], ["Calibrated test", "Published band"]),
        (["--figure", "patterns"], ["13", "a one-way cycle"]),
    ],
)
def test_triad_figures(triad_out, drawn, options, expected):
    assert set(expected) <= set(texts(drawn(triad_out, *options)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["all triples", "random triples", HOSTILE[2]]),
        (["--figure", "links", "--lag", "1"], [*HOSTILE[:2], HOSTILE[3]]),
        (["--figure", "triples", "--top", "1"], [*HOSTILE[:2], HOSTILE[3]]),
    ],
)
def test_synergy_figures(synergy_out, drawn, options, expected):
    assert set(expected) <= set(texts(drawn(synergy_out, *options)))


def test_a_single_layer_needs_no_name_and_a_title_can_go(plain_out, drawn):
    assert "links" in texts(drawn(plain_out))
    assert "links" not in texts(drawn(plain_out, "--no-title"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name a layer with --layer"),
        (["--layer", "cylces"], 'Did you mean "Cycles"?'),
        (["--layer", "zzz"], "The layers are"),
        (["--layer", "loop"], "nothing to draw"),
        (["--layer", "star", "--layer", "0111"], "one layer"),
        (["--layer", "star", "--statistic", "intensity"], "It has count and flux"),
        (["--figure", "signal"], "It has profile, shares"),
        (["--layer", "star", "--lag", "0"], "--lag does not apply"),
    ],
)
def test_bad_choices_name_the_remedy(triad_out, tmp_path, options, message):
    assert message in plot(triad_out, tmp_path / "figure.pdf", *options, status=2)


def test_unknown_format_and_missing_report(triad_out, tmp_path):
    assert ".pdf, .svg and .png" in plot(triad_out, tmp_path / "figure.jpg", status=2)
    assert "triads report" in plot(tmp_path, tmp_path / "figure.pdf", status=2)


@pytest.mark.parametrize("name", ["constructor", "__proto__", "toString"])
def test_a_layer_may_be_named_like_a_member_of_a_javascript_object(plain_out, drawn, monkeypatch, name):
    monkeypatch.setattr(printing.TriadResults, "names", {"links": name})
    assert texts(drawn(plain_out)).count(name) == 1
    assert texts(drawn(plain_out, "--figure", "shares")).count(name) == 2


def test_a_failure_of_the_converter_is_one_line(plain_out, tmp_path, monkeypatch):
    monkeypatch.setattr(printing.theme, "CONFIG", {"background": {"expr": "("}})
    [line] = plot(plain_out, tmp_path / "figure.svg", status=1).splitlines()
    assert "could not be drawn" in line


def test_the_triples_keep_their_trailing_zeros(synergy_out, drawn):
    assert "0.0050" in texts(drawn(synergy_out, "--figure", "triples"))  # 1 / 201
