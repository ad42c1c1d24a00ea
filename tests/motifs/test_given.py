import tracemalloc
from functools import reduce

import numpy as np
import pytest
from scipy.special import expit

from tests.validation import given as validation
from triads_cli.data.network import hubs_first
from triads_cli.errors import InputError
from triads_cli.motifs import given
from triads_cli.motifs.counts import count_chain, count_test
from triads_cli.motifs.given import Known, PairScores, given_counts, link_classes, sum_layers
from triads_cli.motifs.money import money_test
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import DIRECTED, RECIPROCAL

KINDS = [
    "groups, sparse, steep",
    "groups with ties between them",
    "distance, sparse, steep",
    "groups and distance",
    "pairs, with a direction",
    "other layers, 40 on one map",
    "other layers, only 10 on one map",
]


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_given_explains_what_it_caused(kind):
    network, known, observed, key = validation.drawn(validation.NULLS[kind], [0])
    usual = count_test(network, observed, count_chain(network, RECIPROCAL, key, 99)).triangles
    chain = given_counts(network, RECIPROCAL, known, key, 200)
    triangles = count_test(network, observed, chain.exact, chain.whole).triangles
    assert not chain.obstacle
    assert abs(usual.z) > 3.5
    assert abs(triangles.z) < 3
    assert np.nanmax(np.abs(money_test(network, key, 99, link_classes(network, known)).t)) < 3.5


@pytest.mark.parametrize(
    "kind", ["50 cycles on distance", "50 cycles on a shared map", "ten times the money in triad 5, on distance"]
)
def test_what_is_planted_on_top_is_still_found(kind):
    assert validation.is_found(*validation.PLANTED[kind], "money" in kind, [0])


def test_a_layer_whose_links_are_given_is_not_testable():
    network, _, _, key = validation.drawn(validation.NULLS["groups, sparse, weak"], [0])
    linked = np.zeros((network.nodes, network.nodes))
    linked[network.source, network.target] = 1
    pairs = np.nonzero(1 - np.eye(network.nodes))
    itself = PairScores.of(network.nodes, *pairs, linked[pairs])
    assert given_counts(network, RECIPROCAL, Known(pairs=itself), key, 99).obstacle == given.HARDLY_MOVES


def test_a_chain_that_is_still_drifting_is_not_testable():
    network, known, _, key = validation.drawn(validation.NULLS["distance, dense, steep"], [0])
    one_group = Known(groups=np.zeros(network.nodes, int))
    assert given_counts(network, DIRECTED, one_group, key, 40, effort=0.01).obstacle == given.UNSETTLED
    assert not given_counts(network, DIRECTED, known, key, 40).obstacle


def test_layers_are_summed_in_any_order_and_a_lone_layer_is_not_testable():
    rng = np.random.default_rng(0)
    layers = [validation.layer_of(validation.weights_from(rng, np.zeros((30, 30)), 100)) for _ in range(5)]
    sums = sum_layers(30, layers)
    assert np.array_equal(sums, sum_layers(30, layers[::-1]))
    assert sums.linked.sum() == sum(network.links for network, _ in layers)
    assert np.allclose(sums.predicted.sum(1) / given._UNIT, sums.linked.sum(1), atol=0.02)
    network, numbers = layers[0]
    alone = Known(layers=sum_layers(30, layers[:1])).among(numbers)
    assert given_counts(network, DIRECTED, alone, stream(0), 19).obstacle == given.NO_OTHER_LAYER


def test_few_dense_layers_on_one_map_leave_nothing_to_find():
    network, known, observed, key = validation.drawn(validation.NULLS["other layers, 7 dense on one map"], [0])
    chain = given_counts(network, RECIPROCAL, known, key, 200)
    assert not chain.obstacle
    assert abs(count_test(network, observed, chain.exact, chain.whole).triangles.z) < 2.5
    assert np.nanmax(np.abs(money_test(network, key, 99, link_classes(network, known)).t)) < 3


def test_affinity_is_close_to_the_exact_odds_given_the_number_of_layers_with_a_link():
    rng = np.random.default_rng(0)
    for log_odds in rng.normal(-1, 1, (20, 6)):
        exact = reduce(np.convolve, [[1 - chance, chance] for chance in expit(log_odds)])
        sums = [given._UNIT * expit(log_odds + shift).sum() for shift in (-given._SHIFT, 0, given._SHIFT)]
        affinity = given._affinity(np.arange(1, 7), given.LayerSums(0, 6, *sums, 0))
        assert np.abs(affinity - np.log(exact[:-1] / exact[1:])).mean() < 0.3


def test_a_layer_among_copies_of_itself_is_not_testable():
    network, numbers = validation.layer_of(validation.weights_from(np.random.default_rng(0), np.zeros((60, 60)), 360))
    known = Known(layers=sum_layers(60, [(network, numbers)] * 30)).among(numbers)
    assert given_counts(network, DIRECTED, known, stream(0), 99).obstacle == given.HARDLY_MOVES


def test_other_layers_are_refused_past_their_limit():
    with pytest.raises(InputError, match=r"up to 3,000 nodes\. This input has 3,001"):
        sum_layers(3001, [])


def test_a_value_holds_both_ways_unless_the_opposite_direction_has_its_own():
    scores = PairScores.of(4, np.array([0, 1, 1]), np.array([1, 0, 2]), np.array([-5.0, 7.0, 0.0])).scores.toarray()
    assert scores.tolist() == [[0, 1, 0, 0], [3, 0, 2, 0], [0, 2, 0, 0], [0, 0, 0, 0]]


def test_places_across_the_date_line_are_near():
    network, _ = hubs_first(np.array([0, 0, 0]), np.array([1, 2, 3]), None)
    places = np.array([[10, 179.5], [10, -179.5], [10, 178.5], [10, 0]])
    first, second, third = link_classes(network, Known(places=places))[0]
    assert first == second != third


def test_groups_and_places_of_many_firms_need_no_table_of_pairs():
    rng, nodes = np.random.default_rng(0), 10_000
    source = np.arange(2 * nodes) // 2
    network, numbers = hubs_first(source, (source + np.arange(2 * nodes) % 2 * 30 + 1) % nodes, None)
    known = Known(np.arange(nodes) // 500, np.column_stack([np.arange(nodes) / 1000, rng.random(nodes)]))
    given_counts(network, RECIPROCAL, known.among(numbers), stream(0), 1, effort=1e-6)  # compiles
    tracemalloc.start()
    chain = given_counts(network, RECIPROCAL, known.among(numbers), stream(0), 19, effort=0.02)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert chain.obstacle != given.HARDLY_MOVES
    assert peak < nodes**2 / 4
