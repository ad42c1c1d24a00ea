import numpy as np
import pytest

from tests.reference import matrices_of, network_of, random_weights, triads_of
from triads_cli.motifs import counts, explain
from triads_cli.nulls import chain
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS, RECIPROCAL

KEY = stream(0)


def explained(network, triad, model=RECIPROCAL, samples=100, top=3):
    hub, first = explain.explain_to_hub(network, model, KEY, samples, triad)
    parts = [first, *(explain.explain_arm(network, hub, arm, triad) for arm in range(hub.arms))]
    codes = [f"n{node}" for node in range(network.nodes)]
    return explain.explanation(network, triad, parts, codes, [code.upper() for code in codes], top)


@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
@pytest.mark.parametrize("arms", [1, 4])
def test_totals_equal_those_of_the_count_test(model, arms, monkeypatch):
    network = network_of(random_weights(0, 30, 0.15))
    monkeypatch.setattr(chain, "_LINKS_FOR_AN_ARM", network.links // arms)
    assert chain.arms(network.links, 100) == arms
    observed = counts.count_triads(network.batch())[0]
    test = counts.count_test(network, observed, counts.count_chain(network, model, KEY, 100)).triads
    for triad in (1, 5, 8, 12):
        result = explained(network, triad, model)
        assert (result.observed, result.expected) == (observed[triad - 1], pytest.approx(test.expected[triad - 1]))
        assert result.nodes.count_expected.sum() == pytest.approx(3 * test.expected[triad - 1])


def test_tables_against_brute_force():
    weight = random_weights(1, 14, 0.3)
    found = [(amounts.sum(), seatings[0]) for number, seatings, amounts in triads_of(weight) if number == 5]
    result = explained(network_of(weight), 5)
    flux, nodes = max(found)
    names = [name for node in nodes for name in (f"n{node}", f"N{node}")]
    assert result.heaviest.columns.tolist() == ["flux", "a", "a_label", "b", "b_label", "c", "c_label"]
    assert result.heaviest.iloc[0].tolist() == [pytest.approx(flux), *names]
    row = result.nodes.set_index(["position", "node"]).loc["b", f"n{nodes[1]}"]
    own = [amount for amount, others in found if others[1] == nodes[1]]
    assert (row["count"], row.flux) == (len(own), pytest.approx(sum(own)))
    assert set(explained(network_of(weight), 1).nodes.position) == {"a", "b/c"}


def test_a_node_with_planted_cycles_comes_first():
    weight = random_weights(2, 80, 0.02)
    for first in range(1, 25, 2):
        weight[0, first] = weight[first, first + 1] = weight[first + 1, 0] = 1
    assert explained(network_of(weight), 9).nodes.node[0] == "n0"


def test_weights_that_follow_their_ends_leave_no_excess_in_flux_for_each_triad():
    rng = np.random.default_rng(3)
    weight = random_weights(3, 150, 0.08, spread=0.5) * np.outer(*rng.lognormal(0, 1, (2, 150)))
    totals = explained(network_of(weight), 5).nodes.sum(numeric_only=True)
    assert totals.flux / totals["count"] == pytest.approx(totals.flux_expected / totals.count_expected, rel=0.1)


def test_suppliers_keep_their_sales():
    weight = random_weights(4, 25, 0.2)
    network = network_of(weight)
    (batch,) = chain.rewired(network, RECIPROCAL, KEY, 3)
    sales = explain._sales(network, RECIPROCAL, KEY)
    for sample in explain._far(batch, np.ones(3, bool), sales, np.random.default_rng(0)):
        np.testing.assert_allclose(matrices_of(sample)[0].sum(1), weight.sum(1), rtol=1e-6)


def test_without_weights_and_without_triads():
    weighted = network_of(random_weights(5, 20, 0.2))
    result = explained(type(weighted)(weighted.nodes, weighted.source, weighted.target), 5)
    assert result.nodes.filter(like="flux").isna().all(axis=None)
    assert result.heaviest.empty
    lone = explained(network_of(np.array([[0, 1.0], [0, 0]])), 9)
    assert (lone.observed, lone.expected, len(lone.nodes), len(lone.heaviest)) == (0, 0, 0, 0)
