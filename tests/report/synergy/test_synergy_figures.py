"""The synergy figures for print, and the rows that they are drawn from."""

from xml.etree import ElementTree

import pytest

from tests.report.names import HOSTILE
from triads_cli.errors import InputError
from triads_cli.pipeline.plotting import write_figure
from triads_cli.pipeline.results import read_report
from triads_cli.report.choice import Choice
from triads_cli.report.synergy.results import SynergyResults


@pytest.fixture
def drawn(tmp_path):
    """The texts of a figure."""

    def draw(out, figure, **choice):
        write_figure(out, tmp_path / "figure.svg", figure, Choice(**choice))
        return "\n".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())

    return draw


@pytest.mark.parametrize(
    ("figure", "choice", "expected"),
    [
        (None, {}, ["Every lag is a mean over the products of 2012 to 2020.", "random triples", HOSTILE[0]]),
        ("years", {"lag": 1, "regions": ("metals and steel",)}, ["by year, lag 1", "2020"]),
        ("region", {"regions": ("metals and steel",)}, ["metals and steel, lag 0", "Linked: correlation", "Country"]),
        ("links", {"regions": ("metals and steel",)}, ["Links in metals and steel", "metals/rolling"]),
        (
            "triples",
            {"top": 3},
            ["The best of all triples", "Link's adjusted p", f"energy/{HOSTILE[0]}", "vehicles/electric cars"],
        ),
        ("triples", {"regions": ("random",), "lag": 1}, ["The best of random triples, lag 1", "Link's own p"]),
    ],
)
def test_each_figure(synergy_out, drawn, figure, choice, expected):
    text = drawn(synergy_out, figure, **choice)
    assert [part for part in expected if part not in text] == []


def test_two_resolutions_side_by_side(synergy_out, bare_out, drawn):
    text = drawn(synergy_out, "signal", beside=bare_out)
    assert "25 technologies, 30 products" in text
    assert "90 technologies, 3 products" in text
    assert "Right panel. Every lag is a mean over the products of 2000." in text


@pytest.mark.parametrize("figure", ["region", "links"])
def test_a_region_that_is_not_there_is_named(synergy_out, bare_out, drawn, figure):
    with pytest.raises(InputError, match=r"region other\. It has .*metals and steel"):
        drawn(synergy_out, figure, regions=("other",))
    with pytest.raises(InputError, match=r"Name one under \[\[regions\]\]"):
        drawn(bare_out, figure, regions=("other",))


def test_the_rows_are_those_of_the_tables(synergy_out):
    tables, record = read_report(synergy_out)
    results, links = SynergyResults(tables, record), tables["links"].query("lag == 1")
    cells = results.link_cells(1)
    assert cells.share.tolist() == (links.significant_pairs / 9).tolist()
    assert cells.validated.tolist() == links.validated.tolist()
    own = links[links.technology.isin(["metals/alloys", "metals/rolling"]) & (links["product"] == "materials/steel")]
    assert results.link_cells(1, "metals and steel").share.tolist() == (own.significant_pairs / 9).tolist()
    triples = tables["lambda"].query("region == 'farming and clothing' and lag == 1")
    assert results.best_triples("farming and clothing", 1, 7).p.tolist() == sorted(triples.p)[:7]
