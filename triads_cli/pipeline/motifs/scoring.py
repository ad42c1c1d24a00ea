"""Turns one layer's measurements into its rows of the report."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Floats, Ints
from triads_cli.motifs import significance
from triads_cli.motifs.normality import shapiro_p
from triads_cli.motifs.scaling import levelled, scales
from triads_cli.motifs.significance import Test
from triads_cli.pipeline.motifs import counts
from triads_cli.pipeline.motifs.counts import Calibration
from triads_cli.pipeline.motifs.plan import Job

_VERDICTS = np.array(["none", "motif", "anti-motif"], object)  # indexed by the side: 0, 1 or -1
_NOISY_WEIGHT = 2.2  # sd of a sample's total weight, over its mean; one certain link with all the money gives 1
NOISY = "The model puts much money on unlikely links, so the ensemble's means are noisy."
_RIGID = "The degrees leave no freedom: no other network has them."
_STUCK = "Every network found with these degrees has the same counts."
_ABSENT = "No triad occurs, in the layer or in its samples."
_UNREFITTED = "The null networks could not be refitted."


class Scored(NamedTuple):
    """For one layer, model and statistic: 13 rows of `motifs`, as columns, and one row of `findings`."""

    motifs: dict[str, Array]
    finding: dict[str, Any]


def score(job: Job, fit_notes: dict[str, Any]) -> list[Scored]:
    values = counts.read(job.counts, len(job.statistics))
    tests = _tests(job, values) if job.settings.calibration else [(None, "")] * len(job.statistics)
    rows = []
    for index, (statistic, (test, obstacle)) in enumerate(zip(job.statistics, tests, strict=True)):
        if statistic == "count" and fit_notes["is_rigid"]:
            obstacle = _RIGID
        elif not values[:, 0].any():
            obstacle = _ABSENT
        is_noisy = statistic != "count" and fit_notes["weight_noise"] > _NOISY_WEIGHT
        motifs, finding = _published(values[0, index], values[1:, index])
        finding |= {"layer": job.layer.name, "model": job.model_name, "statistic": statistic}
        finding |= {"tested": not obstacle, "note": obstacle or (NOISY if is_noisy else "")}
        more_motifs, more_finding = _calibrated(test, job)
        rows.append(Scored(motifs | more_motifs, finding | more_finding))
    return rows


def _tests(job: Job, values: Floats) -> list[tuple[Test | None, str]]:
    """For each statistic, the calibrated test and what, if anything, kept it from being one."""
    calibration, observed = counts.read_calibration(job), values[0, 0]
    chain = calibration.chain[:, 0]
    test = significance.chain_test(observed, chain, calibration.steps)
    counted = test, _STUCK if (chain == observed).all() else ""
    if len(calibration.gaps) > 1:
        return [counted, *((weighted, "") for weighted in _weighted_tests(job, values, calibration))]
    unknown = np.full(13, np.nan)
    nothing = Test(unknown, unknown, unknown, np.ones(13), np.zeros(13, int), np.ones((2, 13)))
    return [counted, *((nothing, _UNREFITTED) for _ in job.statistics[1:])]


def _weighted_tests(job: Job, values: Floats, calibration: Calibration) -> Iterator[Test]:
    statistics, observed, triads = job.statistics[1:], values[0, 1:], values[:, 0]
    ensemble = levelled(counts.read(job.balanced, len(statistics)), observed, statistics)
    gaps = calibration.gaps * scales(observed, statistics, job.layer.weight or 0)
    for index, statistic in enumerate(statistics):
        test = significance.recentred_test(observed[index], ensemble[:, index], triads, gaps[:, index])
        if statistic == "intensity":
            # Geometric means also react to the shape of the weights' distribution, so a finding must not be
            # explained by the same weights in random places either.
            shuffled = significance.with_ties(calibration.chain[:, 1], observed[index])
            pooled = np.vstack([observed[index], shuffled]), np.vstack([triads[0], calibration.chain[:, 0]])
            p = significance.chain_test(observed[index], shuffled, calibration.steps, significance.one_triad(*pooled)).p
            test = test._replace(p=np.maximum(test.p, p), p_range=np.maximum(test.p_range, p))
        yield test


def _published(observed: Floats, ensemble: Floats) -> tuple[dict[str, Array], dict[str, Any]]:
    scores = significance.scores(observed, ensemble)
    motifs = {
        **scores._asdict(),
        "triad": np.arange(1, 14),
        "observed": observed,
        "share": observed / (observed.sum() or np.nan),
        "band": _VERDICTS[scores.side],
        "profile": scores.z / (np.sqrt(np.nansum(scores.z**2)) or 1),
        "shapiro_p": shapiro_p(ensemble),
    }
    return motifs, {"band_fingerprint": _fingerprint(scores.side)}


def _calibrated(test: Test | None, job: Job) -> tuple[dict[str, Array], dict[str, Any]]:
    figures = ("calibrated_mean", "calibrated_std", "calibrated_z", "p_adjusted")
    if test is None:
        motifs = {**dict.fromkeys(figures, np.full(13, np.nan)), "verdict": np.full(13, None)}
        return {**motifs, "borderline": np.zeros(13, bool)}, {"fingerprint": None, "p": np.nan}
    side = np.where(test.p <= job.settings.alpha, test.side, 0)
    motifs = {
        **dict(zip(figures, test, strict=False)),
        "verdict": _VERDICTS[side],
        "borderline": significance.is_borderline(test.p_range, job.settings.alpha, job.settings.samples),
    }
    return motifs, {"fingerprint": _fingerprint(side), "p": test.p.min()}


def _fingerprint(side: Ints) -> str:
    return " ".join(f"{sign * triad:+d}" for triad, sign in enumerate(side.tolist(), 1) if sign)
