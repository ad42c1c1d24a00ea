"""Measures networks into `count/` and `calibration/`, and reads the measurements back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triads_cli.arrays import Floats, Ints
from triads_cli.measures.census import census, census_of_all
from triads_cli.runtime import columns
from triads_cli.triads import fits, layers, samples
from triads_cli.triads.calibration import Calibration, calibrate
from triads_cli.triads.plan import Job

_OBSERVED = -1


class Measurements(NamedTuple):
    """`observed[statistic, triad]` and `ensemble[sample, statistic, triad]`"""

    observed: Floats
    ensemble: Floats


def write_part(job: Job, part: int, *, stored: bool) -> None:
    """Measure the stored samples, or draw them afresh. The first part also has the observed network."""
    numbers = job.parts[part]
    batches = samples.read(job, part) if stored else fits.read(job).ensemble(job).batches(numbers)
    values = census_of_all(batches, job.statistics)
    if part == 0:
        network, _ = layers.read(job.links, job.is_weighted)
        values = np.concatenate([census(network.batch(), job.statistics), values])
        numbers = range(_OBSERVED, numbers.stop)
    job.counts[part].write(_long_table(job, np.array(numbers), job.statistics, values))


def read(job: Job) -> Measurements:
    values = np.concatenate([columns.values(artifact.read(["value"])["value"]) for artifact in job.counts])
    values = values.reshape(-1, len(job.statistics), 13)
    return Measurements(values[0], values[1:])


def write_calibration(job: Job) -> None:
    """Count rows are the chain, with `sample` the steps from the observed network. The others are refitting gaps."""
    fit = fits.read(job)
    network, _ = layers.read(job.links, job.is_weighted)
    done = calibrate(network, fit.multipliers, fit.rates, job.statistics, job.settings.samples, job.key("calibration"))
    chain = _long_table(job, done.steps, job.statistics[:1], done.chain)
    gaps = _long_table(job, np.arange(len(done.gaps)), job.statistics[1:], done.gaps)
    job.calibration.write(pa.concat_tables([chain, gaps]))


def read_calibration(job: Job) -> Calibration:
    table = job.calibration.read(["sample", "value"])
    chain, gaps = np.split(columns.values(table["value"]).reshape(-1, 13), [job.settings.samples])
    weighted = len(job.statistics) - 1
    steps = columns.values(table["sample"])[: chain.size : 13]
    return Calibration(steps, chain, gaps.reshape(len(gaps) // max(weighted, 1), weighted, 13))


def _long_table(job: Job, numbers: Ints, statistics: Sequence[str], values: Floats) -> pa.Table:
    sample, statistic, triad = np.indices((len(numbers), len(statistics), 13), np.int32).reshape(3, -1)
    content: dict[str, Any] = {
        "layer": columns.repeated(job.layer.name, values.size),
        "sample": numbers.astype(np.int32)[sample],
        "statistic": columns.coded(statistic, statistics),
        "triad": triad + 1,
        "value": values.ravel(),
    }
    return columns.table(content)
