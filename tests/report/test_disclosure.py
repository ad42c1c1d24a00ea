"""What `report/` holds, read as a disclosure officer would, and as a node that wants the others' flows."""

import json
import re
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.reference import flows_of, network_of, random_weights, report_of, triads_of
from tests.validation.disclosure import EXACT, bounded_flows, pinned_down
from triads_cli.api import find_motifs
from triads_cli.motifs.amounts import amounts_of, safe_together
from triads_cli.report.motifs import disclosure
from triads_cli.report.motifs.disclosure import Rules, assess

LONE_FLOW, LONE_PAIR, SELF_LOOP = 7654.321, (3456.789, 2345.678), 4321.987


def from_links(nodes, *links):
    weight = np.zeros((nodes, nodes))
    for source, target, amount in links:
        weight[source, target] = amount
    return weight


def downstream(seed, nodes):
    """Similar weights on one-way links, without any cycle."""
    return np.triu(random_weights(seed, nodes, 0.7, 0.3)) * 1000


def run(out, data, /, **settings):
    find_motifs(data, out=out, samples=20, jobs=1, quiet=True, **{"calibration": False, **settings})
    return report_of(out), report_of(out, "private")


@pytest.fixture(scope="module")
def economy(tmp_path_factory):
    """One layer that may be shown, and one for each way in which a flow could get out."""
    pair = downstream(1, 12)
    pair[0, 1], pair[1, 0] = LONE_PAIR
    cycle = np.pad(downstream(2, 9), (0, 3)) + from_links(12, (9, 10, 910.7), (10, 11, 1204.1), (11, 9, 1033.3))
    giant = downstream(3, 10)
    giant[0, 1] = 1.234567e5
    layers = {"lone": from_links(4, (2, 3, LONE_FLOW)), "pair": pair, "cycle": cycle, "giant": giant}
    flows = flows_of(**layers, broad=random_weights(4, 30, 0.3, 0.5) * 1000)
    loop = pd.DataFrame([{"layer": "broad", "source": "n1", "target": "n1", "weight": SELF_LOOP}])
    out = tmp_path_factory.mktemp("disclosure")
    return flows, out, *run(out, pd.concat([flows, loop]), calibration=True, statistics=["count", "flux", "intensity"])


def test_the_contributors_agree_with_brute_force():
    weight = random_weights(0, 11, 0.35)
    held = {}
    for number, seatings, amounts in triads_of(weight):
        for i, j in filter(weight.__getitem__, permutations(seatings[0], 2)):
            for name, part in (("flux", weight[i, j]), ("intensity", np.exp(np.log(amounts).mean()) / len(amounts))):
                suppliers, users = held.setdefault((name, number), (Counter(), Counter()))
                suppliers[i] += part
                users[j] += part
    rows = pd.DataFrame(assess(network_of(weight), Rules(margin=0), True)).set_index(["amount", "triad"])
    assert rows.loc[("mutual weight", 0), "value"] == pytest.approx(weight[weight.T > 0].sum())
    for key, sides in held.items():
        row, shares = rows.loc[key], [sum(sorted(side.values())[-2:]) / side.total() for side in sides]
        assert [row.suppliers, row.users] == list(map(len, sides))
        assert [row.value, row.supplier_share, row.user_share] == pytest.approx([sides[0].total(), *shares])
        assert (row.withheld == "") == (min(map(len, sides)) >= 3 and max(shares) <= 0.85)
    assert {"", disclosure.FEW, disclosure.DOMINATED} <= set(rows.withheld)


@pytest.mark.parametrize("seed", range(6))
def test_amounts_that_are_safe_together_pin_no_flow_even_unrounded(seed):
    amounts = amounts_of(network_of(random_weights(seed, 9, 0.3, 1.5)), False)
    links, wanted = amounts.links, amounts.parts.any(1)

    def pinned(shown):
        rows = amounts.parts[shown] / amounts.parts[shown].sum(1, keepdims=True)
        unknown = (rows[:, (links.source != node) & (links.target != node)] for node in range(links.nodes))
        return any(pinned_down(np.r_[part, -part], np.r_[part.sum(1), -part.sum(1)]).any() for part in unknown)

    assert pinned(wanted)
    assert not pinned(safe_together(amounts, wanted, 0.1))


def test_no_node_can_bound_another_flow_from_the_report(economy):
    flows, _, shared, _ = economy
    assert bounded_flows(shared, flows, list(flows.layer.unique()), 3, attackers=4) == []
    assert shared["motifs"].query("layer == 'broad'").observed.notna().all()
    assert shared["layers"].set_index("layer").weight.notna()[["broad", "pair", "cycle"]].all()


def test_the_same_check_succeeds_on_the_complete_tables(economy):
    flows, _, _, private = economy
    assert ("n9", "cycle", "n10", "n11") in bounded_flows(private, flows, ["cycle"], EXACT, attackers=1)


def test_the_usual_rule_alone_gives_a_lone_cycle_away(economy, tmp_path):
    flows = economy[0].query("layer == 'cycle'")
    shared, _ = run(tmp_path, flows, disclosure={"margin": 0})
    assert ("n9", "cycle", "n10", "n11") in bounded_flows(shared, flows, ["cycle"], 3, attackers=1)


@pytest.mark.parametrize("aggregate", [True, False])
@pytest.mark.parametrize("hidden", [[(2, 3, 765.4)], [(0, 3, 765.4), (0, 4, 612.3), (0, 5, 901.2)]])
def test_a_withheld_layer_is_not_the_whole_minus_the_others(hidden, aggregate, tmp_path):
    flows = flows_of(open=random_weights(5, 14, 0.4, 0.3) * 100, closed=from_links(14, *hidden))
    shared, private = run(tmp_path, flows, aggregate=aggregate)
    assert list(shared["layers"].dropna(subset="weight").layer) == ["open"]
    assert shared["ledger"].value.isna().all()
    assert not bounded_flows(shared, flows, ["open", "closed"], 3, attackers=2)
    private["layers"].loc[private["layers"].layer == "closed", "weight"] = np.nan
    assert len(hidden) > 1 or bounded_flows(private, flows, ["open", "closed"], EXACT, attackers=1)


def test_the_aggregates_fluxes_are_withheld_where_they_are_one_layers_plus_a_few_flows(tmp_path):
    weight = random_weights(5, 14, 0.4, 0.3) * 100
    links = [(i, j, 300 + i + j) for i, j in np.argwhere(weight)]
    closed = {f"closed {k}": from_links(14, links[3 * k], links[-1 - 3 * k]) for k in range(4)}
    flows = flows_of(open=weight, **closed)
    shared, _ = run(tmp_path, flows)
    assert shared["layers"].set_index("layer").weight.notna()["(all)"]
    assert shared["motifs"].query("layer == '(all)' and statistic == 'flux'").observed.isna().all()
    assert not bounded_flows(shared, flows, list(flows.layer.unique()), 3)


def test_a_withheld_period_is_not_the_ledger_minus_the_others(tmp_path):
    broad, lone = (
        flows_of(a=random_weights(5, 14, 0.4, 0.3), b=random_weights(6, 14, 0.4, 0.3)),
        flows_of(a=from_links(2, (0, 1, 9.87))),
    )
    flows = pd.concat([broad.assign(year="2001"), lone.assign(year="2002")])
    shared, _ = run(tmp_path, flows, flows={"columns": {"period": "year"}})
    assert shared["layers"].groupby("period").weight.count().to_dict() == {"2001": 3, "2002": 0}
    assert shared["ledger"].value.isna().all()
    assert shared["quartiles"].query("quantity == 'weight'").set_index("period")["max"].notna().to_dict() == {
        "2001": True,
        "2002": False,
    }


def test_no_file_holds_a_withheld_amount_or_a_digest_of_the_input(economy):
    _, out, shared, private = economy
    secrets = np.array([LONE_FLOW, sum(LONE_PAIR), SELF_LOOP, *private["audit"].query("decision == 'withheld'").value])
    secrets = secrets[secrets > 1000]
    texts = [path.read_text() for path in (out / "report").iterdir() if path.suffix in (".csv", ".json", ".html")]
    numbers = np.unique([float(number) for text in texts for number in re.findall(r"\d{4,12}\.\d+", text)])
    numbers = np.concatenate([numbers, *(table.select_dtypes(float).to_numpy().ravel() for table in shared.values())])
    assert not np.isclose(numbers[:, None], secrets, rtol=1e-6).any()
    record = json.loads((out / "private" / "record.json").read_text())
    digests = [
        record["key"],
        record["input_fingerprint"],
        *(record["files"][f"{name}.csv"] for name in ("layers", "motifs")),
    ]
    assert "audit" not in shared
    assert not any(digest.encode() in path.read_bytes() for digest in digests for path in (out / "report").iterdir())


def test_every_way_back_to_a_withheld_amount_is_closed(economy):
    _, _, shared, _ = economy
    motifs, layers = shared["motifs"].query("statistic != 'count'"), shared["layers"].set_index("layer")
    assert motifs.observed.isna().equals(motifs.withheld != "")
    assert motifs[motifs.withheld != ""][["share", "mean", "std"]].isna().all(axis=None)
    assert motifs.query("layer == 'cycle'").share.isna().all()
    assert motifs.query("layer == 'giant'")[["z", "z_low", "z_high", "p", "profile", "shapiro_p"]].isna().all(axis=None)
    assert motifs.query("layer == 'pair' and model == 'reciprocal'")["mean"].isna().all()
    assert layers.weighted_reciprocity.isna()[["pair", "lone", "giant"]].all()
    fits = shared["fits"].set_index(["layer", "part"])[["log_likelihood", "aic", "residual"]]
    assert fits.loc[[("lone", "CReMa"), ("pair", "CRWCM mutual")]].isna().all(axis=None)
    assert fits.loc[("broad", "CReMa"), "log_likelihood"] % 1 == 0
    assert shared["quartiles"].query("quantity == 'weight'")[["min", "max"]].isna().all(axis=None)
    assert shared["ledger"].set_index("item").withheld["self-loops"] == disclosure.UNCHECKED


def test_verdicts_ratios_and_counts_stay_and_amounts_are_rounded(economy):
    _, _, shared, private = economy
    for name in ("findings", "overview", "prevalence"):
        pd.testing.assert_frame_equal(shared[name], private[name])
    pd.testing.assert_frame_equal(
        *(tables["motifs"][["verdict", "band", "p_adjusted"]] for tables in (shared, private))
    )
    for name, kind, columns in (
        ("motifs", "statistic == 'count'", ["observed", "z"]),
        ("effects", "measure != 'money'", ["ratio"]),
    ):
        is_exact = private[name].eval(kind)
        shown, complete = shared[name][columns], private[name][columns]
        pd.testing.assert_frame_equal(shown[is_exact], complete[is_exact])
        rounded = complete[~is_exact].map(lambda value: float(f"{value:.3g}")).where(shown[~is_exact].notna())
        assert rounded.notna().any(axis=None)
        pd.testing.assert_frame_equal(shown[~is_exact], rounded)
    assert shared["effects"].ratio.isna().equals(private["effects"].ratio.isna())


def test_the_audit_has_each_amount_and_the_decision(economy):
    _, _, shared, private = economy
    audit = private["audit"]
    rows = private["motifs"].assign(shown=shared["motifs"].observed.notna()).query("statistic != 'count'")
    rows = rows.merge(audit, how="left", left_on=["layer", "statistic", "triad"], right_on=["layer", "amount", "triad"])
    assert rows.value.to_numpy() == pytest.approx(rows.observed.to_numpy())
    assert rows.shown.equals(rows.decision == "shown")
    reasons = audit.fillna({"triad": 0}).set_index(["layer", "amount", "triad"]).reason.to_dict()
    assert reasons["lone", "total weight", 0] == disclosure.FEW
    assert reasons["giant", "total weight", 0] == disclosure.DOMINATED
    assert reasons["cycle", "flux", 9] == disclosure.REVEALING
    assert set(shared["layers"].query("weight.isna()").layer) == {"lone", "giant", "(all)"}
    assert "including all those of 2 layers" in disclosure.what_is_withheld(audit)
    assert "withholds every amount" in disclosure.what_is_withheld(audit.query("layer == 'lone'"))


@pytest.mark.filterwarnings("ignore:Changed since")
def test_an_office_sets_its_own_thresholds(economy, tmp_path):
    flows = economy[0].query("layer == 'broad'")
    assert run(tmp_path, flows, disclosure={"digits": 1})[0]["layers"].weight[0] == float(f"{flows.weight.sum():.1g}")
    for rules in ({"fewest_contributors": 31}, {"largest": 28}, {"greatest_share": 0.1}):
        assert run(tmp_path, flows, disclosure=rules)[0]["layers"].weight.isna().all()


def test_links_without_weights_lose_nothing(economy, tmp_path):
    shared, private = run(tmp_path, economy[0].drop(columns="weight"))
    for name, table in shared.items():
        pd.testing.assert_frame_equal(table.drop(columns="withheld", errors="ignore"), private[name])


@pytest.mark.parametrize("seed", range(4))
def test_the_aggregate_gives_nothing_away_where_one_layer_has_a_few_of_anothers_links(seed, tmp_path):
    rng, large = np.random.default_rng(seed), random_weights(seed, 11, 0.7, 0.3)
    flows = flows_of(
        large=large, small=(large > 0) * (rng.random(large.shape) < 0.3) * rng.lognormal(0, 0.3, large.shape)
    )
    shared, _ = run(tmp_path, flows)
    assert shared["layers"].weight.notna().all()
    assert not bounded_flows(shared, flows, ["large", "small"], 3, attackers=2)
