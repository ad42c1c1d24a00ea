import numpy as np
import pytest
from scipy import stats

from triads_cli.motifs import significance
from triads_cli.motifs.normality import shapiro_p

STEPS = np.arange(1, 501)


def test_scores_by_hand():
    ensemble = np.column_stack([np.arange(1.0, 100), *np.full((2, 99), 4.0)])
    scores = significance.scores(np.array([99.0, 4, 5]), ensemble)
    np.testing.assert_allclose(scores.z, [49 / ensemble[:, 0].std(ddof=1), 0, np.nan])
    np.testing.assert_allclose(scores.p, [2 * 2 / 100, 1, 2 / 100])  # a tie counts as extreme
    assert scores.side.tolist() == [1, 0, 1]
    assert scores.mean[0] + scores.z_high[0] * scores.std[0] == pytest.approx(1 + 0.975 * 98)


def test_the_adjusted_p_is_exact_over_all_choices_of_the_observed_row():
    rows = np.random.default_rng(0).poisson(np.geomspace(0.01, 300, 13), (100, 13)).astype(float)
    least = [significance.chain_test(rows[k], np.delete(rows, k, 0), STEPS[:99]).p.min() for k in range(100)]
    for level in (1, 5, 10, 50):
        assert level - 1 <= (np.array(least) <= level / 100).sum() <= level


@pytest.mark.parametrize("shift", [-120, 120])
def test_an_overwhelming_triad_gets_the_least_p_beside_triads_seen_once(shift):
    chain = np.zeros((500, 13))
    chain[:, 0] = np.random.default_rng(1).poisson(200, 500)
    chain[np.arange(1, 13), np.arange(1, 13)] = 1
    observed = np.array([200.0 + shift] + [0] * 12)
    test = significance.chain_test(observed, chain, STEPS)
    assert (test.p[0], test.side[0]) == (1 / 501, np.sign(shift))
    assert (test.p[1:] == 1).all()


def test_an_overwhelming_triad_gets_the_least_p_although_the_chain_overshoots_it():
    chain, observed = np.random.default_rng(4).poisson(1000, (500, 13)).astype(float), np.full(13, 2000.0)
    chain[:3, 0] = 2050
    assert (significance.chain_test(observed, chain, STEPS).p == 1 / 501).all()


def test_recentring_moves_common_triads_and_leaves_rare_ones():
    rng = np.random.default_rng(2)
    ensemble = np.column_stack([rng.normal(100, 1, 500), rng.exponential(size=500) * (rng.random(500) < 0.05)])
    counts = np.vstack([[1, 0], ensemble > 0]) * [1000, 1]
    observed, gaps = np.array([92.0, 0]), np.full((4, 2), -8.0)
    assert significance.recentred_test(observed, ensemble, counts, gaps).p.min() > 0.5
    assert significance.recentred_test(observed, ensemble, counts, 0 * gaps).p[0] == 1 / 501


def test_q_values_against_scipy():
    p = np.random.default_rng(3).random(40).round(1) ** 3
    np.testing.assert_allclose(significance.q_values(p), stats.false_discovery_control(p))


def test_borderline():
    flags = significance.is_borderline(
        np.array([[0.002, 0.04, 0.06, 0.2, 0.01], [0.002, 0.04, 0.06, 0.2, 0.2]]), 0.05, 500
    )
    assert flags.tolist() == [False, True, True, False, True]


@pytest.mark.parametrize("size", [12, 50, 500, 5000])
def test_shapiro_against_scipy(size):
    rng = np.random.default_rng(size)
    ensemble = np.column_stack(
        [rng.normal(size=size), rng.poisson(30, size), rng.exponential(size=size), np.ones(size)]
    )
    expected = [stats.shapiro(column).pvalue for column in ensemble.T[:3]]
    np.testing.assert_allclose(shapiro_p(ensemble), [*expected, np.nan], rtol=2e-3)
