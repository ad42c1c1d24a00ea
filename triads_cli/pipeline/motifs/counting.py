"""Measures one layer's networks under one model."""

import numpy as np

from triads_cli.motifs.census import census, censuses
from triads_cli.nulls.balancing import balanced
from triads_cli.pipeline.motifs import counts, fits, layers, samples
from triads_cli.pipeline.motifs.calibration import calibrate
from triads_cli.pipeline.motifs.plan import Job


def count_part(job: Job, part: int, *, stored: bool) -> None:
    """Measure the stored samples, or draw them afresh."""
    fit = fits.read(job)
    is_balancing = job.settings.calibration and job.is_weighted and not job.balanced[part].is_current()
    measured = []
    for batch in samples.read(job, part, fit.names) if stored else fit.ensemble(job).batches(job.parts[part]):
        weights = batch.weight[None]
        if is_balancing and fit.strengths is not None:
            weights = np.stack([batch.weight, balanced(batch, fit.strengths).weight])
        measured.append(censuses(batch, weights, job.statistics))
    plain, *rebalanced = np.concatenate(measured, axis=1)
    if rebalanced:
        counts.write_balanced(job, part, rebalanced[0][:, 1:])
    if job.counts[part].is_current():
        return
    if part == 0:
        network, _ = layers.read(job.links, job.is_weighted)
        plain = np.concatenate([census(network.batch(), job.statistics), plain])
    counts.write(job, part, plain)


def count_calibration(job: Job) -> None:
    fit = fits.read(job)
    network, _ = layers.read(job.links, job.is_weighted)
    done = calibrate(network, fit.multipliers, fit.rates, job.statistics, job.settings.samples, job.key("calibration"))
    counts.write_calibration(job, done)
