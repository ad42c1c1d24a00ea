"""Measures networks into `count/` and `calibration/`, and reads the measurements back."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from triads_cli.arrays import Floats, Ints
from triads_cli.measures.census import census, censuses
from triads_cli.nulls.balancing import balanced
from triads_cli.runtime import columns
from triads_cli.runtime.store import Artifact
from triads_cli.triads import fits, layers, samples
from triads_cli.triads.calibration import Calibration, calibrate, chain_statistics
from triads_cli.triads.plan import Job

_OBSERVED = -1


def write_part(job: Job, part: int, *, stored: bool) -> None:
    """Measure the stored samples, or draw them afresh. The first part also has the observed network."""
    fit, numbers = fits.read(job), np.array(job.parts[part])
    batches = samples.read(job, part, fit.names) if stored else fit.ensemble(job).batches(job.parts[part])
    is_balancing = job.settings.calibration and job.is_weighted and not job.balanced[part].is_current()
    measured = []
    for batch in batches:
        weights = batch.weight[None]
        if is_balancing and fit.strengths is not None:
            weights = np.stack([batch.weight, balanced(batch, fit.strengths).weight])
        measured.append(censuses(batch, weights, job.statistics))
    plain, *rebalanced = np.concatenate(measured, axis=1)
    if rebalanced:
        job.balanced[part].write(_long_table(job, numbers, job.statistics[1:], rebalanced[0][:, 1:], "balanced"))
    if job.counts[part].is_current():
        return
    if part == 0:
        network, _ = layers.read(job.links, job.is_weighted)
        plain = np.concatenate([census(network.batch(), job.statistics), plain])
        numbers = np.insert(numbers, 0, _OBSERVED)
    job.counts[part].write(_long_table(job, numbers, job.statistics, plain))


def read(parts: Sequence[Artifact], statistics: int) -> Floats:
    """`values[sample, statistic, triad]`. In `count/`, the observed network comes first."""
    values = np.concatenate([columns.values(artifact.read(["value"])["value"]) for artifact in parts])
    return values.reshape(-1, statistics, 13)


def write_calibration(job: Job) -> None:
    fit = fits.read(job)
    network, _ = layers.read(job.links, job.is_weighted)
    done = calibrate(network, fit.multipliers, fit.rates, job.statistics, job.settings.samples, job.key("calibration"))
    chain = _long_table(job, done.steps, chain_statistics(job.statistics), done.chain, "chain")
    gaps = _long_table(job, np.arange(len(done.gaps)), job.statistics[1:], done.gaps, "gap")
    job.calibration.write(pa.concat_tables([chain, gaps]))


def read_calibration(job: Job) -> Calibration:
    table = job.calibration.read(["sample", "value"])
    samples, in_chain, weighted = job.settings.samples, len(chain_statistics(job.statistics)), len(job.statistics) - 1
    chain, gaps = np.split(columns.values(table["value"]).reshape(-1, 13), [samples * in_chain])
    steps = columns.values(table["sample"])[: chain.size : 13 * in_chain]
    return Calibration(steps, chain.reshape(samples, -1, 13), gaps.reshape(len(gaps) // max(weighted, 1), weighted, 13))


def _long_table(job: Job, numbers: Ints, statistics: Sequence[str], values: Floats, kind: str = "") -> pa.Table:
    sample, statistic, triad = np.indices((len(numbers), len(statistics), 13), np.int32).reshape(3, -1)
    content = {
        "layer": columns.repeated(job.layer.name, values.size),
        **({"kind": columns.repeated(kind, values.size)} if kind else {}),
        "sample": numbers.astype(np.int32)[sample],
        "statistic": columns.coded(statistic, statistics),
        "triad": triad + 1,
        "value": values.ravel(),
    }
    return columns.table(content)
