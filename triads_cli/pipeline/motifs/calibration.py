"""The extra draws behind the calibrated tests."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.network import Batch, Network
from triads_cli.errors import FitError
from triads_cli.kernels.chain.rewiring import rewired
from triads_cli.motifs.census import census
from triads_cli.motifs.scaling import levelled, scales
from triads_cli.nulls.balancing import balanced
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import Model
from triads_cli.nulls.sampling import Ensemble, ensemble
from triads_cli.nulls.weights import fit_weights
from triads_cli.pipeline.motifs.counts import Calibration, chain_statistics

REFITS = 4
_REFIT_SAMPLES = 32
_REFIT_AIM = 1e-2  # far below the noise of a mean of that many samples


def calibrate(
    network: Network, multipliers: Multipliers, rates: Floats | None, statistics: Sequence[str], samples: int, key: Key
) -> Calibration:
    steps, values, null_networks = _walk(network, multipliers.model, chain_statistics(statistics), samples, int(key))
    gaps = []
    if rates is not None:
        model = ensemble(multipliers, rates, stream(int(key), "weights"))
        for refit, links in enumerate(null_networks):
            fresh = model._replace(key=stream(int(key), "refit", refit))
            with suppress(FitError):  # the other refits stand in for it
                gaps.append(_gap(model.weighed(links, refit), multipliers, fresh, statistics[1:]))
    return Calibration(steps, values, np.reshape(gaps, (len(gaps), len(statistics) - 1, 13)))


def _walk(
    network: Network, model: Model, statistics: Sequence[str], samples: int, seed: int
) -> tuple[Ints, Floats, list[Batch]]:
    """Runs the chain both ways from the observed network. Also returns networks to refit, spread along it."""
    before = int(stream(seed, "place")) % (samples + 1)
    steps = np.concatenate([-np.arange(1, before + 1), np.arange(1, samples - before + 1)])
    distant = np.argsort(np.abs(steps), kind="stable")[np.arange(1, REFITS + 1) * samples // REFITS - 1]
    shuffler = np.random.Generator(np.random.PCG64(int(stream(seed, "shuffle"))))
    values, null_networks, done = [], [], 0
    for side, length in enumerate((before, samples - before)):
        for batch in rewired(network.batch(), model, stream(seed, "chain", side), length):
            if "intensity" in statistics and network.weight is not None:
                copies = np.tile(network.weight.astype(np.float32), (batch.size, 1))
                batch = batch._replace(weight=shuffler.permuted(copies, axis=1).ravel())
            values.append(census(batch, statistics))
            null_networks += [batch.single(index - done) for index in distant if done <= index < done + batch.size]
            done += batch.size
    return steps, np.concatenate(values), null_networks


def _gap(null: Batch, multipliers: Multipliers, model: Ensemble, statistics: Sequence[str]) -> Floats:
    """A network of the chain has the observed degrees, so only its weights need a new fit."""
    weight = null.weight.astype(float)
    fits = fit_weights(Network(null.nodes, null.source, null.target, weight), multipliers, aim=_REFIT_AIM)
    rates, strengths = np.array([fit.rates for fit in fits]), np.array([fit.observed for fit in fits])
    batches = model._replace(rates=rates).batches(range(_REFIT_SAMPLES))
    observed = census(null, statistics)[0]
    ensemble = np.concatenate([census(balanced(batch, strengths), statistics) for batch in batches])
    gap, scale = observed - levelled(ensemble, observed, statistics).mean(0), scales(observed, statistics, weight.sum())
    return np.asarray(np.divide(gap, scale, out=np.zeros(gap.shape), where=scale > 0))
