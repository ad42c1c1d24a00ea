"""The findings in plain words, for the terminal and the page alike. They only repeat the tables' verdicts."""

import numpy as np

from triads_cli.report.results import Row, distinct, matching
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.synergy.findings import CONFOUNDED, LINKED, RESTS_ON_ONE
from triads_cli.synergy.panels import spans
from triads_cli.synergy.shuffling import FEWEST_COUNTRIES
from triads_cli.text import amount, counted, listed, quoted

_MOST_NAMED = 3
_NO_TIMING = "The lags share most of their data, so this does not show when an effect arrives."


def headline(results: SynergyResults) -> str:
    """Say which regions and how many links passed the permutation test, and nothing more general."""
    overview = results.rows("overview")
    if not any(row["tested"] for row in overview):
        countries = max(row["countries"] for row in overview)
        return f"Cannot test: there are {countries} countries, and shuffling them needs {FEWEST_COUNTRIES}"
    if linked := matching(results.rows("regions"), verdict=LINKED):
        names = distinct(linked, "region")
        where = f"{len(names)} of {len(results.regions)} regions" if names[_MOST_NAMED:] else listed(map(quoted, names))
        is_fragile = all(row["note"] == RESTS_ON_ONE for row in linked)
        caveat = ", but that rests on a single country" if is_fragile else ""
        return f"Technologies and products go together in {where}{caveat}"
    # The lag that has most is counted, since the same link is usually validated at several.
    if links := max(row["validated"] for row in overview):
        rest = ", but no region does" if results.regions else ""
        return (
            f"{counted(links, 'single link')} {'stands' if links == 1 else 'stand'} out from shuffled countries{rest}"
        )
    return f"No {'region and no ' if results.regions else ''}single link stands out from shuffled countries"


def region_sentences(results: SynergyResults) -> list[Row]:
    """Tell each region's `verdict` and its `details`, the linked ones first. No lag is called the best."""
    told = [_region(matching(results.rows("regions"), region=region)) for region in results.regions]
    return sorted(told, key=lambda row: not row["is_linked"])


def link_sentence(results: SynergyResults) -> str:
    """Say how many single links are validated."""
    tested = matching(results.rows("overview"), tested=True)
    if not tested:
        return "Single links cannot be tested either." if results.regions else "Single links cannot be tested."
    links, validated = counted(tested[0]["links"], "single link"), [row for row in tested if row["validated"]]
    if not validated:
        least = min(row["least_p_adjusted"] for row in tested)
        return (
            f"Of {links}, none is validated: the least adjusted p is {p_text(least)}, and alpha is {results.alpha:g}."
        )
    sizes = distinct(validated, "validated")
    counts = "; ".join(f"{size:,} at {lags_text(matching(validated, validated=size))}" for size in sizes)
    return f"Of {links}, the test validates {counts} (alpha = {results.alpha:g})."


def scan_sentence(results: SynergyResults) -> str:
    """Say whether anything among the scan's best triples passed a test."""
    top = results.tables["scan_top"]
    opening = "The scan ranks triples and tests none of them, as some come first by chance among so many."
    if top["p_adjusted_a"].isna().all():
        return f"{opening} Nothing in it passed a test: there are too few countries to test their links."
    passed = (top[["p_adjusted_a", "p_adjusted_b"]] <= results.alpha).sum(axis=1)
    if not passed.any():
        return f"{opening} Nothing in it passed a test: no link of its best {len(top):,} is validated."
    return (
        f"{opening} Of its best {len(top):,}, both links are validated in {(passed == 2).sum():,} and one link in "
        f"{(passed == 1).sum():,}. Even two validated links do not show that both technologies are needed."
    )


def years_note(results: SynergyResults) -> str:
    """Say which years the comparison of lags is over."""
    if not results.same_years:
        return "These lags have no year in common, so a difference between them may come from the calendar."
    row = results.same_years[0]
    return f"Every lag is a mean over the {row['held']} of {row['years']}."


def lags_text(rows: list[Row]) -> str:
    """Name the rows' lags, as in `lag 3`, `lags 0, 1 and 3` or `lags 0 to 8 and 10 to 16`."""
    lags = np.sort([row["lag"] for row in rows])
    runs = [run.tolist() for run in np.split(lags, np.flatnonzero(np.diff(lags) > 1) + 1)]
    parts = [part for run in runs for part in ([spans(run)] if len(run) > 2 else run)]
    return f"lag{'s' if len(lags) > 1 else ''} {listed(parts)}"


def p_text(p: float) -> str:
    """Write a p with two significant digits."""
    return f"{p:.2g}" if p >= 1e-4 else f"{p:.0e}"


def thinnest_text(row: Row) -> str:
    """Write a scanned triple's thinnest support, as in `1 (LVA, B27D)`."""
    if row["thinnest_value"] is None:
        return "no country"
    return f"{amount(row['thinnest_value'])} ({row['thinnest_country']}, {row['thinnest_technology']})"


def _region(rows: list[Row]) -> Row:
    tested, linked = matching(rows, tested=True), matching(rows, verdict=LINKED)
    row = (linked or tested or rows)[0]
    if linked:
        others = [own for own in rows if own not in linked]
        verdict = f"linked at {lags_text(linked)}" + (f", with no finding at {lags_text(others)}" if others else "")
        details = _evidence(row) + (f" {_NO_TIMING}" if others else "")
    elif tested:
        is_confounded = all(own["note"] == CONFOUNDED for own in tested)
        low, high = (f"{end(own['correlation'] for own in tested):z.2f}" for end in (min, max))
        verdict = CONFOUNDED if is_confounded else "no finding"
        details = (
            f"The correlation is {low if low == high else f'{low} to {high}'}, with an adjusted p of "
            f"{p_text(min(own['p_adjusted'] for own in tested))}{' or more' if tested[1:] else ''}. {_explained(row)}"
        )
        if is_confounded:
            details += " That leaves little to test, so this is no evidence against a link."
    else:
        verdict, details = row["note"], ""
    return {
        "region": row["region"],
        "lag": row["lag"],
        "is_linked": bool(linked),
        "verdict": verdict,
        "details": details,
    }


def _evidence(row: Row) -> str:
    without, p = row["weakest_without"], p_text(row["p_adjusted_without_one"])
    robustness = (
        f"It does not hold without {without} (adjusted p = {p})."
        if row["note"] == RESTS_ON_ONE
        else f"It holds without any one country (at worst {p}, without {without})."
    )
    return (
        f"At lag {row['lag']} the correlation is {row['correlation']:.2f} (adjusted p = {p_text(row['p_adjusted'])}), "
        f"and {row['raw_correlation']:z.2f} before size and wealth are taken out. "
        f"{robustness} It is carried by {listed(row['carried_by'].split('; '))}. {_explained(row)}"
    )


def _explained(row: Row) -> str:
    return (
        f"Size and wealth account for {row['technologies_explained']:.0%} of its technology score and "
        f"{row['products_explained']:.0%} of its product score."
    )
