import numpy as np
import pytest
from scipy import stats

from triads_cli.motifs.published import published_scores


def test_scores_by_hand():
    ensemble = np.column_stack([np.arange(1.0, 100), *np.full((2, 99), 4.0)])
    scores = published_scores(np.array([99.0, 4, 5]), ensemble)
    np.testing.assert_allclose(scores.z, [49 / ensemble[:, 0].std(ddof=1), 0, np.nan])
    np.testing.assert_allclose(scores.p, [2 * 2 / 100, 1, 2 / 100])  # a tie counts as extreme
    assert scores.side.tolist() == [1, 0, 1]
    assert scores.mean[0] + scores.z_high[0] * scores.std[0] == pytest.approx(1 + 0.975 * 98)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_normality_is_tested_where_the_ensemble_varies_in_any_unit(unit):
    rng = np.random.default_rng(0)
    ensemble = np.column_stack([rng.normal(size=500), rng.exponential(size=500), np.ones(500)])
    expected = [stats.shapiro(column).pvalue for column in ensemble.T[:2]]
    np.testing.assert_allclose(published_scores(ensemble[0], unit * ensemble).shapiro_p, [*expected, np.nan], rtol=1e-4)
