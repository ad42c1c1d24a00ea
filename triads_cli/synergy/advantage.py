"""Revealed comparative advantage (Balassa 1965; Eqs. 1 and 2 of the synergy paper)."""

import numpy as np

from triads_cli.data.arrays import Bools, Floats, Ints

_ROUNDING = 1e-12  # in [[0.1, 0.2], [0.2, 0.4]] every RCA is 1, but not in floating point


def revealed_advantage(country: Ints, activity: Ints, value: Floats) -> Floats:
    """For the positive cells of one year: the activity's share in the country over its share in all countries."""
    own_share = value / np.bincount(country, value)[country]
    return np.asarray(own_share / (np.bincount(activity, value)[activity] / value.sum()))


def has_advantage(rca: Floats) -> Bools:
    return rca >= 1 - _ROUNDING
