from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import all_graphs, brute_census, network_of, random_weights, triads_of
from triads_cli.data.network import Network, hubs_first
from triads_cli.data.patterns import TRIADS
from triads_cli.kernels.census import bit_rows, walks
from triads_cli.kernels.census.participation import heaviest, participation
from triads_cli.motifs.census import census

ALL = ["count", "flux", "intensity"]


def as_sampled(batch):
    return batch._replace(weight=batch.weight.astype(np.float32))


def assert_matches_brute_force(weight):
    batch, expected = network_of(weight).batch(), brute_census(weight)
    np.testing.assert_allclose(census(batch, ALL)[0], expected, rtol=1e-10)
    np.testing.assert_allclose(census(as_sampled(batch), ALL)[0], expected, rtol=1e-6)
    assert (census(batch, ALL[:1])[0] == expected[:1]).all()


def test_all_64_graphs_on_three_nodes():
    graphs = all_graphs(3)
    assert len(graphs) == 64
    for linked in graphs:
        assert_matches_brute_force(linked * np.array([[0, 2, 3], [5, 0, 7], [11, 13, 0]]))


@given(st.integers(0, 10**6), st.integers(2, 14), st.floats(0.05, 2))
def test_random_graphs_against_brute_force(seed, nodes, density):
    assert_matches_brute_force(random_weights(seed, nodes, density))


@pytest.mark.parametrize(("nodes", "density"), [(64, 0.3), (65, 0.3), (513, 0.01), (1100, 0.004), (2300, 0.002)])
def test_both_engines_against_networkx(nodes, density):
    weight = random_weights(nodes, nodes, density)
    known = nx.triadic_census(nx.DiGraph(weight > 0))
    batch = as_sampled(network_of(weight).batch())
    by_bits, by_triangles = bit_rows.counts_and_fluxes(batch), walks.counts_and_fluxes(batch)
    for counts in (by_bits[0], by_triangles[0], census(batch, ["count"])[0]):
        assert counts[0].tolist() == [known[triad.code] for triad in TRIADS]
    np.testing.assert_allclose(by_bits[1], by_triangles[1], rtol=1e-9, atol=1e-7)


def test_both_engines_agree_where_rows_are_long_and_full():
    """Two hubs share 9,000 users, which is more than the partial counts of one pass can hold."""
    users = np.arange(2, 9002)
    source, target = np.concatenate([[0], 0 * users, 0 * users + 1]), np.concatenate([[1], users, users])
    batch = as_sampled(Network(9002, source, target, np.random.default_rng(0).random(len(source))).batch())
    by_bits, by_triangles = bit_rows.counts_and_fluxes(batch), walks.counts_and_fluxes(batch)
    assert by_bits[0][0, 4] == 9000
    np.testing.assert_allclose(by_bits, by_triangles, rtol=1e-9, atol=1e-5)


@pytest.mark.parametrize("density", [0.1, 0.7])
def test_participation_in_dense_samples_is_that_of_the_walk(density):
    batch = as_sampled(network_of(random_weights(0, 150, density)).batch())
    for triad in range(1, 14):
        walked = participation(batch._replace(weight=batch.weight.astype(float)), 0, triad)
        np.testing.assert_allclose(participation(batch, 0, triad), walked, rtol=1e-5, atol=1e-6)
        np.testing.assert_array_equal(participation(batch._replace(weight=np.empty(0)), 0, triad), walked * [1, 0])


def test_a_tiny_observed_flux_is_exact_beside_a_huge_one():
    weight = np.zeros((6, 6))
    weight[0, 1] = weight[0, 2] = weight[1, 2] = 1e15
    weight[3, 4] = weight[3, 5] = 1e-9
    assert census(network_of(weight).batch(), ["flux"])[0, 0, 0] == 2e-9


def test_a_star_with_70000_leaves():
    network, _ = hubs_first(np.zeros(70_000, int), np.arange(1, 70_001), np.ones(70_000))
    counts, fluxes = census(network.batch(), ALL[:2])[0]
    assert counts.tolist() == [comb(70_000, 2)] + [0] * 12
    assert fluxes[0] == 2 * comb(70_000, 2)


def test_slashdot(real_data):
    source, target = np.loadtxt(real_data / "slashdot_2009.txt.gz", np.int64).T
    network, _ = hubs_first(source[source != target], target[source != target], None)
    known = "4419121 955331 7557688 3777426 13613 19906 9825671 46640576 92 10271 75586 77295 405829"
    assert census(network.batch(), ["count"])[0, 0].tolist() == list(map(int, known.split()))


def test_a_network_without_links_has_no_triads():
    empty = np.empty(0, int)
    assert not census(as_sampled(Network(5, empty, empty, np.empty(0)).batch()), ALL).any()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("nodes", [16, 80], ids=["dense", "among isolated nodes"])
def test_participation_and_heaviest_triads_against_brute_force(seed, nodes):
    weight = random_weights(seed, 16, 0.35)
    batch, found = network_of(weight).batch()._replace(nodes=nodes), list(triads_of(weight))
    assert len({number for number, _, _ in found}) >= 12
    for triad in range(1, 14):
        expected, instances = np.zeros((nodes, 3, 2)), []
        for seatings, amounts in ((seatings, amounts) for number, seatings, amounts in found if number == triad):
            instances.append((amounts.sum(), *min(seatings)))
            for node in seatings[0]:
                expected[node, min(seating.index(node) for seating in seatings)] += 1, amounts.sum()
        measured = participation(batch, 0, triad)
        np.testing.assert_allclose(measured, expected, atol=1e-9)
        assert measured[..., 0].sum() == 3 * census(batch, ["count"])[0, 0, triad - 1]
        np.testing.assert_allclose(heaviest(batch, triad, 7), sorted(instances, reverse=True)[:7])
