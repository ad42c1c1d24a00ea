"""A quick, seeded version of `make calibration`."""

from functools import partial

import pytest

from tests.validation import calibration

NETWORKS = 80
KINDS = {
    "small": partial(calibration.from_model, nodes=15, links=35),
    "median": partial(calibration.from_model, nodes=149, links=680),
    "two links each": partial(calibration.two_links_each, nodes=200),
}


@pytest.mark.parametrize("kind", KINDS)
def test_structureless_layers_seldom_have_a_finding(kind):
    shares = calibration.false_alarms(KINDS[kind], NETWORKS, seed=1, samples=100)
    assert shares.verdict.max() <= calibration.most_allowed(NETWORKS, cells=6 * len(KINDS))
    if kind == "two links each":
        assert shares.band.min() > 0.5


@pytest.mark.parametrize(
    ("draw", "triad", "strength", "statistic"),
    [
        (calibration.with_copies, 9, 80, "count"),
        (calibration.with_copies, 5, 180, "count"),
        (calibration.with_copies, 13, 8, "count"),
        (calibration.with_money, 9, 30, "flux"),
    ],
)
def test_planted_structure_is_found(draw, triad, strength, statistic):
    planted = partial(draw, triad=triad, strength=strength)
    shares = calibration.power(planted, triad, 12, seed=1, statistics=[statistic], models=["directed"])
    assert shares.verdict["directed", statistic] >= (0.9 if statistic == "count" else 0.5)
