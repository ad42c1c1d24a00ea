"""Runs the permutation tests on a folder's layers, over the workers."""

from collections.abc import Sequence
from functools import cached_property, partial

import pandas as pd
import pyarrow as pa

from triads_cli.data.arrays import Floats
from triads_cli.pipeline.runner import Runner, Task, one_blas_thread
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs, files
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.synergy import findings
from triads_cli.synergy.links import LinkTest, Part, link_test, strongest_links
from triads_cli.synergy.panels import Year, years_of
from triads_cli.synergy.regions import region_tests
from triads_cli.synergy.shuffling import FEWEST_COUNTRIES, Comparison, Residuals, Scores, Shuffles, Specialisation
from triads_cli.synergy.tables import Tables


class Inference:
    """The tests of some lags, adjusted for all of them. With `keeps`, the links' permutations stay in the folder."""

    def __init__(self, plan: Plan, runner: Runner, lags: Sequence[int], *, keeps: bool = True) -> None:
        self.plan, self.runner, self.lags, self.keeps = plan, runner, lags, keeps

    @cached_property
    def values(self) -> dict[Year, Floats]:
        """The country x activity values of every year that the lags need."""
        years = years_of(pair for lag in self.lags for pair in self.plan.pairs_at(lag))
        return {year: files.read_matrix(self.plan, year, "value") for year in years}

    @cached_property
    def comparisons(self) -> dict[int, Comparison]:
        yearly = {year: Specialisation.of_year(value) for year, value in self.values.items()}
        return {lag: Comparison.over(self.plan.pairs_at(lag), yearly) for lag in self.lags}

    @cached_property
    def countries(self) -> dict[int, int]:
        """The number of countries at each lag."""
        return {lag: len(comparison.countries) for lag, comparison in self.comparisons.items()}

    @cached_property
    def shuffles(self) -> dict[int, Shuffles]:
        """The permutations of each lag that has enough countries to be tested."""
        settings, lags = self.plan.settings, (lag for lag in self.lags if self.countries[lag] >= FEWEST_COUNTRIES)
        with one_blas_thread():
            return {lag: Shuffles.of(self.comparisons[lag], settings.seed, settings.permutations) for lag in lags}

    def region_tables(self) -> Tables:
        """Test the regions, and make their tables."""
        plan, lags = self.plan, list(self.shuffles) if self.plan.regions else []
        calls = (partial(region_tests, self.comparisons[lag], plan.regions, self.shuffles[lag]) for lag in lags)
        tests = self.runner.run("regions", [Task(call, *costs.testing_regions(plan)) for call in calls])
        return findings.region_tables(plan.regions, dict(zip(lags, tests, strict=True)), self.countries, plan.codes)

    def links(self) -> LinkTest:
        """Test all links."""
        with one_blas_thread():
            residuals = {lag: Scores.of(self.comparisons[lag]).residuals() for lag in self.shuffles}
            return link_test(residuals, self.shuffles, self.plan.settings.alpha, partial(self._strongest, residuals))

    def tables(self, test: LinkTest, links: pd.DataFrame) -> Tables:
        """Add the test of links to the paper's table `links`, summarise that, and test the regions."""
        with one_blas_thread():
            links = links.assign(**findings.link_columns(test, self.lags, self.plan.codes, self.plan.settings.alpha))
        return {"links": links} | findings.link_summaries(links, test, self.countries) | self.region_tables()

    def _strongest(self, residuals: dict[int, Residuals], parts: Sequence[Part]) -> list[Floats]:
        """Return `strongest_links` for each part: from its file where that is current, and else from the workers."""
        stored = {part: self.plan.permutations(*part) for part in parts}
        found = {part: file.read()["strongest"].to_numpy() for part, file in stored.items() if file.is_current()}
        calls = {
            (lag, block): partial(_permute, residuals[lag], self.shuffles[lag], block, file if self.keeps else None)
            for (lag, block), file in stored.items()
            if (lag, block) not in found
        }
        cost = costs.testing_links(self.plan)
        found |= zip(calls, self.runner.run("links", [Task(call, *cost) for call in calls.values()]), strict=True)
        return [found[part] for part in parts]


def _permute(residuals: Residuals, shuffles: Shuffles, block: int, file: Artifact | None) -> Floats:
    strongest = strongest_links(residuals, shuffles, block)
    if file:
        file.write(pa.table({"strongest": strongest}))
    return strongest
