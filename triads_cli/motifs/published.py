"""The paper's procedure: z-scores and a percentile band against the fitted model's ensemble (Eqs. 3 and 4)."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads the slow scipy.stats only when it is used

from triads_cli.data.arrays import Floats, Ints

_ROUNDING = 1e-12
_FEWEST_FOR_SHAPIRO, _MOST_FOR_SHAPIRO = 12, 5000  # where Royston's approximation holds
# The standard deviation of a sample's total weight, over its mean. One certain link with all the money gives 1.
NOISY_WEIGHT = 2.2


class Scores(NamedTuple):
    """Arrays over the 13 triads. `side` is 1 above the percentile band, -1 below it, and otherwise 0."""

    mean: Floats
    std: Floats
    z: Floats
    z_low: Floats
    z_high: Floats
    p: Floats
    profile: Floats
    shapiro_p: Floats
    side: Ints


def published_scores(observed: Floats, ensemble: Floats) -> Scores:
    """Score the observed value of each triad against `ensemble[sample, triad]`."""
    mean, std = ensemble.mean(0), ensemble.std(0, ddof=1)
    std[std <= _ROUNDING * np.abs(mean)] = 0
    low, high = np.percentile(ensemble, [2.5, 97.5], axis=0)
    slack = _ROUNDING * np.abs(observed)
    as_extreme = np.minimum((ensemble >= observed - slack).sum(0), (ensemble <= observed + slack).sum(0))
    z, z_low, z_high = _standardised(np.array([observed, low, high]), mean, std)
    return Scores(
        mean=mean,
        std=std,
        z=z,
        z_low=z_low,
        z_high=z_high,
        p=np.minimum(2 * (as_extreme + 1) / (len(ensemble) + 1), 1),
        profile=z / (np.sqrt(np.nansum(z**2)) or 1),
        shapiro_p=_shapiro_p(ensemble[:_MOST_FOR_SHAPIRO], mean, std),
        side=(observed - slack > high).astype(int) - (observed + slack < low),
    )


def _standardised(values: Floats, mean: Floats, std: Floats) -> Floats:
    """Return z-scores. Without variance, z is 0 for the one value that the ensemble takes, and NaN for any other."""
    undefined = np.where(np.abs(values - mean) <= _ROUNDING * np.abs(mean), 0, np.nan)
    return np.asarray(np.divide(values - mean, std, out=undefined, where=std > 0))


def _shapiro_p(ensemble: Floats, mean: Floats, std: Floats) -> Floats:
    """Return the Shapiro-Wilk p of each column that varies, in units that suit any size of money."""
    p = np.full(len(mean), np.nan)
    varies = (std > 0) & (np.ptp(ensemble, axis=0) > 0)
    if len(ensemble) >= _FEWEST_FOR_SHAPIRO and varies.any():
        p[varies] = scipy.stats.shapiro((ensemble[:, varies] - mean[varies]) / std[varies], axis=0).pvalue
    return p
