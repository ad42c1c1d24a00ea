"""The extra draws behind the calibrated tests."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from triads_cli.arrays import Floats, Ints
from triads_cli.errors import FitError
from triads_cli.measures.census import census
from triads_cli.network import Batch, Network
from triads_cli.nulls.balancing import balanced
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.rewiring import chain
from triads_cli.nulls.sampling import Ensemble, ensemble
from triads_cli.nulls.streams import Key, stream
from triads_cli.nulls.weights import fit_weights

REFITS = 4
_REFIT_SAMPLES = 32
_REFIT_AIM = 1e-2  # far below the noise of a mean of that many samples


class Calibration(NamedTuple):
    """`chain[sample, triad]` has counts at fixed degrees, `steps` before or after the observed network.

    `gaps[refit, weighted statistic, triad]` is how far a null network lay from the mean of its own refitted,
    balanced ensemble.
    """

    steps: Ints
    chain: Floats
    gaps: Floats


def calibrate(
    network: Network, multipliers: Multipliers, rates: Floats | None, statistics: Sequence[str], samples: int, key: Key
) -> Calibration:
    before = int(stream(int(key), "place")) % (samples + 1)
    steps = np.concatenate([-np.arange(1, before + 1), np.arange(1, samples - before + 1)])
    # The networks to refit are spread along the chain, clear of the observed one.
    distant = np.argsort(np.abs(steps), kind="stable")[np.arange(1, REFITS + 1) * samples // REFITS - 1]
    counts, null_networks, done = [], [], 0
    for side, length in enumerate((before, samples - before)):
        for batch in chain(network, multipliers.model, stream(int(key), "chain", side), length):
            counts.append(census(batch, statistics[:1])[:, 0])
            null_networks += [batch.single(index - done) for index in distant if done <= index < done + batch.size]
            done += batch.size

    gaps = []
    if rates is not None:
        model = ensemble(multipliers, rates, stream(int(key), "weights"))
        for refit, links in enumerate(null_networks):
            fresh = model._replace(key=stream(int(key), "refit", refit))
            with suppress(FitError):  # the other refits stand in for it
                gaps.append(_gap(model.weighed(links, refit), multipliers, fresh, statistics[1:]))
    return Calibration(steps, np.concatenate(counts), np.reshape(gaps, (len(gaps), len(statistics) - 1, 13)))


def _gap(null: Batch, multipliers: Multipliers, model: Ensemble, statistics: Sequence[str]) -> Floats:
    """A network of the chain has the observed degrees, so only its weights need a new fit."""
    network = Network(null.nodes, null.source, null.target, null.weight.astype(float))
    weights = fit_weights(network, multipliers, aim=_REFIT_AIM)
    rates, strengths = np.array([fit.rates for fit in weights]), np.array([fit.observed for fit in weights])
    batches = model._replace(rates=rates).batches(range(_REFIT_SAMPLES))
    observed = census(null, statistics)[0]
    ensemble = np.concatenate([census(balanced(batch, strengths), statistics) for batch in batches])
    return np.asarray(observed - levelled(ensemble, observed, statistics).mean(0))


def levelled(ensemble: Floats, observed: Floats, statistics: Sequence[str]) -> Floats:
    """With each sample's 13 intensities scaled to the observed sum.

    Weights that vary more than exponentials lower every geometric mean alike, which says nothing about any triad.
    """
    sums, wanted = ensemble.sum(2, keepdims=True), observed.sum(1, keepdims=True)
    is_scaled = (np.array(statistics) == "intensity")[:, None] & (sums > 0) & (wanted > 0)
    return np.asarray(ensemble * np.divide(wanted, sums, out=np.ones(sums.shape), where=is_scaled))
