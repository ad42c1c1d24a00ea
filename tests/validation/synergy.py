"""False alarms and power of the synergy tests, on synthetic panels and on the real ones re-paired.

python -m tests.validation.synergy [--networks N] [--only TEXT]

A run has three regions, two lags and 299 permutations, and counts once if any of them has a finding.
The real panels need TRIADS_REAL_DATA.
"""

import argparse
import os
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from triads_cli.synergy.interaction import triple_test
from triads_cli.synergy.links import link_test
from triads_cli.synergy.panels import pairs_at, years_of
from triads_cli.synergy.regions import Region, adjusted, region_tests
from triads_cli.synergy.shuffling import LEVEL, Comparison, Scores, Shuffles, Specialisation

ALPHA = 0.01
PERMUTATIONS = 299
LAGS = (0, 2)
BLOCKS, WIDTH, YEARS = 12, 6, 6
REGIONS = [Region(str(block), *[np.arange(WIDTH) + WIDTH * block] * 2) for block in range(3)]


class Panels(NamedTuple):
    """Each year's country x activity values."""

    technologies: dict
    products: dict
    regions: list = REGIONS
    lags: tuple = LAGS

    def at(self, lag):
        pairs, values = pairs_at(lag, self.technologies, self.products), self._asdict()
        years = years_of(pairs)
        return Comparison.over(pairs, {year: Specialisation.of_year(values[year.input][year.year]) for year in years})


def synthetic(random, countries=48, tilt=0.8, hump=0.0, erratic=0.0, families=0.0, counts=False, **planted):
    """Two panels that share nothing but what the arguments say. Activities come in blocks, and talents drift slowly.

    Rich countries favour some blocks (`tilt`), and so do those in the middle (`hump`). Some countries are more
    specialised than others in both panels (`erratic`). Each of eight families of countries has its own taste in either
    panel (`families`, a share of the variance). With `counts`, technologies are few whole patents.

    Planted are `region`, the correlation of the first blocks; `link`, that of the first activities; and `cells`, what
    the first product gains, in logarithms, where a country holds one or both of the first two technologies.
    """
    wealth, family = random.normal(size=countries), random.integers(8, size=countries)
    size, spread = 0.75 * wealth + 1.3 * random.normal(size=countries), random.lognormal(0, erratic, (countries, 1))
    shared_block, shared_activity = random.normal(size=(2, countries))
    panels, held = [], None
    for is_technology in (True, False):
        block = mixed(random.normal(size=(8, BLOCKS))[family], random.normal(size=(countries, BLOCKS)), families)
        block[:, 0] = mixed(shared_block, block[:, 0], planted.get("region", 0))
        own = 0.8 * np.repeat(block, WIDTH, axis=1) + 0.7 * random.normal(size=(countries, BLOCKS * WIDTH))
        own[:, 0] = mixed(shared_activity, own[:, 0], planted.get("link", 0))
        taste = np.outer(wealth, random.normal(0, tilt, BLOCKS)) + np.outer(wealth**2, random.normal(0, hump, BLOCKS))
        talent = spread * own + np.repeat(taste, WIDTH, axis=1) + random.normal(size=BLOCKS * WIDTH)
        if "cells" in planted and is_technology:
            held = random.random((countries, 2)) < 0.4
            talent[:, :2] = np.where(held, 1.2, -1.5) + 0.4 * random.normal(size=held.shape)
        elif "cells" in planted:
            talent[:, 0] = 0.7 * own[:, 0] + np.array([0, *planted["cells"]])[held.sum(1)] - 2
        drift = random.normal(0, 0.2, (YEARS, *talent.shape)).cumsum(0)
        value = np.exp(size[:, None] + random.normal(0, 0.3, (countries, 1)) + talent + drift)
        panels.append(dict(enumerate(random.poisson(0.3 * value) * 1.0 if counts and is_technology else value)))
    return Panels(*panels)


def mixed(shared, own, share):
    return np.sqrt(share) * shared + np.sqrt(1 - share) * own


@cache
def real(exports):
    folder, names = Path(os.environ["TRIADS_REAL_DATA"]), ["year", "country", "activity", "value"]
    patents = pd.read_csv(folder / "patents_4digit_1995_2012.csv.gz", header=0, names=names).query("year >= 2006")
    if exports == "WIOD":
        products = pd.read_csv(folder / "wiod_exports_1995_2011.csv", header=0, names=names).query("year >= 2006")
        lags, codes = LAGS, {"C21|C22": "c2$|c12$", "B27|D21": "c6$|c7$", "H01|H03|H04": "c14$"}
    else:
        file = folder / "exports_hs4_2017.csv.gz"
        products = pd.read_csv(file, header=0, names=names[1:], dtype={"activity": str}).assign(year=2017)
        lags, codes = (5, 8), {"C21|C22": "26|72", "B27|D21": "44|47|48", "H03": "61|62"}
    countries, panels, axes = sorted(set(patents.country) & set(products.country)), [], []
    for frame in (patents, products):
        wide = frame.pivot(index=["year", "country"], columns="activity", values="value").clip(lower=0)
        panels.append({year: wide.loc[year].reindex(countries).fillna(0).to_numpy() for year in set(frame.year)})
        axes.append(wide.columns.str)
    regions = [Region(a, np.flatnonzero(axes[0].match(a)), np.flatnonzero(axes[1].match(b))) for a, b in codes.items()]
    return Panels(*panels, regions, lags)


def re_paired(random, exports, noise):
    """Each country's patents beside the exports of another, whose rank by size is the same but for noise."""
    panels = real(exports)
    first, second = (sum(panel.values()).sum(1) for panel in panels[:2])
    while True:  # a country that met itself would bring its true links along
        ranks = second.argsort().argsort() + random.normal(0, noise, len(second))
        partner = ranks.argsort()[first.argsort().argsort()]
        if (partner != np.arange(len(partner))).all():
            return panels._replace(products={year: value[partner] for year, value in panels.products.items()})


def findings(panels, seed):
    """Whether each region, and each link, has a finding at any lag."""
    comparisons = {lag: panels.at(lag) for lag in panels.lags}
    shuffles = {lag: Shuffles.of(own, seed, PERMUTATIONS) for lag, own in comparisons.items()}
    by_lag = [region_tests(comparisons[lag], panels.regions, shuffles[lag], leave_out=False) for lag in panels.lags]
    tests = [test for own in by_lag for test in own]
    regions = adjusted(np.array([test.p for test in tests]), tests).reshape(len(by_lag), -1) <= LEVEL
    links = link_test({lag: Scores.of(own).residuals() for lag, own in comparisons.items()}, shuffles, ALPHA)
    return regions.any(0), np.any([links.p_adjusted(lag) <= ALPHA for lag in panels.lags], axis=0)


def false_alarms(draw, seed):
    regions, links = findings(draw(np.random.default_rng(seed)), seed)
    return regions.any(), links.any()


def power(draw, seed):
    regions, links = findings(draw(np.random.default_rng(seed)), seed)
    return regions[0], links[0, 0]


def needs_both(draw, seed, is_planted=True):
    """Of the planted triple, or of the first random one that can be tested."""
    random = np.random.default_rng(seed)
    panels = draw(random)
    comparison = panels.at(panels.lags[0])
    shuffles = Shuffles.of(comparison, seed, PERMUTATIONS)
    technologies, products = (side.strength.shape[1] for side in comparison)
    for _ in range(100):
        triple = (0, 1, 0) if is_planted else (*random.choice(technologies, 2, False), random.integers(products))
        test = triple_test(comparison, *triple, shuffles)
        if is_planted or not np.isnan(test.p):
            break
    return (test.needs_both,)


UNRELATED = {
    "Blocks and persistence": partial(synthetic, tilt=0),
    "The same, and a shared tilt by wealth": synthetic,
    "The tilt, 15 countries": partial(synthetic, countries=15),
    "The tilt, 70 countries": partial(synthetic, countries=70),
    "The tilt, and patents as small counts": partial(synthetic, counts=True),
    "The tilt, and blocks favoured at middle incomes": partial(synthetic, hump=0.4),
    "The tilt, and countries that are erratic in both panels": partial(synthetic, erratic=0.5),
    "The tilt, and families of countries that are alike in both panels": partial(synthetic, families=0.5),
    "Real patents and WIOD, re-paired by noisy size rank": partial(re_paired, exports="WIOD", noise=4),
    "Real patents and HS4, re-paired by noisy size rank": partial(re_paired, exports="HS4", noise=4),
}
PLANTED = {
    f"A {kind} with correlation {strength}, {countries} countries": partial(
        synthetic, countries=countries, **{kind: strength}
    )
    for kind, strengths in (("region", (0.5, 0.7)), ("link", (0.7, 0.9)))
    for strength in strengths
    for countries in (40, 70)
}
TRIPLES = {
    f"{name}, {countries} countries": partial(synthetic, countries=countries, cells=cells)
    for name, cells in {
        "Two additive links, each 2.7 times the RCA": (1, 2),
        "Two additive links, each 7.4 times the RCA": (2, 4),
        "Either technology is enough": (2, 2),
        "Both are needed, for 2.7 times the RCA": (0, 1),
        "Both are needed, for 7.4 times the RCA": (0, 2),
    }.items()
    for countries in (40, 70)
}
TABLES = [
    (["Unrelated panels", "Runs with any region finding", "With any validated link"], false_alarms, UNRELATED),
    (["Planted", "The first region is found", "The first link is validated"], power, PLANTED),
    (["One planted triple", "`explain` says that both are needed"], needs_both, TRIPLES),
    (["A random triple of", "`explain` says that both are needed"], partial(needs_both, is_planted=False), UNRELATED),
]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--networks", type=int, default=200, help="runs of each kind")
    parser.add_argument("--only", default="", help="the rows whose table or name has this text")
    parser.add_argument("--jobs", type=int, default=-1)
    chosen = parser.parse_args(arguments)
    for header, outcome, kinds in TABLES:
        names = [name for name in kinds if chosen.only.lower() in f"{header[0]} {name}".lower()]
        if names:
            print(f"\n| {header[0]} | Runs | {' | '.join(header[1:])} |\n|{' --- |' * (len(header) + 1)}")
        for name in names:
            if name.startswith("Real") and not os.environ.get("TRIADS_REAL_DATA"):
                continue
            runs = max(chosen.networks // 2, 1) if outcome is power or "HS4" in name else chosen.networks
            found = joblib.Parallel(chosen.jobs)(joblib.delayed(outcome)(kinds[name], seed) for seed in range(runs))
            print(f"| {name} | {runs} | {' | '.join(f'{share:.1%}' for share in np.mean(found, axis=0))} |", flush=True)


if __name__ == "__main__":
    from tests.validation import synergy  # by name, or the workers could not find its cached functions

    synergy.main()
