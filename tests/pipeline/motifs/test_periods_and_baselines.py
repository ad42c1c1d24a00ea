"""Periods, the second baseline and sensitivity, from the input to the tables and through reruns."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.reference import flows_of, random_weights, stamps
from triads_cli.api import find_motifs
from triads_cli.errors import InputError

QUICK = {"samples": 100, "jobs": 1}
YEARS = {"9": 0, "10": 10, "11": 20}  # with the seed of each
NODES = [f"n{node}" for node in range(60)]
GROUPS = pd.DataFrame({"node": NODES, "group": np.arange(60) // 12})


def year_of(seed):
    return flows_of(wheat=random_weights(seed, 30, 0.1), steel=random_weights(seed + 1, 30, 0.1))


def years(*chosen):
    return pd.concat(year_of(YEARS[year]).assign(year=year) for year in chosen)


def regional(seed):
    """Links that depend on the nodes' groups, and on nothing else."""
    rng, group = np.random.default_rng(seed), GROUPS["group"].to_numpy()
    linked = rng.random((60, 60)) < np.where(group[:, None] == group, 0.4, 0.02)
    return linked * rng.lognormal(size=(60, 60)) * ~np.eye(60, dtype=bool)


def redone(out, before):
    """The stage files that were written since `before`."""
    changed = (name for name, stamp in stamps(out).items() if before.get(name) != stamp and name.endswith(".parquet"))
    return [name for name in changed if name.split("/")[0] not in ("report", "private", "previous")]


def test_each_period_gets_the_results_of_a_run_on_it_alone():
    together = find_motifs(years("11", "9", "10"), period_column="year", given_other_layers=True, **QUICK)
    alone = find_motifs(year_of(YEARS["10"]), given_other_layers=True, **QUICK)
    assert list(together["layers"].period.unique()) == ["9", "10", "11"]
    for name in alone.keys() - {"ledger", "audit"}:
        assert "period" not in alone[name]
        own = together[name].query("period == '10'").drop(columns="period").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone[name], check_exact=True)


def test_a_new_year_redoes_only_that_year(tmp_path):
    settings = {"period_column": "year", "given_other_layers": True, "given_groups": GROUPS, "out": tmp_path, **QUICK}
    find_motifs(years("9", "10"), **settings)
    before = stamps(tmp_path)
    find_motifs(years("9", "10", "11"), **settings)
    assert {name.split("/")[-1].split("-")[0] for name in redone(tmp_path, before)} == {"11", "layers"}
    for folder in ("layers", "fit/directed", "count/directed", "calibration/reciprocal", "given/reciprocal", "money"):
        assert set(pd.read_parquet(tmp_path / folder).period) == set(YEARS)


def test_groups_explain_the_triangles_that_they_cause():
    effects = find_motifs(flows_of(wheat=regional(0)), given_groups=GROUPS, jobs=1)["effects"]
    usual, given = effects.query("measure == 'triangles'").itertuples()
    assert (usual.baseline, usual.verdict, given.baseline, given.verdict) == ("degrees", "motif", "given", "none")
    assert given.explained == pytest.approx((given.expected - usual.expected) / (usual.observed - usual.expected))
    assert given.explained == pytest.approx(1, abs=0.15)
    found = effects.query("baseline == 'degrees'").verdict.to_numpy() != "none"
    assert effects.query("baseline == 'given'").explained[~found].isna().all()


@pytest.mark.parametrize("other_layers", [False, True])
def test_only_given_other_layers_does_a_layer_depend_on_the_others(tmp_path, other_layers):
    settings = {"given_groups": GROUPS, "given_other_layers": other_layers, "out": tmp_path, **QUICK}
    find_motifs(flows_of(wheat=regional(0), steel=regional(1)), **settings)
    before = stamps(tmp_path)
    find_motifs(flows_of(wheat=regional(0), steel=regional(2)), **settings)
    of_wheat = {name.split("/")[0] for name in redone(tmp_path, before) if "wheat" in name}
    assert of_wheat == ({"given", "money"} if other_layers else set())


def test_side_files_are_kept_for_the_later_stages_and_a_bad_one_loses_nothing(triads, tmp_path):
    flows_of(wheat=regional(0)).to_csv(tmp_path / "flows.csv", index=False)
    first, second = np.triu_indices(60, 1)
    sides = {
        "groups": GROUPS,
        "places": pd.DataFrame({"node": NODES, "latitude": 10.0 * GROUPS["group"], "longitude": np.arange(60) % 3}),
        "pairs": pd.DataFrame({"source": np.take(NODES, first), "target": np.take(NODES, second), "value": first % 2}),
    }
    for name, table in sides.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "given.toml").write_text("".join(f'given_{name} = "{name}.csv"\n' for name in sides) + "samples = 100")
    triads("fit", tmp_path / "flows.csv", "-o", tmp_path / "out", "--config", tmp_path / "given.toml")
    for name in sides:
        (tmp_path / f"{name}.csv").unlink()
    for stage in ("sample", "count", "report"):
        triads(stage, tmp_path / "out")
    direct = find_motifs(tmp_path / "flows.csv", **{f"given_{name}": table for name, table in sides.items()}, **QUICK)
    staged = pd.read_parquet(tmp_path / "out" / "private" / "effects.parquet")
    np.testing.assert_array_equal(staged.expected, direct["effects"].expected)

    before = stamps(tmp_path / "out")
    with pytest.raises(InputError, match="n59"):
        find_motifs(tmp_path / "flows.csv", out=tmp_path / "out", given_groups=GROUPS[:-1])
    assert stamps(tmp_path / "out") == before


def test_sensitivity_tells_a_finding_of_light_links_and_lasts_while_its_layer_does(tmp_path):
    group = GROUPS["group"].to_numpy()
    light = regional(0) * np.where(group[:, None] == group, 1e-6, 1)
    flows = flows_of(light=light, heavy=regional(1))
    tables = find_motifs(flows, sensitivity=True, aggregate=False, out=tmp_path, **QUICK)
    found, repeated = tables["effects"].query("verdict != 'none'"), tables["sensitivity"]
    pd.testing.assert_frame_equal(
        repeated[["layer", "measure", "ratio"]], found[["layer", "measure", "ratio"]].reset_index(drop=True)
    )
    triangles = repeated.query("measure == 'triangles'").set_index("layer")
    assert triangles.holds.to_dict() == {"heavy": True, "light": False}
    assert "lightest" in triangles.fails_without["light"]
    assert not re.search(r"\bn\d+\b", (tmp_path / "report" / "sensitivity.csv").read_text())

    with pytest.warns(UserWarning, match="sensitivity leaves out 1 layer"):
        later = find_motifs(flows_of(light=light, heavy=regional(2)), aggregate=False, out=tmp_path, **QUICK)
    assert set(later["sensitivity"].layer) == {"light"}


def test_a_lone_layer_shares_its_repeats_among_the_cores_with_the_same_result():
    one, two = (find_motifs(flows_of(steel=regional(0)), sensitivity=True, samples=100, jobs=jobs) for jobs in (1, 2))
    assert len(one["sensitivity"]) > 3
    pd.testing.assert_frame_equal(one["sensitivity"], two["sensitivity"])
