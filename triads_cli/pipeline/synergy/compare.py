"""Compares the verdicts of two synergy runs, and tells a change from the noise of the permutations."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats
from triads_cli.pipeline.differences import Finished, changed_data, changed_settings, section
from triads_cli.pipeline.synergy.inference import Inference
from triads_cli.pipeline.synergy.study import SynergyStudy
from triads_cli.synergy.panels import years_of
from triads_cli.synergy.shuffling import LEVEL
from triads_cli.text import Show

_LISTED = 20
_FALSE_ALARMS = 0.01  # at most, among all verdicts that flipped
_INFLATION_NOISE = 0.15  # of a p, as the inflation is measured with random numbers too
_KEYS = {"regions": ["region", "lag"], "links": ["lag", "technology", "product"]}


class _Run:
    """One run's tests. Those of a report of format 1, which has none, are made from its layers."""

    def __init__(self, finished: Finished) -> None:
        study, self.tables = SynergyStudy.stored(finished.folder, {}), finished.tables
        self.plan = plan = study.plan
        self.levels = {"regions": LEVEL, "links": plan.settings.alpha}
        self.digests = {str(year): digest for year, digest in plan.contents.digests.items()}
        if "regions" not in self.tables:
            study.require(study.layer_files(), "fit")
            inference = Inference(plan, study.runner, plan.lags, keeps=False)
            self.tables = inference.tables(inference.links(), self.tables["links"])
        self.permutations = {
            "regions": plan.settings.permutations,
            "links": self.tables["overview"]["permutations"].max(),
        }

    def question(self, name: str) -> object:
        """Return what decides a table's verdicts but for the random numbers."""
        data = [self.digests[str(year)] for year in years_of(self.plan.pairs)]
        regions = self.plan.settings.regions if name == "regions" else None
        return data, self.plan.lags, self.levels[name], self.plan.settings.permutations, regions

    def variance(self, name: str, p: Floats) -> Floats:
        """Return the variance that the random numbers give to a table's adjusted p."""
        return p * (1 - p) / max(self.permutations[name], 1) + np.square(_INFLATION_NOISE * np.minimum(p, LEVEL))


def compare(old: Finished, new: Finished, show: Show) -> bool:
    """Show what differs, and return whether a region's verdict or a link's validation changed by more than noise."""
    before, after = _Run(old), _Run(new)
    sections = [changed_data(before.digests, after.digests), changed_settings(old.manifest, new.manifest)]
    is_changed = False
    for name, title in (("regions", "Regions whose verdict changed"), ("links", "Links whose validation changed")):
        flipped = _flipped(before, after, name)
        real = flipped[_is_real(before, after, name, flipped)]
        text = section(title, [*_KEYS[name], "old adjusted p", "new adjusted p"], real.to_numpy().tolist(), _LISTED)
        if noise := len(flipped) - len(real):
            text += f"\n{noise:,} flipped within sampling noise."
        sections.append(text)
        is_changed |= not real.empty
    show("\n\n".join(sections))
    return is_changed


def _flipped(old: _Run, new: _Run, name: str) -> pd.DataFrame:
    """List the rows that are a finding in one run only, at the lags that both have, largest change first.

    A link that one run lacks has gained or lost a code. A region that one lacks was not asked about.
    """
    keys, runs = _KEYS[name], (old, new)
    tables = [run.tables[name][[*keys, "p_adjusted"]] for run in runs]
    found = pd.concat([table[table["p_adjusted"] <= run.levels[name]] for run, table in zip(runs, tables, strict=True)])
    rows = found[found["lag"].isin(set(old.plan.lags) & set(new.plan.lags))][keys].drop_duplicates(keep=False)
    for column, table in zip(("old", "new"), tables, strict=True):
        near = table[table[keys[-1]].isin(rows[keys[-1]])].rename(columns={"p_adjusted": column})
        rows = rows.merge(near, on=keys, how="left" if name == "links" else "inner")
    return rows.iloc[np.argsort(-(rows["old"].fillna(1) - rows["new"].fillna(1)).abs().to_numpy(), kind="stable")]


def _is_real(old: _Run, new: _Run, name: str, flipped: pd.DataFrame) -> Bools:
    """Tell which pairs of p, on different sides of their levels, are further from agreeing than noise explains."""
    if flipped.empty or old.question(name) == new.question(name):
        return np.zeros(len(flipped), bool)
    before, after = (flipped[column].fillna(1).to_numpy() for column in ("old", "new"))
    gap = np.abs(before - old.levels[name]) + np.abs(after - new.levels[name])
    errors = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / len(flipped))
    return np.asarray(gap > errors * np.sqrt(old.variance(name, before) + new.variance(name, after)))
