"""Puts a sample's weighted statistics on the scale of its observed network."""

from collections.abc import Sequence

import numpy as np

from triads_cli.data.arrays import Floats


def scales(observed: Floats, statistics: Sequence[str], total_weight: float) -> Floats:
    """For each statistic, what the samples have in common with their observed network."""
    return np.where(np.array(statistics) == "intensity", observed.sum(1), total_weight)[:, None]


def levelled(ensemble: Floats, observed: Floats, statistics: Sequence[str]) -> Floats:
    """With each sample's 13 intensities scaled to the observed sum: uneven weights lower all geometric means."""
    sums, wanted = ensemble.sum(2, keepdims=True), observed.sum(1, keepdims=True)
    is_scaled = (np.array(statistics) == "intensity")[:, None] & (sums > 0) & (wanted > 0)
    return np.asarray(ensemble * np.divide(wanted, sums, out=np.ones(sums.shape), where=is_scaled))
