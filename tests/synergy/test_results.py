"""The tables of whole runs, against brute force and against what is known about the data."""

import numpy as np
import pandas as pd
import pytest

from tests.reference import bipartite_probabilities
from tests.stages import synergy_stages as stages
from tests.synergy import reference
from tests.synergy.reference import MOTIF, assert_same_tables, panel, paper_panel, tables
from triads_cli.errors import InputError
from triads_cli.example.panels import write_panels
from triads_cli.nulls.binary import fit_bipartite
from triads_cli.pipeline.settings import gather
from triads_cli.pipeline.synergy import costs, files
from triads_cli.pipeline.synergy.files import Scan
from triads_cli.pipeline.synergy.study import SynergyStudy

REGION = {"name": "some", "technologies": ["T001", "T003", "T004"], "products": ["P00*"]}
GIVEN = {"samples": 199, "alpha": 0.1, "lags": "0,2", "random_motifs": 150, "regions": [REGION], "jobs": 1}
MEANS = ["observed", "p", "p_a", "p_b", "countries"]


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """With a technology that is absent in one year, a country absent in another, and years that only one side has."""
    technologies = panel(1, "T", 9).query("not (activity == 'T003' and year == 2001)")
    products = panel(2, "P", 21, years=range(2001, 2005)).query("not (country == 'C04' and year == 2002)")
    out = tmp_path_factory.mktemp("staged")
    stages.fit(technologies, products, out, GIVEN)
    for stage in (stages.sample, stages.count, stages.report):
        stage(out, {})
    stages.scan(out, {}, lag=2, top=60)
    return out, technologies, products


def ranked(brute):
    """As the manual says."""
    means = brute.groupby(MOTIF)[[*MEANS, "largest_null"]].mean().round(12)
    return means.assign(lack=np.maximum(3 - means.countries, 0)).sort_values(["p", "lack", "largest_null", *MOTIF])


@pytest.mark.parametrize("lag", [0, 2])
def test_the_report_equals_brute_force(staged, lag):
    report, brute = tables(staged[0] / "report"), reference.every_motif(*staged, lag)
    means = brute.groupby(MOTIF)[MEANS].mean()
    for region, size in (("random", 150), ("some", 3 * 10)):
        where = f"region == '{region}' and lag == {lag}"
        rows = report["lambda"].query(where).set_index(MOTIF)
        assert len(rows) == rows.index.nunique() == size
        pd.testing.assert_frame_equal(rows[MEANS], means.loc[rows.index], rtol=1e-12)
        chosen = brute.set_index(MOTIF).loc[rows.index]
        phi = (chosen.p <= 0.1).groupby(chosen.year).mean()
        (signal,) = report["signal"].query(where).itertuples()
        assert (signal.phi, signal.phi_std) == pytest.approx((phi.mean(), phi.std()))
        assert (signal.year_pairs, signal.motifs, signal.expected_by_chance) == (3, size, pytest.approx(size / 10))
        assert report["years"].query(where).phi.tolist() == pytest.approx(phi.tolist())

    links = report["links"].query("lag == @lag").set_index(["technology", "product"])
    held, exported = map(reference.advantages, staged[1:])
    assist = np.mean([reference.assist(held[y], exported[y + lag]) for y in held if y + lag in exported], axis=0)
    np.testing.assert_allclose(links.assist, assist.ravel(), rtol=1e-12)
    expected = brute.groupby(["technology_a", "product"]).p_a.mean()
    np.testing.assert_allclose(links.p.loc[expected.index], expected, rtol=1e-12)


@pytest.mark.parametrize("top", [1, 25])
def test_ties_in_a_single_sparse_year_are_broken_as_by_brute_force(tmp_path, top):
    """So few samples leave more motifs of one product at the least p than there are places."""
    technologies, products = panel(3, "T", 40, 30, [2000]), panel(4, "P", 3, 30, [2000])
    stages.fit(technologies, products, tmp_path, {"samples": 4, "alpha": 0.2})
    stages.sample(tmp_path, {})
    stages.scan(tmp_path, {}, top=top)
    best = ranked(reference.every_motif(tmp_path, technologies, products, 0))
    assert best.query("p == 0.2").groupby("product").size().max() > top
    np.testing.assert_allclose(tables(tmp_path / "scan")["top"].largest_null, best.largest_null.head(top), rtol=1e-5)


def test_the_scan_equals_brute_force_and_the_report(staged):
    scan, brute = tables(staged[0] / "scan"), reference.every_motif(*staged, 2)
    phi = (brute.p <= 0.1).groupby(brute.year).mean()
    (signal,) = scan["signal"].itertuples()
    assert (signal.region, signal.lag, signal.motifs) == ("all", 2, 36 * 21)
    assert (signal.phi, signal.phi_std) == pytest.approx((phi.mean(), phi.std()))

    best, top = ranked(brute), scan["top"].set_index(MOTIF)
    pd.testing.assert_frame_equal(top[MEANS], best[MEANS].head(60), rtol=0, atol=1e-11)
    np.testing.assert_allclose(top.largest_null, best.largest_null.head(60), rtol=1e-5)
    assert top.p.duplicated().any()

    both = scan["top"].merge(tables(staged[0] / "report")["lambda"], on=["lag", *MOTIF], suffixes=("", "_run"))
    assert len(both) > 5
    assert all(both[name].equals(both[f"{name}_run"]) for name in MEANS)


def test_a_scan_short_of_memory_takes_smaller_parts_to_the_same_tables(tmp_path, monkeypatch):
    panels = panel(1, "T", 4, years=range(2000, 2012)), panel(2, "P", 600, years=range(2000, 2012))
    parts = {}
    for name, memory in (("roomy", costs.MOST_MEMORY), ("tight", 3e6)):
        monkeypatch.setattr(costs, "MOST_MEMORY", memory)
        stages.fit(*panels, tmp_path / name, {"samples": 128, "random_motifs": 1, "jobs": 1})
        stages.scan(tmp_path / name, {"jobs": 1}, top=50)
        parts[name] = len(list((tmp_path / name / ".triads-scan-parts").iterdir()))
    assert parts["tight"] > parts["roomy"]
    assert_same_tables(tmp_path / "roomy/scan", tmp_path / "tight/scan")


def test_a_scan_is_cut_for_any_number_of_workers_and_resumes_under_another(tmp_path):
    panels = panel(1, "T", 6), panel(2, "P", 100)
    for name in ("few", "many"):
        stages.fit(*panels, tmp_path / name, {"samples": 128, "random_motifs": 1, "jobs": 1})
    stages.scan(tmp_path / "few", {"jobs": 1}, top=50)
    study = SynergyStudy.stored(tmp_path / "many", {"jobs": 1})
    scan = Scan(study.plan, 0, 50)
    for workers in (3, 16, 64, 100):
        blocks = scan.unfinished(workers)
        assert len(blocks) % workers == 0
        assert [product for block in blocks for product in block] == list(range(100))
    earlier = scan.unfinished(64)[5:40:3]
    with study.drawn(scan.pairs) as draws:
        for block in earlier:
            scan.write(files.read_advantages(study.plan, scan.pairs), draws, block)
    stages.scan(tmp_path / "many", {"jobs": 1}, top=50)
    assert set(earlier) < set(scan.finished())
    assert_same_tables(tmp_path / "few/scan", tmp_path / "many/scan")


def test_samples_follow_the_fitted_probabilities(staged):
    matrix = reference.advantages(staged[1])[2001].to_numpy()
    chance = bipartite_probabilities(fit_bipartite(matrix).multipliers.terms, len(matrix))
    drawn = reference.stored_samples(staged[0], "technologies", 2001, matrix.shape[1])
    assert not drawn[:, :, 3].any()
    assert (np.abs(drawn.mean(0) - chance) <= 4.5 * np.sqrt(chance * (1 - chance) / len(drawn))).all()


def test_run_on_shuffled_rows_equals_the_stages(staged, tmp_path):
    stages.run(*(frame.sample(frac=1, random_state=0) for frame in staged[1:]), tmp_path, GIVEN)
    stages.scan(tmp_path, {}, lag=2, top=60)
    for folder in ("layers", "fit", "count", "report", "scan"):
        assert_same_tables(staged[0] / folder, tmp_path / folder)
        assert folder in ("report", "scan") or len(pd.read_parquet(tmp_path / folder))
    assert not (tmp_path / "sample").exists()
    assert not (tmp_path / ".triads-draws").exists()


def test_unrelated_lasting_panels_give_a_signal_of_alpha(tmp_path):
    years = range(2000, 2003)
    stages.run(
        paper_panel(0, "T", 635, years),
        paper_panel(1, "P", 1150, years),
        tmp_path,
        {"random_motifs": 50_000, "permutations": 99},
    )
    assert tables(tmp_path / "report")["signal"].phi.item() == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize("seed", range(2))
def test_the_planted_synergy_leads_the_scan(tmp_path, seed):
    write_panels(tmp_path, seed)
    given, out, said = (
        gather(tmp_path / "synergy.toml", {"lags": 0, "jobs": 1, "permutations": 999}),
        tmp_path / "out",
        [],
    )
    stages.run([tmp_path / "technologies.csv"], [tmp_path / "products.csv"], out, given)
    page = (out / "report/index.html").read_text()
    stages.scan(out, {}, said.append, top=5)
    planted = pd.read_csv(tmp_path / "planted_synergy.csv", comment="#")
    assert tables(out / "scan")["top"][MOTIF].head(1).equals(planted)
    assert "a ranking, not a test" in " ".join(said[0].split())
    assert len((out / "report/index.html").read_text()) > len(page)


def test_countries_in_one_input_are_left_out_before_rca(panels, tmp_path):
    technologies, products = panels
    extra = products.query("country == 'C00'").assign(country="Elsewhere", value=7.0)
    said = []
    stages.run(technologies, pd.concat([products, extra]), tmp_path / "more", GIVEN, said.append)
    stages.run(technologies, products, tmp_path / "plain", GIVEN)
    report = tables(tmp_path / "more/report")
    share = extra.value.sum() / (extra.value.sum() + products.value.sum())
    assert report["countries"].to_numpy().tolist() == [["products", "Elsewhere", pytest.approx(share)]]
    assert f"Elsewhere {share:.1%}" in said[0]
    assert report["lambda"].equals(tables(tmp_path / "plain/report")["lambda"])
    ledger = report["ledger"].query("input == 'products'")[["rows", "value"]]
    assert ledger.iloc[0].tolist() == pytest.approx(ledger.iloc[1:].sum().tolist())


def test_a_year_without_a_shared_country_is_named(panels, tmp_path, caplog):
    technologies, products = panels
    products["country"] = products.country.where(products.year != 2001, "only " + products.country)
    caplog.set_level("WARNING", "triads")
    stages.fit(technologies, products, tmp_path, {})
    assert "products: left out 2001," in caplog.text


@pytest.mark.parametrize("stage", [stages.report, stages.scan])
def test_too_few_samples_for_alpha_are_named(panels, tmp_path, caplog, stage):
    stages.run(*panels, tmp_path, {"samples": 98})
    caplog.set_level("WARNING", "triads")
    caplog.clear()
    stage(tmp_path, {})
    assert "Give --samples 99 or more" in caplog.text


def test_coarser_codes_equal_summed_input(panels, inputs, triads, tmp_path):
    technologies, products = panels[0], panel(2, "P", 45)
    triads("synergy", "run", *inputs(technologies, products), "--product-digits", 3, "-o", tmp_path / "cut")
    summed = products.groupby(["year", "country", products.activity.str[:3]]).value.sum().reset_index()
    stages.run(technologies, summed, tmp_path / "summed", {})
    cut, expected = (tables(tmp_path / name / "report")["links"] for name in ("cut", "summed"))
    assert cut["product"].nunique() == 5
    assert cut.equals(expected)


def test_codes_stay_text_and_names_stand_beside_them(panels, tmp_path):
    codes = {"P000": "0111", "P001": "111", "P002": "NA", "P003": "10.10"}
    (tmp_path / "names.csv").write_text("code,name\n0111,Wheat\nT002,Pumps\n")
    stages.fit(panels[0], panels[1].replace(codes), tmp_path / "out", {"samples": 100})
    stages.scan(tmp_path / "out", {"labels": [{"file": str(tmp_path / "names.csv")}]}, top=1000)
    top = tables(tmp_path / "out/scan")["top"]
    assert len(top) == 36 * 11
    assert set(codes.values()) < set(top["product"])
    assert top.product_label.equals(top["product"].replace({"0111": "Wheat"}))
    assert top.technology_b_label.equals(top.technology_b.replace({"T002": "Pumps"}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lags": "7-9"}, "lag 7 to 9: the technologies have 2000 to 2003.*lags are -3 to 3"),
        ({"lags": "5-2"}, "rising ranges"),
        ({"lags": "one"}, "'one' is not valid"),
        ({"regions": [{"name": "r", "technologies": ["T00"]}]}, "'T00', which matches no technology"),
        ({"regions": [{"name": "random"}]}, "'random' is taken"),
        ({"regions": [{"name": "r", "product": ["P*"]}]}, "Did you mean products"),
        ({"technologies": {"digits": 1}}, "only one code"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(panels, tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        stages.run(*panels, tmp_path / "out", given)
    assert not (tmp_path / "out").exists()


def test_no_shared_country_shows_codes_from_each_side(panels, tmp_path):
    with pytest.raises(InputError, match=r'no country in common.*"C00".*"c00"'):
        stages.fit(panels[0], panels[1].assign(country=panels[1].country.str.lower()), tmp_path, {})


def test_oversized_work_is_refused_before_it_starts(tmp_path):
    panels = panel(1, "T", 700), panel(2, "P", 40)
    with pytest.raises(InputError, match="lambda would have 9,791,500 rows"):
        stages.run(*panels, tmp_path, {"regions": [{"name": "everything"}]})
    with pytest.raises(InputError, match="One year pair would need"):
        stages.run(*panels, tmp_path, {"samples": 10**6})
    stages.fit(*panels, tmp_path, {"samples": 10**5})
    with pytest.raises(InputError, match=r"The scan would need .* fewer --samples"):
        stages.scan(tmp_path, {})
