"""The permutation tests as plain functions, against least squares written out and on panels with a known truth."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from tests.validation import synergy as validation
from tests.validation.synergy import REGIONS, synthetic
from triads_cli.synergy import links
from triads_cli.synergy.interaction import triple_test
from triads_cli.synergy.regions import Region, adjusted, region_tests
from triads_cli.synergy.shuffling import Comparison, Scores, Shuffles


def rest(columns, controls):
    left = columns - controls @ np.linalg.lstsq(controls, columns)[0]
    return left / np.linalg.norm(left, axis=0)


def plain_residuals(panels, without=None):
    """The manual's steps at lag 0, for panels in which every country has every year."""
    kept = [country for country in range(len(panels.products[0])) if country != without]
    scores, controls = [], [np.ones(len(kept))]
    for panel in panels[:2]:
        value = np.array(list(panel.values()))
        rca = value / value.sum(2, keepdims=True) / (value.sum(1, keepdims=True) / value.sum((1, 2), keepdims=True))
        own = stats.norm.ppf(stats.rankdata((rca / (1 + rca)).mean(0)[kept], axis=0) / (len(kept) + 1))
        scores.append(own)
        component = np.linalg.svd(stats.zscore(own))[0][:, 0]
        controls += [np.log(value.sum(2).mean(0))[kept], (rca >= 1).sum(2).mean(0)[kept], component]
    controls = np.column_stack(controls)
    return rest(scores[0], controls), rest(scores[1], controls), controls


def plain_region(panels, region, shuffles, factor, without=None):
    technologies, products, controls = plain_residuals(panels, without)
    x, y = rest(technologies[:, region.technologies].sum(1), controls), products[:, region.products].sum(1)
    countries = np.array([country for country in range(len(shuffles.strata)) if country != without])
    shuffled = x @ rest(y[shuffles.block(0, countries)].T, controls)
    correlation = x @ rest(y, controls)
    return correlation, (1 + (shuffled >= np.tanh(np.arctanh(correlation) / factor**0.5)).sum()) / (1 + len(shuffled))


@pytest.fixture(scope="module")
def planted():
    panels = synthetic(np.random.default_rng(1), countries=30, region=0.6)
    return panels, panels.at(0), Shuffles.of(panels.at(0), 0, 499)


def test_permutations_are_uniform_within_strata_of_about_five(planted):
    shuffles, countries = planted[2]._replace(permutations=6000), np.arange(30)
    orders = np.concatenate(list(shuffles.all(countries)))
    assert np.bincount(shuffles.strata).tolist() == [5] * 6
    assert (np.sort(orders) == countries).all()
    assert (shuffles.strata[orders] == shuffles.strata).all()
    _, counts = np.unique(orders[:, shuffles.strata == 2], axis=0, return_counts=True)
    assert len(counts) == 120
    assert stats.chisquare(counts).pvalue > 0.001


def test_regions_equal_least_squares_with_and_without_each_country(planted):
    panels, comparison, shuffles = planted
    for region, test in zip(REGIONS[:2], region_tests(comparison, REGIONS[:2], shuffles), strict=True):
        plain = partial(plain_region, panels, region, shuffles, test.inflation)
        assert (test.correlation, test.p) == pytest.approx(plain())
        without = [plain(country)[1] for country in range(30)]
        assert test.p_without_one == pytest.approx(max(without)) == without[test.weakest_without]
        adds = np.maximum(test.technology_score * test.product_score, 0)
        assert adds[test.carriers[:-1]].sum() < adds.sum() / 2 <= adds[test.carriers].sum()
        assert np.mean(test.technology_score * test.product_score) == pytest.approx(test.correlation)


@pytest.mark.parametrize("cells", [1 << 10, 1 << 19])
def test_links_equal_least_squares(planted, monkeypatch, cells):
    monkeypatch.setattr(links, "_CELLS", cells)
    panels, comparison, shuffles = planted
    technologies, products, controls = plain_residuals(panels)
    test = links.link_test({0: Scores.of(comparison).residuals()}, {0: shuffles}, 0.01)
    np.testing.assert_allclose(test.correlation(0), technologies.T @ products, atol=1e-9)
    orders = shuffles.block(0, np.arange(30))[:40]
    strongest = [(technologies.T @ rest(products[order.argsort()], controls)).max() for order in orders]
    np.testing.assert_allclose(test.strongest[:40], strongest, atol=1e-5)


def test_links_stop_early_only_when_none_can_pass():
    for strength, stops in ((0, True), (0.95, False)):
        comparison = synthetic(np.random.default_rng(0), countries=70, tilt=0.3, link=strength).at(0)
        residuals, shuffles = Scores.of(comparison).residuals(), Shuffles.of(comparison, 0, 2999)
        test = links.link_test({0: residuals}, {0: shuffles}, 0.01)
        whole = test._replace(
            strongest=np.concatenate([links.strongest_links(residuals, shuffles, b) for b in range(6)])
        )
        assert (len(test.strongest) < 2999) == stops
        assert np.array_equal(test.p_adjusted(0) <= 0.01, whole.p_adjusted(0) <= 0.01)
        assert (test.p_adjusted(0)[0, 0] <= 0.01) != stops


def test_repeating_a_region_costs_nothing_and_another_region_does(planted):
    first, second, _ = region_tests(planted[1], REGIONS, planted[2], leave_out=False)
    p = np.array([0.02])
    assert adjusted(p, [first, first]) == adjusted(p, [first]) == pytest.approx(p, abs=0.005)
    assert adjusted(p, [first, second]) == pytest.approx(2 * p, abs=0.008)


def test_a_region_in_which_all_countries_are_alike_has_no_test(planted):
    comparison = Comparison(
        planted[1].technologies, planted[1].products._replace(strength=planted[1].products.strength.copy())
    )
    comparison.products.strength[:, 0] = 0.5
    assert region_tests(comparison, [Region("flat", np.arange(3), np.array([0]))], planted[2]) == [None]


def test_unrelated_panels_keep_the_level_and_a_planted_region_is_found():
    def share(runs, **kind):
        found = []
        for seed in range(runs):
            comparison = synthetic(np.random.default_rng(seed), **kind).at(0)
            tests = region_tests(comparison, REGIONS, Shuffles.of(comparison, seed, 99), leave_out=False)
            found.append(adjusted(np.array([test.p for test in tests]), tests).min() <= 0.05)
        return np.mean(found)

    assert share(100, families=0.3, erratic=0.3) <= 0.1
    assert share(20, countries=70, region=0.7) >= 0.7


def test_a_triple_that_needs_both_is_told_from_additive_links():
    def share(runs, cells):
        return np.mean(
            [validation.needs_both(partial(synthetic, countries=70, cells=cells), seed) for seed in range(runs)]
        )

    assert share(100, (2, 4)) <= 0.1
    assert share(20, (0, 2)) >= 0.6


def test_only_a_gain_can_pass_as_needing_both(planted):
    comparison, shuffles = planted[1:]
    few = shuffles._replace(permutations=99)
    tests = [triple_test(comparison, 0, second, product, few) for second in range(1, 20) for product in range(8)]
    assert {test.p for test in tests if test.correlation <= 0} == {1}
    assert min(test.p for test in tests if test.correlation > 0) < 0.5


def test_a_triple_with_a_thin_cell_is_not_tested(planted):
    comparison, shuffles = planted[1:]
    assert np.isnan(triple_test(comparison, 0, 0, 0, shuffles).p)
