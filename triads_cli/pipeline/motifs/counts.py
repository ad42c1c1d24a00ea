"""Keeps measurements in `count/` and `calibration/`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Floats, Ints
from triads_cli.pipeline import columns
from triads_cli.pipeline.motifs.plan import Job
from triads_cli.pipeline.store import Artifact

_OBSERVED = -1


class Calibration(NamedTuple):
    """`chain[sample, statistic, triad]` has the `chain_statistics`, `steps` before or after the observed network.

    `gaps[refit, weighted statistic, triad]` is how far a null network lay from the mean of its own refitted,
    balanced ensemble, as a share of its `scales`.
    """

    steps: Ints
    chain: Floats
    gaps: Floats


def chain_statistics(statistics: Sequence[str]) -> list[str]:
    """For intensity, the chain's networks get the observed weights, shuffled."""
    return [name for name in statistics if name != "flux"]


def write(job: Job, part: int, values: Floats) -> None:
    """`values[network, statistic, triad]`. The first part starts with the observed network."""
    numbers = np.arange(job.parts[part].start if part else _OBSERVED, job.parts[part].stop)
    job.counts[part].write(_long_table(job, numbers, job.statistics, values))


def write_balanced(job: Job, part: int, values: Floats) -> None:
    """Of the weighted statistics."""
    job.balanced[part].write(_long_table(job, np.array(job.parts[part]), job.statistics[1:], values, "balanced"))


def read(parts: Sequence[Artifact], statistics: int) -> Floats:
    """`values[sample, statistic, triad]`. In `count/`, the observed network comes first."""
    values = np.concatenate([columns.values(artifact.read(["value"])["value"]) for artifact in parts])
    return values.reshape(-1, statistics, 13)


def write_calibration(job: Job, done: Calibration) -> None:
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
