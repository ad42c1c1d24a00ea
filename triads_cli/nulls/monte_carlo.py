"""Monte Carlo p-values, and how many samples they need. Knows neither the sampler nor the statistic."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads the slow scipy.stats only when it is used

from triads_cli.data.arrays import Bools, Floats, Ints

_ROUNDING = 1e-12
_FAR_OUT = 5  # standard deviations


class RankTest(NamedTuple):
    """For each statistic, its p adjusted over all of them, and its tail: 1 for the upper and -1 for the lower."""

    p_adjusted: Floats
    tail: Ints


def rank_test(observed: Floats, samples: Floats) -> RankTest:
    """Test several counts at once, two-sided, by their ranks among `samples[sample, statistic]`.

    The observed row and the samples are treated alike, so p is exact whenever the observed row is equally likely to
    be any of them. Equal ranks are told apart by the distance from the other rows.
    """
    pooled = np.vstack([observed, samples])
    p_adjusted, tail = np.ones(len(observed)), np.zeros(len(observed), int)
    varies = (samples != observed).any(0)
    if not varies.any():
        return RankTest(p_adjusted, tail)
    pooled = pooled[:, varies]
    as_low, as_high = np.hsplit(scipy.stats.rankdata(np.hstack([pooled, -pooled]), "max", axis=0), 2)
    ranks, distances = np.minimum(as_high, as_low), _distances(pooled)
    # Leaving a very structured network, a chain can overshoot in one statistic and so outrank it there.
    strangest = (distances**2).sum(1).argmax()
    ranks[strangest, distances[strangest] > _FAR_OUT] = 0
    p_adjusted[varies] = step_down(distances / (1 + distances) - ranks)
    tail[varies] = np.sign(as_low[0] - as_high[0])
    return RankTest(p_adjusted, tail)


def step_down(surprise: Floats) -> Floats:
    """Westfall and Young's (1993) adjusted p for each column of row 0, among all rows. Larger is more surprising.

    Row 0 is the observed one and counts as a sample, so the least p is one over the number of rows. Ties count too.
    """
    order = np.argsort(surprise[0], kind="stable")
    strongest = np.maximum.accumulate(surprise[:, order], axis=1)
    as_surprising = (strongest >= surprise[0, order] - 1e-10).mean(0)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(as_surprising[::-1])[::-1]
    return adjusted


def is_borderline(p: Floats, alpha: float, samples: int) -> Bools:
    """Whether p is within two Monte Carlo standard errors of the level, so that another seed could turn the verdict."""
    return np.asarray(np.abs(p - alpha) <= 2 * np.sqrt(p * (1 - p) / samples))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's (1995) q for each p. A NaN is no test, and stays NaN."""
    q, is_test = np.full(len(p), np.nan), ~np.isnan(p)
    q[is_test] = scipy.stats.false_discovery_control(p[is_test])
    return q


def most_extreme(samples: int, alpha: float) -> int:
    """The most samples as extreme as the observed value that leave p <= alpha; -1 if there are too few for that."""
    return int(alpha * (samples + 1) * (1 + _ROUNDING)) - 1


def samples_needed(alpha: float) -> int:
    """The fewest samples with which a p can reach alpha."""
    return int(np.ceil(1 / (alpha * (1 + _ROUNDING)))) - 1


def samples_for_a_lone_layer(layers: int, alpha: float) -> int:
    """About the fewest samples with which the least possible p, in one of these layers, still gives q <= alpha."""
    return int(np.ceil(layers / alpha))


def _distances(pooled: Floats) -> Floats:
    """Each row's |z| against all others. One count is added to the noise, so that a rarity is not far out."""
    size = len(pooled)
    squares = (pooled - pooled.mean(0)) ** 2
    others = np.maximum(squares.sum(0) - squares * size / (size - 1), 0) / (size - 1)
    return np.asarray(np.sqrt(squares / (others + 1)))
