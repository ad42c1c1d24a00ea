"""What can be checked without a browser."""

import html
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.report.names import NODE
from triads_cli.pipeline.results import read_report
from triads_cli.report import page
from triads_cli.report.motifs import page as triad_page
from triads_cli.report.synergy import page as synergy_page
from triads_cli.report.synergy.heat_map import HeatMap
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.report.tables import shortened
from triads_cli.report.wording import distinct_names


def prose(document):
    body = document[document.index("<main>") : document.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def with_settings(record, **changes):
    return record | {"settings": record["settings"] | changes}


def test_the_report_folder_names_no_node(triad_out):
    files = sorted((triad_out / "report").iterdir())
    assert {".html", ".csv", ".parquet", ".json"} <= {file.suffix for file in files}
    for file in files:
        assert NODE.encode() not in file.read_bytes(), file.name
        if file.suffix == ".parquet":
            assert NODE not in str(pq.read_table(file).to_pydict()), file.name


def test_the_opening_and_the_methods_follow_the_run(triad_out):
    tables, record = read_report(triad_out)
    [lead] = [r for r in tables["overview"].to_pylist() if (r["model"], r["statistic"]) == ("reciprocal", "count")]
    text = prose(triad_page.render(tables, with_settings(record, seed=77)))
    assert f"{lead['with_verdict']:.0f} of 5 tested layers" in text
    for phrase in ("9 a one-way cycle", "200 networks", "seed was 77", "Besag", "CRWCM", "numpy", "1 layer failed"):
        assert phrase in text
    assert "not calibrated" not in text


@pytest.mark.parametrize(("found", "by_chance"), [(364, False), (31, False), (30, True), (1, True)])
def test_without_a_small_q_only_many_findings_are_more_than_chance(triad_out, found, by_chance):
    tables, record = read_report(triad_out)
    many = {"layers": 442, "tested": 442, "with_verdict": float(found), "expected_by_chance": 22.1, "discoveries": 0.0}
    tables["overview"] = pa.Table.from_pylist([row | many for row in tables["overview"].to_pylist()])
    text = prose(triad_page.render(tables, with_settings(record, samples=19)))
    claim = "a finding, which may be chance" if by_chance else "triads that chance does not explain"
    assert f"{found} of 442 tested layers {'has' if found == 1 else 'have'} {claim}" in text
    assert "19 samples are too few to single out layers" in text
    assert "needs about 8,840: more --samples would tell" in text


def test_an_uncalibrated_run_says_so_and_claims_no_more(plain_out):
    text = prose(triad_page.render(*read_report(plain_out)))
    assert "outside the published band" in text
    assert "This run was not calibrated" in text
    for phrase in ("Westfall", "Benjamini", "flux", "CReMa"):
        assert phrase not in text


def test_a_run_in_which_every_layer_failed_has_a_page(triad_out):
    tables, record = read_report(triad_out)
    layers = [row | {"status": "no convergence"} for row in tables["layers"].to_pylist()]
    empty = {name: table.slice(0, 0) for name, table in tables.items()}
    text = prose(triad_page.render(empty | {"layers": pa.Table.from_pylist(layers)}, record))
    assert "No layer could be tested" in text
    assert "Cycles : no convergence" in text


def test_the_synergy_page_leads_with_the_planted_region(synergy_out):
    text = prose(synergy_page.render(*read_report(synergy_out)))
    assert "most of all in “$x_$”" in text
    assert "A mean p is a ranking, not a test" in text


def test_the_vega_bundle_is_built_once(plain_out, tmp_path, monkeypatch):
    bundles = iter(["// the only bundle"])
    monkeypatch.setattr(page, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(page.vl_convert, "javascript_bundle", lambda: next(bundles))
    for _ in range(2):
        assert "// the only bundle" in triad_page.render(*read_report(plain_out))


def test_best_triples_and_links_are_those_of_least_p(synergy_out):
    tables, record = read_report(synergy_out)
    results = SynergyResults(tables, record)
    triples = [row["p"] for row in tables["lambda"].to_pylist() if (row["region"], row["lag"]) == ("random", 1)]
    links = [row["p"] for row in tables["links"].to_pylist() if row["lag"] == 1]
    assert [row["p"] for row in results.best_triples("random", 1, 20)] == sorted(triples)[:20]
    assert [row["p"] for row in results.best_links(1, 20)] == sorted(links)[:20]


def test_a_large_heat_map_shares_cells_between_neighbouring_codes():
    rows = [
        {"lag": lag, "technology": f"t{t:02}", "product": p, "significant_pairs": 3 * ((lag, t, p) == (1, 79, "b"))}
        for lag in (0, 1)
        for t in reversed(range(80))
        for p in "ba"
    ]
    heat_map = HeatMap(pa.Table.from_pylist(rows), lambda kind, code: f"{kind} {code}")
    cells = heat_map.cells(lag=1, year_pairs=6)
    assert heat_map.shape == (40, 2)
    assert [cell for cell in zip(*cells.values(), strict=True) if cell[2]] == [("t78 to t79", "product b", 0.25)]


def test_shortened_numbers_keep_counts_exact():
    values = shortened(np.array([46640576.0, -1.23456789, 0.0, 1.23456e-9, np.nan]))
    assert values == pytest.approx([46640576, -1.235, 0, 1.235e-9, np.nan], rel=1e-12, abs=0, nan_ok=True)


def test_layers_that_share_a_label_are_told_apart():
    assert distinct_names({"1": "Other", "2": "Other", "3": "Tea"}) == {"1": "Other (1)", "2": "Other (2)", "3": "Tea"}


@pytest.mark.parametrize("samples", [98, 99])
def test_the_synergy_page_says_when_no_p_can_reach_alpha(synergy_out, samples):
    tables, record = read_report(synergy_out)
    text = prose(synergy_page.render(tables, with_settings(record, samples=samples)))
    for phrase in ("Too few samples", "no p can reach", "at least 99 samples"):
        assert (phrase in text) == (samples == 98)
