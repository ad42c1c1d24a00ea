"""The permutation tests in whole runs: their tables, what the commands say, and `explain`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.stages import synergy_stages as stages
from tests.synergy import reference
from tests.synergy.reference import assert_same_tables, panel, tables
from triads_cli.api import find_synergies
from triads_cli.errors import InputError
from triads_cli.example.panels import ADDITIVE, PLANTED
from triads_cli.pipeline.plotting import write_figure
from triads_cli.pipeline.results import read_report
from triads_cli.pipeline.settings import gather
from triads_cli.pipeline.synergy.study import explain
from triads_cli.report.choice import Choice
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.report.synergy.sentences import lags_text
from triads_cli.report.synergy.summary import report_summary

SAMPLES = Path(__file__).parents[2] / "data_samples"
INPUTS = [SAMPLES / "technologies.csv"], [SAMPLES / "products.csv"]
GIVEN = gather(SAMPLES / "synergy.toml", {"lags": "0,2", "samples": 199, "permutations": 999, "alpha": 0.05, "jobs": 1})
REGION = {"name": "some", "technologies": ["T001", "T003", "T004"], "products": ["P00*"]}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out, said = tmp_path_factory.mktemp("demo"), []
    stages.run(*INPUTS, out, GIVEN, said.append)
    stages.scan(out, {"jobs": 1}, said.append, top=40)
    return out, *(" ".join(text.split()) for text in said)


def test_the_verdicts_follow_the_adjusted_p_and_lead_the_summary(demo):
    report = tables(demo[0] / "report")
    regions, links = report["regions"], report["links"]
    assert regions.verdict.tolist() == ["linked"] * 4 + ["none"] * 2
    assert (regions.verdict == "linked").equals(regions.p_adjusted <= 0.05)
    assert (regions.p <= regions.p_adjusted).all()
    assert links.validated.equals(links.p_adjusted <= 0.05)
    assert {PLANTED[2]} <= set(links[links.validated]["product"]) <= {PLANTED[2], ADDITIVE[2]}
    assert len(pd.read_csv(demo[0] / "report/links.csv")) == report["overview"].validated.sum() == links.validated.sum()
    wealth = regions.iloc[-1]
    assert wealth.raw_correlation > 0.7
    assert wealth.note == "cannot be told from size and wealth"
    assert 'go together in "energy and vehicles" and "metals and steel".' in demo[1]
    assert "farming and clothing: cannot be told from size and wealth" in demo[1]
    assert "chance" not in demo[1]
    assert f"and {regions.raw_correlation[0]:.2f} before size and wealth are taken out" in demo[1]
    assert f"{PLANTED[1]} {PLANTED[2]} 0, 2 " in demo[1]
    assert "validated at lags" in demo[1]


def test_a_summary_that_lacks_some_validated_links_says_so(demo):
    stored, record = read_report(demo[0])
    stored["strongest_links"] = stored["strongest_links"].groupby("lag").head(1)
    assert "strongest at lags" in report_summary(SynergyResults(stored, record), demo[0])


@pytest.mark.parametrize(
    ("lags", "text"),
    [([3], "lag 3"), ([3, 0, 1], "lags 0, 1 and 3"), ([-2, -1, 0, 2, 4, 5, 6], "lags -2 to 0, 2 and 4 to 6")],
)
def test_lags_in_words(lags, text):
    assert lags_text([{"lag": lag} for lag in lags]) == text


def test_the_scan_has_the_reports_adjusted_p_and_the_thinnest_support(demo):
    top, links = tables(demo[0] / "scan")["top"], tables(demo[0] / "report")["links"]
    p = links.query("lag == 0").set_index(["technology", "product"]).p_adjusted
    patents, exports = (pd.read_csv(files[0], comment="#") for files in INPUTS)
    held, sold = reference.advantages(patents), reference.advantages(exports)
    values = patents.set_index(["year", "country", "activity"]).value
    for row in top.itertuples():
        assert (row.p_adjusted_a, row.p_adjusted_b) == (
            p[row.technology_a, row.product],
            p[row.technology_b, row.product],
        )
    for row in top[::13].itertuples():
        pair = [row.technology_a, row.technology_b]
        holds = {year: held[year][pair].all(axis=1) & sold[year][row.product] for year in held}
        cells = [(year, country, code) for year, own in holds.items() for country in own.index[own] for code in pair]
        means = values.loc[cells].groupby(["country", "activity"]).mean()
        assert (row.thinnest_country, row.thinnest_technology) == means.idxmin()
        assert row.thinnest_value == pytest.approx(means.min())
    both = ((top.p_adjusted_a <= 0.05) & (top.p_adjusted_b <= 0.05)).sum()
    assert f"both links are validated in {both} and" in demo[2]


def test_lags_are_compared_over_the_same_years(demo):
    report = tables(demo[0] / "report")
    expected = report["years"].query("product_year >= 2013").groupby(["region", "lag"]).phi.mean()
    pd.testing.assert_series_equal(report["lags"].set_index(["region", "lag"]).phi.sort_index(), expected)
    assert report["lags"][["year_pairs", "held", "years"]].drop_duplicates().to_numpy().tolist() == [
        [8, "products", "2013 to 2020"]
    ]


def test_other_lags_change_only_the_adjustment(demo, tmp_path):
    shutil.copytree(demo[0], tmp_path / "out")
    stages.report(tmp_path / "out", {"lags": 0, "jobs": 1})
    alone, among = tables(tmp_path / "out/report")["regions"], tables(demo[0] / "report")["regions"].query("lag == 0")
    assert alone.p.tolist() == among.p.tolist()
    assert (alone.p_adjusted.to_numpy() <= among.p_adjusted.to_numpy()).all()
    assert tables(tmp_path / "out/scan")["top"].p.equals(tables(demo[0] / "scan")["top"].p)


def test_workers_change_nothing(demo, tmp_path):
    stages.run(*INPUTS, tmp_path, GIVEN | {"jobs": 2})
    stages.scan(tmp_path, {"jobs": 2}, top=40)
    for folder in ("report", "scan"):
        assert_same_tables(demo[0] / folder, tmp_path / folder)


def test_explain_tells_the_planted_synergy_from_the_additive_links(demo, triads):
    command = "synergy", "explain", demo[0], "--technology", PLANTED[0], "--technology", PLANTED[1], "--product"
    text = " ".join(triads(*command, PLANTED[2]).stdout.split())
    assert "Holding both technologies gives more than their separate effects add up to (p = 0.001" in text
    assert "only for a triple chosen before looking" in text
    assert all(f"Country {number:02}" in text for number in range(1, 49))
    assert "No evidence that holding both" in explain(demo[0], ADDITIVE[:2], ADDITIVE[2], lag=1)
    with pytest.raises(InputError, match=r'no technology "batteries". Did you mean "energy/batteries"'):
        explain(demo[0], ["batteries", PLANTED[1]], PLANTED[2])
    with pytest.raises(InputError, match="--technology twice"):
        explain(demo[0], PLANTED[:1], PLANTED[2])


def test_too_few_countries_cannot_be_tested(panels, tmp_path):
    said = []
    stages.run(*panels, tmp_path, {"regions": [REGION], "samples": 99}, said.append)
    stages.scan(tmp_path, {}, said.append)
    report = tables(tmp_path / "report")
    assert report["regions"][["tested", "verdict"]].to_numpy().tolist() == [[False, "none"]]
    assert report["links"].p_adjusted.isna().all()
    assert not report["links"].validated.any()
    assert "Cannot test: there are 12 countries" in said[0]
    assert "Nothing in it passed a test" in " ".join(said[1].split())
    assert "Cannot test" in explain(tmp_path, ["T000", "T001"], "P000")
    with pytest.raises(InputError, match="fewer than 15 countries"):
        write_figure(tmp_path, tmp_path / "figure.svg", "region", Choice())


def test_a_country_counts_only_at_the_lags_whose_years_have_it():
    technologies, products = panel(1, "T", 9, 15), panel(2, "P", 11, 15).query("country != 'C00' or year == 2000")
    found = find_synergies(technologies, products, lags="0-1", regions=[REGION], samples=99, permutations=199, jobs=1)
    assert found["regions"][["countries", "tested"]].to_numpy().tolist() == [[15, True], [14, False]]
    assert found["links"].groupby("lag").p_adjusted.count().tolist() == [99, 0]


def test_impossible_lags_are_named_and_the_others_run(panels, tmp_path, caplog):
    caplog.set_level("WARNING", "triads")
    for _ in range(2):
        caplog.clear()
        stages.run(*panels, tmp_path, {"lags": "0-10", "samples": 99})
        assert "No pair of years has lag 4 to 10" in caplog.text
    assert tables(tmp_path / "report")["signal"].lag.tolist() == [0, 1, 2, 3]


def test_a_region_that_shrinks_to_one_technology_is_still_tested(tmp_path, caplog):
    given = {"regions": [REGION], "technologies": {"digits": 3}, "samples": 99, "permutations": 199, "jobs": 1}
    stages.run(panel(1, "T", 60, 20), panel(2, "P", 11, 20), tmp_path, given)
    report = tables(tmp_path / "report")
    assert report["members"].query("kind == 'technology'").code.tolist() == ["T00"]
    assert np.isfinite(report["regions"].p.item())
    assert report["signal"].region.tolist() == ["random"]
    assert "The region 'some' grows" in caplog.text
    for figure in ("signal", "years", "triples"):
        with pytest.raises(InputError, match="has one technology"):
            write_figure(tmp_path, tmp_path / "figure.svg", figure, Choice(regions=("some",)))
