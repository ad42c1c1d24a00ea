"""Turns one layer's tests into verdicts, and into its rows of `effects`, `motifs` and `findings`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Floats, Ints
from triads_cli.data.patterns import CLOSED, TRIADS
from triads_cli.motifs.counts import NO_TRIADS, Comparison, CountTest
from triads_cli.motifs.money import MoneyTest
from triads_cli.motifs.published import published_scores
from triads_cli.motifs.statistics import STATISTICS
from triads_cli.motifs.tables import new_rows
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.monte_carlo import is_borderline

VERDICTS = np.array(["none", "motif", "anti-motif"], object)  # indexed by the side: 0, 1 or -1
NO_FREEDOM = "The degrees leave no freedom: no other network has them."
NOISY = "The model puts much money on unlikely links, so the ensemble's means are noisy."
FEW_PAIRS = "Too few links lie in this triad, or outside it."

_NUMBERS = np.array([triad.number for triad in TRIADS])
_CLOSED_ROWS = np.array(CLOSED) - 1


class Level(NamedTuple):
    """The level at which verdicts are given, and the number of samples behind each p."""

    alpha: float
    samples: int


class Baseline(NamedTuple):
    """A layer's tests against one baseline: of its counts under each model, and of its money if that was tested."""

    counts: Mapping[str, CountTest]
    money: MoneyTest | None = None


class Ensemble(NamedTuple):
    """The observed value and the samples of each statistic under one model, and what a reader should know of them.

    A statistic has no samples where the weighted model is out of reach. `weights_note` then says why.
    """

    observed: Mapping[str, Floats]
    samples: Mapping[str, Floats]
    is_rigid: bool = False
    weights_note: str = ""


def strictest(models: Mapping[str, object] | tuple[str, ...]) -> str:
    """Return the model that keeps the most of a layer: the last of them in the catalogue."""
    return [name for name in MODELS if name in models][-1]


def effect_rows(level: Level, degrees: Baseline, given: Baseline | None = None) -> Array:
    """Return a layer's rows of `effects`: against its degrees, and then given what else is known."""
    rows = _rows_of(degrees, level, "degrees")
    if given is None:
        return rows
    further = _rows_of(given, level, "given")
    place = {(row["measure"], str(row["triad"])): index for index, row in enumerate(rows)}
    usual = rows[[place[row["measure"], str(row["triad"])] for row in further]]
    with np.errstate(all="ignore"):
        of_counts = (further["expected"] - usual["expected"]) / (usual["observed"] - usual["expected"])
        of_money = 1 - np.log(further["ratio"]) / np.log(usual["ratio"])
    explained = np.where(further["measure"] == "money", of_money, of_counts)
    further["explained"] = np.where(further["tested"] & (usual["verdict"] != "none"), explained, np.nan)
    return np.concatenate([rows, further])


def motif_rows(model: str, ensemble: Ensemble, level: Level, tests: Baseline | None) -> Iterator[tuple[Array, Array]]:
    """Yield for each statistic its 13 rows of `motifs` and its row of `findings`. `tests` is None if uncalibrated."""
    for name, observed in ensemble.observed.items():
        statistic, keys = STATISTICS[name], {"model": model, "statistic": name}
        motifs = new_rows("motifs", 13, **keys, triad=_NUMBERS, observed=observed)
        motifs["share"] = observed / (observed.sum() or np.nan)
        finding = new_rows("findings", 1, **keys)
        obstacle = NO_FREEDOM if ensemble.is_rigid and not statistic.needs_weights else ""
        if (samples := ensemble.samples.get(name)) is not None:
            scores = published_scores(observed, samples)._asdict()
            side = scores.pop("side")
            for column, values in scores.items():
                motifs[column] = values
            motifs["band"], finding["band_fingerprint"] = VERDICTS[side], _fingerprint(side)
            obstacle = obstacle or ("" if observed.any() or samples.any() else NO_TRIADS)
        is_tested = samples is not None and not obstacle
        if tests is not None:
            is_tested = statistic.test is not None
            if statistic.test == "count":
                obstacle = obstacle or tests.counts[model].obstacle
                _add_counts(motifs, finding, tests.counts[model].triads, level)
            elif statistic.test == "money" and tests.money:
                obstacle = tests.money.obstacle
                _add_money(motifs, finding, tests.money, level)
        notes = obstacle, ensemble.weights_note if statistic.needs_weights else ""
        finding["tested"], finding["note"] = is_tested and not obstacle, " ".join(filter(None, notes))
        yield motifs, finding


def stands_out(q: float, alpha: float, *, with_money: bool) -> bool:
    """Whether a finding may head the report. Counts and money each get a chance at that, so they share the level."""
    return q <= alpha / (1 + with_money)


def effect_size(low: Floats, high: Floats) -> Floats:
    """Return |log| of the end of a ratio's interval that is nearest 1, or 0 if the interval holds 1."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(np.maximum(np.log(low), -np.log(high)), 0))


def _rows_of(baseline: Baseline, level: Level, name: str) -> Array:
    """Mutual pairs are told by the strictest model that leaves them free, and triads by the strictest of all."""
    parts = []
    if free := tuple(model for model in baseline.counts if not MODELS[model].fixes_reciprocity):
        test = baseline.counts[model := strictest(free)]
        parts.append(_count_rows("mutual pairs", model, test.mutual_pairs, test.obstacle, level))
    test = baseline.counts[model := strictest(baseline.counts)]
    parts.append(_count_rows("triangles", model, test.triangles, test.obstacle, level))
    parts.append(_count_rows("count", model, test.triads, test.obstacle, level))
    parts[-1]["triad"] = _NUMBERS
    if baseline.money:
        parts.append(_money_rows(baseline.money, level))
    rows = np.concatenate(parts)
    rows["baseline"] = name
    rows["size"] = effect_size(rows["ratio_low"], rows["ratio_high"])
    rows["borderline"] = is_borderline(rows["p_adjusted"], *level)
    return rows


def _count_rows(measure: str, model: str, counts: Comparison, obstacle: str, level: Level) -> Array:
    rows = new_rows("effects", np.size(counts.observed), measure=measure, model=model, observed=counts.observed)
    rows["verdict"], rows["tested"], rows["note"] = "none", not obstacle, obstacle
    if not obstacle:
        rows["expected"], rows["p_adjusted"] = counts.expected, counts.p_adjusted
        rows["ratio"], rows["ratio_low"], rows["ratio_high"] = counts.ratio, counts.low, counts.high
        rows["verdict"] = VERDICTS[_count_side(counts, level)]
    return rows


def _money_rows(money: MoneyTest, level: Level) -> Array:
    return new_rows(
        "effects",
        len(CLOSED),
        measure="money",
        triad=CLOSED,
        ratio=money.factor,
        ratio_low=money.low,
        ratio_high=money.high,
        p_adjusted=money.p_adjusted,
        verdict=VERDICTS[_money_side(money, level)],
        tested=money.testable,
        note=np.where(money.testable, "", money.obstacle or FEW_PAIRS),
    )


def _count_side(counts: Comparison, level: Level) -> Ints:
    return np.where(counts.p_adjusted <= level.alpha, counts.side, 0)


def _money_side(money: MoneyTest, level: Level) -> Ints:
    return np.where(money.p_adjusted <= level.alpha, np.sign(money.t), 0).astype(int)


def _add_counts(motifs: Array, finding: Array, counts: Comparison, level: Level) -> None:
    motifs["calibrated_mean"], motifs["calibrated_std"], motifs["calibrated_z"] = counts.expected, counts.std, counts.z
    _add_verdicts(motifs, finding, _NUMBERS - 1, counts.p_adjusted, _count_side(counts, level), level)


def _add_money(motifs: Array, finding: Array, money: MoneyTest, level: Level) -> None:
    motifs["calibrated_z"][_CLOSED_ROWS] = money.t
    _add_verdicts(motifs, finding, _CLOSED_ROWS, money.p_adjusted, _money_side(money, level), level)


def _add_verdicts(motifs: Array, finding: Array, rows: Ints, p: Floats, side: Ints, level: Level) -> None:
    motifs["p_adjusted"][rows], motifs["verdict"][rows] = p, VERDICTS[side]
    motifs["borderline"][rows] = is_borderline(p, *level)
    finding["p"], finding["fingerprint"] = np.fmin.reduce(p), _fingerprint(side, rows + 1)


def _fingerprint(side: Ints, triads: Ints = _NUMBERS) -> str:
    """Write a layer's motifs and anti-motifs as in `+3 -6`."""
    return " ".join(f"{signed:+d}" for signed in (side * triads).tolist() if signed)
