"""Compares observed values with an ensemble. Knows neither the sampler nor the statistic.

Throughout, `observed` has one value for each triad and `ensemble` one row for each sample.
"""

from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints

_ROUNDING = 1e-12
_FLOAT32_ROUNDING = 1e-5
_NEAR_SHARE = 0.05
_FAR_OUT = 5
_DOUBT = 5  # a bias is halved where its square is this many times its variance


class Scores(NamedTuple):
    """The published procedure (Eqs. 3 and 4). `side` is 1 above the percentile band, -1 below it, else 0."""

    mean: Floats
    std: Floats
    z: Floats
    z_low: Floats
    z_high: Floats
    p: Floats
    side: Ints


class Test(NamedTuple):
    """A test whose p-values are adjusted over all triads. `side` is the sign of the deviation.

    `p_range` has the least and the greatest p that the uncertainty of `mean` allows.
    """

    mean: Floats
    std: Floats
    z: Floats
    p: Floats
    side: Ints
    p_range: Floats


def scores(observed: Floats, ensemble: Floats) -> Scores:
    mean, std = _moments(ensemble)
    low, high = np.percentile(ensemble, [2.5, 97.5], axis=0)
    slack = _ROUNDING * np.abs(observed)
    as_extreme = np.minimum((ensemble >= observed - slack).sum(0), (ensemble <= observed + slack).sum(0))
    p = np.minimum(2 * (as_extreme + 1) / (len(ensemble) + 1), 1)
    side = (observed - slack > high).astype(int) - (observed + slack < low)
    return Scores(mean, std, _z(observed, mean, std), _z(low, mean, std), _z(high, mean, std), p, side)


def chain_test(observed: Floats, chain: Floats, steps: Ints, unit: Floats | float = 1.0) -> Test:
    """For a reversible chain that has the observed network at a random place (Besag and Clifford 1989).

    `steps` are the samples' distances from that place, and `unit` is what one triad adds. Every member of the chain
    is treated alike, so p is exact.
    """
    pooled = np.vstack([observed, chain])
    as_high, as_low = _ranks(pooled)
    ranks, distances = np.minimum(as_high, as_low), _distances(pooled, unit)
    # Leaving a very structured network, the chain can overshoot in one triad and so outrank it there.
    strangest = (distances**2).sum(1).argmax()
    ranks[strangest, distances[strangest] > _FAR_OUT] = 0
    p = _step_down(ranks, distances)
    # The nearest samples still resemble the observed network, and would widen the moments of a strong motif.
    mean, std = _moments(chain[np.abs(steps) > _NEAR_SHARE * len(chain)])
    return Test(mean, std, _z(observed, mean, std), p, np.sign(as_low[0] - as_high[0]), np.array([p, p]))


def recentred_test(observed: Floats, ensemble: Floats, counts: Floats, gaps: Floats) -> Test:
    """For a weighted statistic, whose ensemble is off-centre because it was fitted to the network that it judges.

    `gaps` are the distances of null networks from their own refitted ensembles. `counts` are the numbers of triads,
    observed first. A triad that some samples lack is not moved: there the shift would be mostly noise.
    """
    ensemble = with_ties(ensemble, observed)
    mean, std = _moments(ensemble)
    is_common = (counts[1:] > 0).all(0)
    bias, variance = is_common * gaps.mean(0), is_common * gaps.var(0, ddof=1) / len(gaps)
    # A few heavy-tailed gaps say little, so a bias counts as far as it stands out from their noise.
    trust = np.divide(bias**2, bias**2 + _DOUBT * variance, out=np.zeros(len(bias)), where=bias != 0)
    centre = np.maximum(mean + trust * bias, 0)
    spread = np.sqrt(std**2 + trust * variance + is_common * (_FLOAT32_ROUNDING * mean) ** 2)

    def p_at(z: Floats) -> Floats:
        pooled = np.vstack([np.where(is_common, mean + z * std, observed), ensemble])
        distances = _distances(pooled, one_triad(pooled, counts))
        # Ranked by distance, not within each tail: the shift can carry a skewed value below every sample.
        return _step_down(_ranks(distances)[0], distances)

    z = _z(observed, centre, spread)
    leeway = np.sign(z) * np.minimum(np.abs(z), _z(variance**0.5, 0 * mean, spread))
    side = np.sign(observed - centre).astype(int)
    return Test(centre, spread, z, p_at(z), side, np.array([p_at(z + leeway), p_at(z - leeway)]))


def with_ties(ensemble: Floats, observed: Floats) -> Floats:
    """Where the strengths determine a value, all that varies is the rounding of float32 weights."""
    return np.where(np.abs(ensemble - observed) <= _FLOAT32_ROUNDING * observed, observed, ensemble)


def one_triad(values: Floats, counts: Floats) -> Floats:
    return np.asarray(values.sum(0) / np.maximum(counts.sum(0), 1))


def is_borderline(p_range: Floats, alpha: float, samples: int) -> Bools:
    """Within two Monte Carlo standard errors of the level, so that another seed could turn the verdict."""
    error = 2 * np.sqrt(p_range * (1 - p_range) / samples)
    return np.asarray(((p_range - error).min(0) <= alpha) & (alpha <= (p_range + error).max(0)))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg (1995)."""
    falling = np.argsort(-p, kind="stable")
    q = np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * len(p) / np.arange(len(p), 0, -1))
    return q


def most_extreme(samples: int, alpha: float) -> int:
    """The most samples as extreme as the observed value that leave p <= alpha; -1 if there are too few for that."""
    return int(alpha * (samples + 1) * (1 + _ROUNDING)) - 1


def samples_needed(alpha: float) -> int:
    """The fewest with which a p can reach alpha."""
    return int(np.ceil(1 / (alpha * (1 + _ROUNDING)))) - 1


def samples_for_a_lone_layer(layers: int, alpha: float) -> int:
    """About the fewest with which the least possible p still gives q <= alpha."""
    return int(np.ceil(layers / alpha))


def _moments(ensemble: Floats) -> tuple[Floats, Floats]:
    mean, std = ensemble.mean(0), ensemble.std(0, ddof=1)
    return mean, np.where(std > _ROUNDING * np.abs(mean), std, 0)


def _z(value: Floats, mean: Floats, std: Floats) -> Floats:
    """Without variance: 0 for the one value that the ensemble takes, and NaN for any other."""
    undefined = np.where(np.abs(value - mean) <= _ROUNDING * np.abs(mean), 0, np.nan)
    return np.asarray(np.divide(value - mean, std, out=undefined, where=std > 0))


def _ranks(values: Floats) -> tuple[Ints, Ints]:
    """For each entry, how many in its column are at least as high, and how many at least as low."""
    size, order = len(values), np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, 0)
    place = np.arange(1, size)[:, None]
    rises = ordered[1:] > ordered[:-1]
    below, up_to = np.zeros(values.shape, int), np.full(values.shape, size)
    below[1:] = np.maximum.accumulate(np.where(rises, place, 0))
    up_to[:-1] = np.minimum.accumulate(np.where(rises, place, size)[::-1])[::-1]
    as_high, as_low = np.empty((2, *values.shape), int)
    np.put_along_axis(as_high, order, size - below, 0)
    np.put_along_axis(as_low, order, up_to, 0)
    return as_high, as_low


def _distances(pooled: Floats, unit: Floats | float) -> Floats:
    """Each row's |z| against all others. One triad's worth, `unit`, is added to the noise: a rarity is not far out."""
    size = len(pooled)
    centred = pooled - pooled.mean(0)
    others = np.maximum((centred**2).sum(0) - centred**2 * size / (size - 1), 0) / (size - 1)
    noise = np.sqrt(others + unit**2)
    return np.asarray(np.divide(np.abs(centred), noise, out=np.zeros(pooled.shape), where=noise > 0))


def _step_down(ranks: Ints, distances: Floats) -> Floats:
    """Westfall and Young's (1993) adjusted p for row 0, from each row's least rank. Distance breaks ties."""
    surprise = distances / (1 + distances) - ranks
    order = np.argsort(surprise[0], kind="stable")
    strongest = np.maximum.accumulate(surprise[:, order], axis=1)
    as_surprising = (strongest >= surprise[0, order] - 1e-10).mean(0)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(as_surprising[::-1])[::-1]
    return adjusted
