"""The Shapiro-Wilk test in Royston's (1992) approximation, for many columns at once.

SciPy's takes one column at a time, which would be most of the cost of a report.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.polynomial.polynomial import polyval

from triads_cli.data.arrays import Floats

_FEWEST, _MOST = 12, 5000  # where the approximation holds


def shapiro_p(ensemble: Floats) -> Floats:
    """From the first 5,000 rows. NaN for a constant column, or with fewer than 12 rows."""
    ordered = np.sort(ensemble[:_MOST], axis=0)
    p = np.full(ordered.shape[1], np.nan)
    if len(ordered) < _FEWEST:
        return p
    weights, mean, std = _constants(len(ordered))
    varies = ordered[-1] > ordered[0]
    centred = ordered[:, varies] - ordered[:, varies].mean(0)
    statistic = (weights @ centred) ** 2 / (centred**2).sum(0)
    p[varies] = [math.erfc((math.log1p(-w) - mean) / std / math.sqrt(2)) / 2 for w in statistic]
    return p


@cache
def _constants(size: int) -> tuple[Floats, float, float]:
    """The weights of the order statistics, and the mean and standard deviation of log(1 - W)."""
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.625) / (size + 0.25)) for rank in range(size)])
    corrections = [
        polyval(size**-0.5, [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633]),
        polyval(size**-0.5, [0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056]),
    ]
    top = quantiles[-2:] / np.linalg.norm(quantiles) + corrections
    middle = quantiles[2:-2] * np.sqrt(1 - 2 * top @ top) / np.linalg.norm(quantiles[2:-2])
    mean = polyval(math.log(size), [-1.5861, -0.31082, -0.083751, 0.0038915])
    log_std = polyval(math.log(size), [-0.4803, -0.082676, 0.0030302])
    return np.concatenate([-top[::-1], middle, top]), float(mean), math.exp(log_std)
