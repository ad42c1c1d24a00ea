"""The report's numbers, through the command line and the Python interface."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.reference import assert_same_report, brute_census, flows_of, random_weights, report_of
from tests.stages import motif_stages as stages
from triads_cli.api import find_motifs
from triads_cli.data.patterns import CLOSED
from triads_cli.errors import FitError, InputError
from triads_cli.motifs.census import census
from triads_cli.motifs.counts import count_chain
from triads_cli.motifs.statistics import STATISTICS, Statistic
from triads_cli.nulls import chain
from triads_cli.nulls.fitted import fit_model
from triads_cli.nulls.models import MODELS
from triads_cli.pipeline.motifs import ensembles, layers, plan
from triads_cli.pipeline.motifs.study import MotifStudy
from triads_cli.pipeline.motifs.verdicts import chain_key

pytestmark = pytest.mark.filterwarnings("ignore:These codes of the layer differ only by letter case")
SAMPLES = Path(__file__).parents[3] / "data_samples"
LAYERS = {
    "0111": random_weights(0, 25, 0.15),
    "111": random_weights(1, 18, 0.4),
    "Wheat": np.triu(random_weights(2, 20, 0.3)),
    "wheat": 3 * (1 - np.eye(5)),
    "a/b": np.array([[0, 2.5], [0, 0]]),
}
SETTINGS = {"samples": 100, "statistics": ["count", "flux", "intensity"]}
OPTIONS = ("--samples", 100, "--statistics", "count,flux,intensity")
KEY = ["layer", "model", "statistic", "triad"]


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "flows.csv"
    flows_of(**LAYERS).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def staged(triads, flows, tmp_path_factory):
    out = tmp_path_factory.mktemp("staged")
    triads("fit", flows, "-o", out, *OPTIONS)
    for stage in ("sample", "count", "report"):
        triads(stage, out)
    return out


@pytest.fixture(scope="module")
def tables(staged):
    return report_of(staged, "private")


def test_run_on_shuffled_rows_gives_the_tables_of_the_four_stages(triads, staged, tmp_path):
    flows_of(**LAYERS).sample(frac=1, random_state=0).to_csv(tmp_path / "flows.csv", index=False)
    done = triads("run", tmp_path / "flows.csv", "-o", tmp_path / "out", *OPTIONS, "--jobs", 1)
    assert_same_report(staged, tmp_path / "out")
    assert not (tmp_path / "out" / "sample").exists()
    assert "5 layers" in done.stdout
    assert "%|" not in done.stderr  # no progress bar without a terminal


def test_observed_values_against_brute_force(tables):
    observed = tables["motifs"].query("model == 'reciprocal'").groupby("layer")["observed"]
    total = sum(np.pad(weight, (0, 25 - len(weight))) for weight in LAYERS.values())
    for name, weight in {**LAYERS, "(all)": total}.items():
        np.testing.assert_allclose(observed.get_group(name), brute_census(weight).ravel(), rtol=1e-9)


def test_count_measures_the_stored_networks(staged):
    networks = pd.read_parquet(staged / "sample" / "reciprocal").query("layer == '0111' and sample == 37")
    weight = np.zeros((25, 25))
    weight[networks.source.str[1:].astype(int), networks.target.str[1:].astype(int)] = networks.weight
    counted = pd.read_parquet(staged / "count" / "reciprocal").query("layer == '0111' and sample == 37")
    np.testing.assert_allclose(counted.value, brute_census(weight).ravel(), rtol=1e-6)


def test_scores_follow_from_the_counts(staged, tables):
    counts = pd.read_parquet(staged / "count" / "directed").query("layer == '111' and statistic == 'flux'")
    values = counts.pivot(index="sample", columns="triad", values="value")
    observed, ensemble = values.loc[-1], values.loc[0:]
    rows = tables["motifs"].query("layer == '111' and model == 'directed' and statistic == 'flux'")
    np.testing.assert_allclose(rows.z, (observed - ensemble.mean()) / ensemble.std())
    np.testing.assert_allclose(rows.z_low, (ensemble.quantile(0.025) - ensemble.mean()) / ensemble.std())
    np.testing.assert_allclose(rows.share, observed / observed.sum())
    np.testing.assert_allclose(rows.profile, rows.z / np.linalg.norm(rows.z))


def test_every_stage_folder_reads_whole_with_the_users_own_text(staged):
    for folder in ("layers", "fit/directed", "sample/directed", "count/reciprocal", "calibration/reciprocal"):
        assert set(pd.read_parquet(staged / folder).layer) == {*LAYERS, "(all)"}
    assert pd.read_parquet(staged / "fit" / "reciprocal").residual.max() < 1e-8


def test_statistics_across_layers_leave_out_the_aggregate(tables):
    weight = LAYERS["111"]
    row = tables["layers"].set_index("layer").loc["111"]
    assert row.reciprocity == pytest.approx(((weight > 0) & (weight.T > 0)).sum() / (weight > 0).sum())
    assert row.weighted_reciprocity == pytest.approx(weight[weight.T > 0].sum() / weight.sum())
    links = tables["quartiles"].set_index("quantity").loc["links"]
    assert list(links) == sorted(np.count_nonzero(weight) for weight in LAYERS.values())

    motifs = tables["motifs"].query("layer != '(all)'")
    motifs = motifs.assign(c_h=motifs.band == "motif", c_l=motifs.band == "anti-motif", any=motifs.band != "none")
    assert motifs["any"].sum() > 0
    prevalence = tables["prevalence"].query("rule == 'band'").set_index(KEY[1:]).sort_index()
    assert prevalence[["c_h", "c_l"]].equals(motifs.groupby(KEY[1:])[["c_h", "c_l"]].sum())
    deviating = motifs.groupby(KEY[:3])["any"].sum()
    for row in tables["deviations"].query("rule == 'band'").itertuples():
        assert row.share_at_least == (deviating[:, row.model, row.statistic] >= row.deviating).mean()
    assert tables["findings"].query("layer == '(all)'").q.isna().all()


def test_a_layer_whose_degrees_leave_no_freedom_says_so(tables):
    complete = tables["findings"].query("layer == 'wheat'")
    assert complete.query("statistic == 'count'").note.str.contains("no freedom").all()
    assert not complete.query("statistic == 'count'").tested.any()
    assert (complete.query("statistic == 'flux'").fingerprint == "").all()


def test_a_layer_does_not_depend_on_the_other_layers_or_statistics(tables):
    alone = find_motifs(flows_of(**{"111": LAYERS["111"]}), samples=100)["motifs"]
    together = tables["motifs"].query("layer == '111' and statistic != 'intensity'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, together, check_exact=True)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_unit_of_money_does_not_matter(tables, unit):
    scaled = find_motifs(flows_of(**{name: unit * weight for name, weight in LAYERS.items()}), **SETTINGS)["motifs"]
    np.testing.assert_allclose(scaled.z, tables["motifs"].z, atol=1e-4)
    assert scaled.verdict.equals(tables["motifs"].verdict)


def test_splitting_a_layers_samples_into_parts_changes_nothing(flows, staged, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "_PART_LINKS", 40_000)
    stages.fit([flows], tmp_path, SETTINGS | {"jobs": 1})
    for stage in (stages.sample, stages.count, stages.report):
        stage(tmp_path, {"jobs": 1})
    assert len(list((tmp_path / "sample" / "directed").iterdir())) == 3 * 6
    assert_same_report(staged, tmp_path)


def test_without_calibration_the_published_figures_stay(tables):
    plain = find_motifs(flows_of(**LAYERS), calibration=False, **SETTINGS)["motifs"]
    assert plain[["verdict", "p_adjusted"]].isna().all(axis=None)
    published = [*KEY, "observed", "mean", "std", "z", "z_low", "z_high", "p", "band"]
    pd.testing.assert_frame_equal(plain[published], tables["motifs"][published], check_exact=True)


def test_without_weights_there_are_counts_alone(triads, tables, tmp_path):
    flows_of(**LAYERS).drop(columns="weight").to_csv(tmp_path / "links.csv", index=False)
    triads("fit", tmp_path / "links.csv", "-o", tmp_path / "out", *OPTIONS)
    for stage in ("sample", "count", "report"):
        triads(stage, tmp_path / "out")
    counts = tables["motifs"].query("statistic == 'count'").reset_index(drop=True)
    pd.testing.assert_frame_equal(report_of(tmp_path / "out", "private")["motifs"], counts)


def test_a_fit_that_does_not_converge_fails_its_layer_alone(triads, flows, tmp_path):
    (tmp_path / "short.toml").write_text("max_steps = 1\nsamples = 20")
    done = triads("fit", flows, "-o", tmp_path / "out", "--config", tmp_path / "short.toml", status=1)
    assert "'0111': " in done.stderr
    for stage in ("sample", "count", "report"):
        triads(stage, tmp_path / "out", status=1)
    status = report_of(tmp_path / "out")["layers"].set_index("layer").status
    assert "did not converge" in status["0111"]
    assert (
        set(pd.read_parquet(tmp_path / "out" / "sample" / "directed").layer)
        == set(status.index[status == "ok"])
        != set()
    )


def test_nothing_is_found_in_lone_or_absent_triads():
    rng, cycle = np.random.default_rng(0), np.roll(np.eye(3), 1, 0)
    single = {f"cycle {index}": cycle * rng.lognormal(size=(3, 3)) for index in range(30)}
    many = np.kron(np.eye(40), cycle) * rng.lognormal(size=(120, 120))
    motifs = find_motifs(flows_of(**single, many=many), aggregate=False, **SETTINGS)["motifs"]
    assert (motifs.query("layer != 'many'").verdict.dropna() == "none").all()
    assert (motifs.query("observed == 0").verdict != "motif").all()
    assert motifs.calibrated_mean.min() >= 0
    assert (motifs.query("layer == 'many' and triad == 9 and statistic == 'count'").verdict == "motif").all()


def test_where_on_the_command_line_adds_to_the_configs(triads, flows, tmp_path):
    (tmp_path / "recipe.toml").write_text('[flows]\nwhere = ["layer=0111", "source!=n1"]')
    triads(
        "fit",
        flows,
        "-o",
        tmp_path / "out",
        "--config",
        tmp_path / "recipe.toml",
        "--where",
        "layer=111",
        "--where",
        "source!=n2",
    )
    assert len(pd.read_parquet(tmp_path / "out" / "layers")) == np.count_nonzero(np.delete(LAYERS["111"], [1, 2], 0))


def test_settings_as_they_come_in_a_notebook(flows):
    motifs = find_motifs([flows], samples=np.int64(20), models="directed", statistics="count")["motifs"]
    assert len(motifs) == 6 * 13
    with pytest.raises(InputError, match="belongs in an input's table"):
        find_motifs(flows, where=["layer=111"])


def test_too_few_samples_and_unknown_settings_are_refused():
    with pytest.raises(InputError, match="--samples 19 or more"):
        find_motifs(flows_of(**LAYERS), samples=18)
    with pytest.raises(InputError, match=r"Unknown setting sampels\. Did you mean samples"):
        find_motifs(flows_of(**LAYERS), sampels=100)


def test_a_layer_beyond_the_flux_ensemble_gets_counts_and_money(tables, monkeypatch):
    monkeypatch.setattr(plan, "MOST_WEIGHTED_PAIRS", 10)
    beyond = find_motifs(flows_of(**{"111": LAYERS["111"]}), jobs=1, **SETTINGS)
    assert_only_the_flux_ensemble_is_missing(beyond, tables, "out of reach")


def test_a_layer_whose_weights_do_not_converge_keeps_its_counts_and_money(tables, monkeypatch, tmp_path):
    def fit_links_alone(network, *arguments):
        if network.weight is not None:
            raise FitError("CReMa did not converge")
        return fit_model(network, *arguments)

    monkeypatch.setattr(ensembles, "fit_model", fit_links_alone)
    stages.fit(flows_of(**{"111": LAYERS["111"]}), tmp_path, SETTINGS | {"jobs": 1})
    for stage in (stages.sample, stages.count, stages.report):
        stage(tmp_path, {"jobs": 1})
    assert_only_the_flux_ensemble_is_missing(report_of(tmp_path, "private"), tables, "did not converge")


def assert_only_the_flux_ensemble_is_missing(partial, whole, note):
    motifs, expected = partial["motifs"], whole["motifs"].query("layer == '111'").reset_index(drop=True)
    assert motifs.query("statistic != 'count'")[["z", "band"]].isna().all(axis=None)
    assert partial["findings"].query("statistic == 'flux'").note.str.contains(note).all()
    assert motifs.query("statistic == 'flux'").p_adjusted.notna().any()
    pd.testing.assert_frame_equal(*(table.query("statistic == 'count'") for table in (motifs, expected)))
    pd.testing.assert_frame_equal(*(table[["observed", "p_adjusted", "verdict"]] for table in (motifs, expected)))


def test_effects_give_the_verdicts_of_motifs_with_their_sizes(tables):
    effects, motifs = tables["effects"].query("layer == '111'"), tables["motifs"].query("layer == '111'")
    weight = LAYERS["111"]
    observed = effects.groupby("measure")["observed"].sum()
    assert observed["mutual pairs"] == np.triu(weight * weight.T > 0).sum()
    assert observed["triangles"] == brute_census(weight)[0, np.array(CLOSED) - 1].sum()
    counts, strictest = effects.query("measure == 'count'"), motifs.query("model == 'reciprocal'")
    of_counts, of_flux = (strictest.query("statistic == @name").set_index("triad") for name in ("count", "flux"))
    np.testing.assert_array_equal(counts.expected, of_counts.calibrated_mean)
    np.testing.assert_allclose(counts.ratio, counts.observed / counts.expected)
    assert list(counts.verdict) == list(of_counts.verdict)
    money = effects.query("measure == 'money'")
    np.testing.assert_array_equal(money.p_adjusted, of_flux.p_adjusted[list(CLOSED)])
    assert of_flux.verdict.notna().tolist() == [triad in CLOSED for triad in range(1, 14)]
    assert motifs.query("statistic == 'intensity'").verdict.isna().all()


def test_typical_ratios_and_q_values_against_pandas_and_scipy(tables):
    rows = tables["effects"].query("measure == 'count' and tested and layer != '(all)'")
    typical = tables["typical"].query("measure == 'count'").set_index("triad")
    np.testing.assert_allclose(typical.ratio_median, rows.groupby("triad").ratio.median())
    layers = rows.groupby("layer").agg({"p_adjusted": "min", "q": "first"})
    np.testing.assert_allclose(layers.q, stats.false_discovery_control(layers.p_adjusted))


def test_equal_weights_and_a_star_have_no_money_finding():
    star = np.zeros((40, 40))
    star[0, 1:] = np.random.default_rng(0).lognormal(size=39)
    flows = flows_of(equal=1.0 * (random_weights(0, 60, 0.15) > 0), star=star)
    motifs = find_motifs(flows, aggregate=False, jobs=1)["motifs"]
    assert set(motifs.query("statistic == 'flux'").verdict.dropna()) == {"none"}


def test_the_shared_report_holds_no_digest_of_the_input(staged):
    manifest = json.loads((staged / "triads.json").read_text())
    digests = [manifest["input_fingerprint"], json.loads((staged / "private" / "record.json").read_text())["key"]]
    digests += [layer["digest"] for layer in manifest["contents"]["layers"]]
    for file in (staged / "report").iterdir():
        assert not [digest for digest in digests if digest.encode() in file.read_bytes()]


def test_a_few_networks_can_be_drawn_without_a_test(flows, tmp_path):
    stages.fit([flows], tmp_path, {"jobs": 1})
    stages.sample(tmp_path, {"samples": 5, "jobs": 1})
    assert set(pd.read_parquet(tmp_path / "sample" / "reciprocal")["sample"]) == set(range(5))
    with pytest.raises(InputError, match="--samples 19 or more"):
        stages.report(tmp_path, {})


def test_a_chain_shared_out_by_arms_is_the_chain_of_one_process(monkeypatch, tmp_path):
    monkeypatch.setattr(chain, "_LINKS_FOR_AN_ARM", 20)
    stages.run(flows_of(wheat=LAYERS["111"]), tmp_path, {"samples": 100, "models": ["directed"], "jobs": 1})
    (layer,) = MotifStudy.stored(tmp_path, {}).plans
    whole = count_chain(layers.read_links(layer).network, layer.models[0].model, chain_key(layer.models[0]), 100)
    stored = pd.read_parquet(tmp_path / "calibration" / "directed")
    assert len(layer.models[0].chain) > 2
    np.testing.assert_array_equal(stored.pivot(index="sample", columns="triad", values="value"), whole.counts)


def test_a_new_statistic_is_one_entry(monkeypatch):
    halved = Statistic("halved", True, None, 1e-8, lambda batch: census(batch, ["flux"])[:, 0] / 2)
    monkeypatch.setitem(STATISTICS, "halved", halved)
    motifs = find_motifs(flows_of(wheat=LAYERS["111"]), statistics=["flux", "halved"], samples=50, jobs=1)["motifs"]
    np.testing.assert_allclose(motifs.query("statistic == 'halved'").z, motifs.query("statistic == 'flux'").z)


def test_a_new_model_is_one_entry(monkeypatch):
    pooled = MODELS["reciprocal"]._replace(name="pooled", weight_parts=MODELS["directed"].weight_parts)
    monkeypatch.setitem(MODELS, "pooled", pooled)
    tables = find_motifs(flows_of(wheat=LAYERS["111"]), models=["pooled"], samples=50, jobs=1)
    assert list(tables["fits"].part) == ["RBCM", "CReMa"]
    assert set(tables["effects"].model.dropna()) == {"pooled"}


@pytest.mark.parametrize(("limit", "what"), [("MOST_LINKS", "links"), ("MOST_CLASSES", "combinations of degrees")])
def test_the_other_limits_are_named_with_a_remedy(limit, what, monkeypatch):
    monkeypatch.setattr(layers, limit, 3)
    with pytest.raises(InputError, match=f"{what}, and the limit is 3.*concordance"):
        find_motifs(flows_of(**LAYERS))


def test_the_sample_datas_planted_motifs_are_found():
    motifs = find_motifs(SAMPLES / "flows.csv")["motifs"].query("model == 'directed'")
    found = pd.read_csv(SAMPLES / "planted.csv").merge(motifs, on=["layer", "statistic", "triad"])
    assert found.verdict.tolist() == ["motif"] * 5


def test_explain_agrees_with_the_report(triads, flows, staged, tables, tmp_path):
    files = ("-o", tmp_path / "nodes.parquet", "--heaviest", tmp_path / "heaviest.csv")
    done = triads("explain", staged, "--layer", "111", "--triad", 5, *files)
    nodes, heaviest = pd.read_parquet(tmp_path / "nodes.parquet"), pd.read_csv(tmp_path / "heaviest.csv")
    rows = tables["motifs"].set_index(KEY).sort_index().loc["111", "reciprocal"]
    for statistic in ("count", "flux"):
        assert nodes[statistic].sum() == pytest.approx(3 * rows.observed[statistic, 5])
    assert nodes.count_expected.sum() == pytest.approx(3 * rows.calibrated_mean["count", 5])
    a, b, c = (int(heaviest[position][0][1:]) for position in "abc")
    assert heaviest.flux[0] == pytest.approx(LAYERS["111"][[a, a, b], [b, c, c]].sum())
    assert "Position b, by flux" in done.stdout
    told = [float(figure) for figure in re.findall(r"The report's [a-z ]+ is ([\d.]+)", done.stdout)]
    assert told == pytest.approx(
        list(tables["effects"].query("layer == '111' and triad == 5").ratio.dropna()), abs=0.05
    )
    assert "Did you mean" in triads("explain", staged, "--layer", "Whaet", "--triad", 5, status=2).stderr
    triads("explain", staged, "--layer", "111", "--triad", 6, *files)
    (tmp_path / "mine.csv").write_bytes("café,prix\n".encode("latin-1"))
    for file in (flows, tmp_path / "mine.csv"):
        triads("explain", staged, "--layer", "111", "--triad", 5, "-o", file, status=2)
    triads("explain", staged, "--layer", "111", "--triad", 5, "-o", staged / "report" / "nodes.csv", status=2)
