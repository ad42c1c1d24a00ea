import numpy as np
import pytest

from tests.reference import network_of, random_weights
from triads_cli.data.network import Network
from triads_cli.data.patterns import CLOSED
from triads_cli.example.economy import links_in, plant
from triads_cli.motifs.counts import count_chain, count_test, count_triads
from triads_cli.motifs.money import money_test
from triads_cli.motifs.sensitivity import LEADING_NODE, Finding, is_heavy, leading_nodes, sensitivity
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import DIRECTED, MODELS, RECIPROCAL

KEY = stream(0)
LIGHTEST = "the lightest links that hold {}% of the value"


def with_cycles(weight_of_cycles=None):
    """A layer with 60 planted cycles, whose links have ordinary weights or this one."""
    weight, cycles = random_weights(0, 150, 0.012, spread=0.3), np.zeros((150, 150))
    plant(np.random.default_rng(0), cycles, 9, 60)
    return np.where(cycles > 0, weight_of_cycles or 1, weight * (cycles.T == 0))


def cycle_finding(network):
    test = count_test(network, count_triads(network.batch())[0], count_chain(network, RECIPROCAL, KEY, 199)).triads
    assert (test.side[8], test.p_adjusted[8]) == (1, 0.005)
    return Finding("count", 9, 1, test.ratio[8])


def repeated(network, *findings):
    return sensitivity(network, list(MODELS.values()), KEY, 199, 0.05, findings)


def test_a_motif_that_is_spread_over_ordinary_links_holds():
    network = network_of(with_cycles())
    finding = cycle_finding(network)
    (result,) = repeated(network, finding)
    assert (result.holds, result.fails_without) == (True, "")
    assert 0.7 * finding.ratio < result.ratio_min <= finding.ratio <= result.ratio_max < 1.5 * finding.ratio


@pytest.mark.parametrize(("weight", "shares"), [(1e-4, ["0.1", "1"]), (0.015, ["1"])])
def test_a_motif_of_tiny_flows_fails_without_them(weight, shares):
    network = network_of(with_cycles(weight))
    (result,) = repeated(network, cycle_finding(network))
    assert (result.holds, result.fails_without) == (False, "; ".join(map(LIGHTEST.format, shares)))
    assert result.ratio_min < 2 < result.ratio_max


def test_a_motif_of_one_node_fails_without_it_also_without_weights():
    weight = random_weights(1, 120, 0.008)
    weight[7], weight[:, 7] = 0, 0
    for first in range(20, 70, 2):
        weight[7, first] = weight[first, first + 1] = weight[first + 1, 7] = 1
        weight[first + 1, first] = 0
    network = Network(120, *np.nonzero(weight))
    finding = cycle_finding(network)
    assert leading_nodes(network, [finding], [RECIPROCAL], KEY) == [7]
    assert repeated(network, finding)[0][2:] == (False, LEADING_NODE)


def test_the_leading_node_of_mutual_pairs_and_of_money():
    weight = random_weights(2, 100, 0.04, spread=0.1)
    weight[5, 40:65] = weight[40:65, 5] = 1
    inside = links_in(weight, 5)
    supplier = np.minimum(inside.sum(1), ((weight > 0) & ~inside).sum(1) * (np.arange(100) != 5)).argmax()
    weight[supplier] *= np.where(inside[supplier], 1000, 1)
    findings = [Finding("mutual pairs", None, 1, 2), Finding("money", 5, 1, 2)]
    assert leading_nodes(network_of(weight), findings, [DIRECTED, RECIPROCAL], KEY) == [5, supplier]


def test_money_holds_and_its_opposite_does_not_whatever_the_order_of_the_rows():
    weight = random_weights(3, 150, 0.03)
    network = network_of(weight * np.where(links_in(weight, 5), 10, 1))
    factor = money_test(network, KEY, 199).factor[CLOSED.index(5)]
    findings = Finding("money", 5, 1, factor), Finding("money", 5, -1, 0.5), Finding("triangles", None, 1, 1.1)
    results = repeated(network, *findings)
    assert [result.holds for result in results] == [True, False, False]
    order = np.random.default_rng(0).permutation(network.links)
    shuffled = Network(network.nodes, network.source[order], network.target[order], network.weight[order])
    assert repeated(shuffled, *findings) == results


def test_equal_weights_go_or_stay_together():
    weight = np.array([90.0, 1, 4, 1, 4])
    kept = [is_heavy(weight, share).astype(int).tolist() for share in (0.015, 0.02, 0.07, 0.1)]
    assert kept == [[1, 1, 1, 1, 1], [1, 0, 1, 0, 1], [1, 0, 1, 0, 1], [1, 0, 0, 0, 0]]
    assert is_heavy(np.ones(1000), 0.01).all()


def test_a_finding_fails_if_nothing_is_left():
    star = Network(4, np.array([0, 0, 0]), np.array([1, 2, 3]))
    assert repeated(star, Finding("count", 1, 1, 2.0)) == [(2.0, 2.0, False, LEADING_NODE)]
    assert repeated(star) == []
