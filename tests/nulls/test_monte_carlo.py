import numpy as np
import pytest

from triads_cli.nulls import monte_carlo
from triads_cli.nulls.monte_carlo import rank_test


def test_the_adjusted_p_is_exact_over_all_choices_of_the_observed_row():
    rows = np.random.default_rng(0).poisson(np.geomspace(0.01, 300, 13), (100, 13)).astype(float)
    least = np.array([rank_test(rows[k], np.delete(rows, k, 0)).p_adjusted.min() for k in range(100)])
    for level in (1, 5, 10, 50):
        assert level - 1 <= (least <= level / 100).sum() <= level


@pytest.mark.parametrize("shift", [-120, 120])
def test_an_overwhelming_count_gets_the_least_p_beside_counts_seen_once(shift):
    samples = np.zeros((500, 13))
    samples[:, 0] = np.random.default_rng(1).poisson(200, 500)
    samples[np.arange(1, 13), np.arange(1, 13)] = 1
    test = rank_test(np.array([200.0 + shift] + [0] * 12), samples)
    assert (test.p_adjusted[0], test.tail[0]) == (1 / 501, np.sign(shift))
    assert (test.p_adjusted[1:] == 1).all()


def test_an_overwhelming_count_gets_the_least_p_although_the_chain_overshoots_it():
    samples = np.random.default_rng(4).poisson(1000, (500, 13)).astype(float)
    samples[:3, 0] = 2050
    assert (rank_test(np.full(13, 2000.0), samples).p_adjusted == 1 / 501).all()


def test_step_down_by_hand():
    surprise = np.array([[3.0, 1, 2], [0, 0, 4], [5, 0, 0], [0, 1, 0], [0, 0, 0]])
    # The strongest is met by rows 0 to 2. The next by rows 0 and 1, the last by 0 and 3, but p may not fall.
    assert monte_carlo.step_down(surprise).tolist() == [0.6, 0.6, 0.6]
    surprise[0, 0] = 6
    assert monte_carlo.step_down(surprise).tolist() == [0.2, 0.4, 0.4]


def test_q_values_leave_out_what_was_not_tested():
    np.testing.assert_allclose(monte_carlo.q_values(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04])
    assert np.isnan(monte_carlo.q_values(np.array([np.nan]))).all()


def test_borderline():
    assert monte_carlo.is_borderline(np.array([0.002, 0.04, 0.06, 0.2]), 0.05, 500).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("alpha", "needed"), [(0.05, 19), (0.01, 99), (0.03, 33)])
def test_the_samples_needed_are_the_first_that_can_reach_the_level(alpha, needed):
    assert monte_carlo.samples_needed(alpha) == needed
    assert [monte_carlo.most_extreme(samples, alpha) for samples in (needed - 1, needed)] == [-1, 0]
