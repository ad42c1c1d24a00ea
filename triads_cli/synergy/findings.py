"""The tables of the permutation tests, with the rules that turn a p into a verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Bools, Floats
from triads_cli.synergy.links import LinkTest
from triads_cli.synergy.panels import Codes, Pair, Year
from triads_cli.synergy.regions import Region, RegionTest, adjusted
from triads_cli.synergy.shuffling import FEWEST_COUNTRIES, LEVEL
from triads_cli.synergy.tables import Tables, coded, positions, table_of

LINKED, NO_FINDING = "linked", "none"
MOSTLY = 0.75  # of a score's variance: where size and wealth explain this much, little is left to test
TOO_FEW_COUNTRIES = f"cannot test with fewer than {FEWEST_COUNTRIES} countries"
NO_VARIATION = "cannot test, as its countries do not differ beyond size and wealth"
CONFOUNDED = "cannot be told from size and wealth"
RESTS_ON_ONE = "does not hold without one of the countries"
STRONGEST_LINKS = 100  # of each lag
_SUPPORT_CELLS = 1 << 21  # triples x countries, looked at together


def region_tables(
    regions: Sequence[Region],
    tests: Mapping[int, Sequence[RegionTest | None]],
    countries: Mapping[int, int],
    codes: Codes,
) -> Tables:
    """Make `regions`, `scores` and `members`.

    `countries` has the number of countries at each lag, and `tests` the regions' tests at the lags that have enough.
    """
    family = [test for own in tests.values() for test in own if test]
    rows, scores = [], []
    for place, region in enumerate(regions):
        for lag, count in countries.items():
            key = {"region": region.name, "lag": lag}
            row = {**key, "countries": count, "verdict": NO_FINDING, "tested": False}
            if lag in tests and (test := tests[lag][place]):
                rows.append(row | _judged(test, family, codes.countries))
                scores += [key | own for own in _scores(test, codes.countries)]
            else:
                rows.append(row | {"note": NO_VARIATION if lag in tests else TOO_FEW_COUNTRIES})
    members = [
        (region.name, kind, names[column])
        for region in regions
        for kind, names, own in (
            ("technology", codes.technologies, region.technologies),
            ("product", codes.products, region.products),
        )
        for column in own
    ]
    return {name: table_of(name, own) for name, own in (("regions", rows), ("scores", scores), ("members", members))}


def link_columns(test: LinkTest, lags: Sequence[int], codes: Codes, alpha: float) -> dict[str, Any]:
    """Make `correlation`, `p_adjusted` and `validated` for all links, by lag, technology and product."""
    correlation, p = np.full((2, len(lags), len(codes.technologies), len(codes.products)), np.nan)
    for place, lag in enumerate(lags):
        if lag in test.residuals:
            correlation[place], p[place] = test.correlation(lag), test.p_adjusted(lag)
    return {"correlation": correlation.ravel(), "p_adjusted": p.ravel(), "validated": p.ravel() <= alpha}


def link_summaries(links: pd.DataFrame, test: LinkTest, countries: Mapping[int, int]) -> Tables:
    """Make `overview` and `strongest_links` from the table `links`, which has the lags of `countries` in turn."""
    size, overview, strongest = len(links) // len(countries), [], []
    for place, (lag, count) in enumerate(countries.items()):
        own, is_tested = links[place * size : (place + 1) * size], lag in test.residuals
        permutations = len(test.strongest) * is_tested
        overview.append((lag, count, is_tested, permutations, size, own["validated"].sum(), own["p_adjusted"].min()))
        strongest.append(own.nlargest(STRONGEST_LINKS * is_tested, "correlation"))
    return {"overview": table_of("overview", overview), "strongest_links": pd.concat(strongest, ignore_index=True)}


def with_evidence(
    top: pd.DataFrame,
    p_adjusted: Floats | None,
    pairs: Sequence[Pair],
    advantages: Mapping[Year, Bools],
    values: Mapping[Year, Floats],
    codes: Codes,
) -> pd.DataFrame:
    """Add to a scan's triples their two links' `p_adjusted[technology, product]`, and their thinnest support.

    That is the least value in either technology of any country that holds all three activities, as a mean over the
    year pairs in which it does.
    """
    sides = np.array([positions(top[name], codes.technologies) for name in ("technology_a", "technology_b")])
    product = positions(top["product"], codes.products)
    least, where = np.empty(len(top)), np.empty(len(top), int)
    for rows in np.array_split(np.arange(len(top)), -(-len(top) * len(codes.countries) // _SUPPORT_CELLS)):
        total, years = np.zeros((len(codes.countries), 2, len(rows))), np.zeros((len(codes.countries), 1, len(rows)))
        for pair in pairs:
            held, exported = pair.of(advantages)
            holds_all = (held[:, sides[:, rows]].all(1) & exported[:, product[rows]])[:, None]
            total += holds_all * values[pair.years[0]][:, sides[:, rows]]
            years += holds_all
        means = np.divide(total, years, out=np.full(total.shape, np.inf), where=years > 0).reshape(-1, len(rows))
        least[rows], where[rows] = means.min(0), means.argmin(0)
    (country, side), is_held = np.divmod(where, 2), np.isfinite(least)
    p_a, p_b = np.full(sides.shape, np.nan) if p_adjusted is None else p_adjusted[sides, product]
    return top.assign(
        p_adjusted_a=p_a,
        p_adjusted_b=p_b,
        thinnest_value=np.where(is_held, least, np.nan),
        thinnest_country=coded(np.where(is_held, country, -1), codes.countries),
        thinnest_technology=coded(np.where(is_held, sides[side, np.arange(len(top))], -1), codes.technologies),
    )


def _judged(test: RegionTest, family: Sequence[RegionTest], countries: Sequence[str]) -> dict[str, Any]:
    """Make a tested region's columns of `regions`, with its p adjusted for the `family` of all regions and lags."""
    p_adjusted, without_one = adjusted(np.array([test.p, test.p_without_one]), family)
    if p_adjusted <= LEVEL:
        verdict, note = LINKED, RESTS_ON_ONE if without_one > LEVEL else ""
    else:
        is_confounded = max(test.technologies_explained, test.products_explained) >= MOSTLY
        verdict, note = NO_FINDING, CONFOUNDED if is_confounded else ""
    carriers = [
        countries[test.countries[place]] + (" (low in both)" if test.technology_score[place] < 0 else "")
        for place in test.carriers
    ]
    return test._asdict() | {
        "countries": len(test.countries),
        "p_adjusted": p_adjusted,
        "verdict": verdict,
        "p_adjusted_without_one": without_one,
        "weakest_without": countries[test.weakest_without],
        "carried_by": "; ".join(carriers),
        "tested": True,
        "note": note,
    }


def _scores(test: RegionTest, countries: Sequence[str]) -> list[dict[str, Any]]:
    carries = np.isin(np.arange(len(test.countries)), test.carriers)
    return [
        {"country": countries[row], "technology_score": technology, "product_score": product, "carries": carrier}
        for row, technology, product, carrier in zip(
            test.countries, test.technology_score, test.product_score, carries, strict=True
        )
    ]
