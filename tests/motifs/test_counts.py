from functools import partial

import numpy as np
import pytest

from tests.nulls.test_chain import classes
from tests.reference import brute_census, matrices_of, network_of, random_weights
from tests.validation import counts as validation
from triads_cli.data.patterns import CLOSED
from triads_cli.motifs import counts
from triads_cli.motifs.counts import ChainCounts, count_chain, count_test, count_triads
from triads_cli.nulls import chain
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS


def result_for(weight, model="reciprocal", samples=199, seed=0):
    network = network_of(weight)
    samples = count_chain(network, MODELS[model], stream(seed), samples)
    return count_test(network, count_triads(network.batch())[0], samples)


def test_triangles_and_mutual_pairs_follow_from_the_counts():
    network = network_of(random_weights(0, 25, 0.2))
    (batch,) = chain.rewired(network, MODELS["directed"], stream(0), 40)
    graphs = matrices_of(batch) > 0
    mutual = (graphs & graphs.transpose(0, 2, 1)).sum((1, 2)) / 2
    triangles = np.trace(np.linalg.matrix_power(1 * (graphs | graphs.transpose(0, 2, 1)), 3), axis1=1, axis2=2) / 6
    test = count_test(network, count_triads(network.batch())[0], ChainCounts(np.full(40, 99), count_triads(batch)))
    assert test.mutual_pairs.observed == network.mutual.sum() / 2
    assert test.mutual_pairs[1:3] == pytest.approx((mutual.mean(), mutual.std(ddof=1)))
    assert test.triangles[1:3] == pytest.approx((triangles.mean(), triangles.std(ddof=1)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("arms", [1, 32])
def test_expected_counts_against_enumeration(model, arms, monkeypatch):
    monkeypatch.setattr(chain, "arms", lambda *_: arms)
    group = max(classes(4, model), key=len)
    exact = np.array([brute_census(graph)[0] for graph in group])
    assert exact.std(0).any() or model == "reciprocal"
    test = result_for(group[0], model, 4000).triads
    assert (np.abs(test.expected - exact.mean(0)) <= 0.1 * exact.std(0) + 1e-12).all()
    np.testing.assert_allclose(test.std, exact.std(0), rtol=0.1)


def test_there_are_seven_facts_at_fixed_reciprocal_degrees():
    test = result_for(random_weights(1, 40, 0.2))
    d = dict(enumerate(test.triads.observed - test.triads.expected, 1))
    closing = [d[5] + d[11], d[5] + 3 * d[9] + d[10], 2 * d[6] + d[10] + d[12], d[5] + d[6]]
    closing += [d[10] + 2 * d[11] + d[12], d[12] + 3 * d[13]]
    assert [-d[triad] for triad in (1, 2, 3, 4, 7, 8)] == pytest.approx(closing)
    assert test.triangles.observed - test.triangles.expected == pytest.approx(sum(d[triad] for triad in CLOSED))
    assert test.mutual_pairs[4:] == (1, 1, 1, 1, 0)


def test_a_triad_that_no_sample_has_gets_a_finite_ratio_and_lower_end():
    network = network_of(random_weights(2, 10, 0.2))
    observed, samples = np.zeros(13), np.zeros((200, 13))
    observed[8] = 3
    test = count_test(network, observed, ChainCounts(np.full(200, 99), samples)).triads
    assert (test.expected[8], test.ratio[8], test.high[8], test.side[8]) == (0, 600, np.inf, 1)
    assert 5 < test.low[8] < 600
    assert test.p_adjusted[8] == 1 / 201
    assert np.isnan([test.ratio[4], test.low[4], test.high[4]]).all()


def test_layers_that_cannot_be_tested_say_why():
    star = np.zeros((5, 5))
    star[0, 1:] = 1
    assert result_for(star).obstacle == counts.NO_VARIATION
    assert result_for(star[:2, :2]).obstacle == counts.NO_TRIADS
    assert result_for(1 - np.eye(4)).obstacle == counts.NO_VARIATION
    assert result_for(star, samples=1).p == 1


def test_sides_ratios_and_intervals_agree_on_any_small_layer():
    for seed in range(150):
        test = result_for(random_weights(seed, 5 + seed % 12, 0.3), list(MODELS)[seed % 2], 19, seed)
        for figure in test[:3]:
            ratio, low, high, side, p = np.atleast_1d(figure.ratio, figure.low, figure.high, figure.side, figure[-2])
            known = ~np.isnan(ratio)
            assert (np.sign(ratio - 1) == side)[known].all()
            assert ((low >= 0) & (low <= ratio) & (ratio <= high))[known].all()
            assert (p[side == 0] == 1).all()


def test_a_layer_gives_the_same_chain_whatever_the_order_of_its_rows():
    network = network_of(random_weights(3, 30, 0.15))
    backwards = type(network)(network.nodes, network.source[::-1], network.target[::-1])
    first, second = (count_chain(each, MODELS["directed"], stream(0), 30) for each in (network, backwards))
    assert (first.counts == second.counts).all()


@pytest.mark.parametrize("arms", [1, 32])
def test_the_level_holds_without_structure(arms):
    draw = partial(validation.from_model, nodes=25, links=70)
    p = np.array([validation.tested(draw, "directed", arms, (0, seed)).p for seed in range(300)])
    assert 0.02 <= (p <= 0.05).mean() <= 0.085
    assert 0.4 <= (p <= 0.5).mean() <= 0.6


def test_intervals_hold_the_true_ratio_on_a_map():
    draw = partial(validation.on_a_map, steepness=3, nodes=80, links=250)
    tests = [validation.tested(draw, "reciprocal", 1, (0, seed)) for seed in range(150)]
    assert np.mean([test.triangles.p_adjusted <= 0.05 for test in tests]) > 0.95
    shares = [validation.coverage(tests, figure)[2] for figure in (1, 2, 5, 9, 10, "triangles")]
    assert min(shares) >= 0.87
    assert 0.92 <= np.mean(shares) <= 0.98
