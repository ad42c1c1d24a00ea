"""The synergy report's index.html."""

from triads_cli.nulls.monte_carlo import samples_needed
from triads_cli.report.page import render_page
from triads_cli.report.results import Record, Row, Tables, matching
from triads_cli.report.synergy import charts as synergy_charts
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.synergy.triples import ALL

_LISTED = 100
_LISTED_FROM_SCAN = 1000


def render(tables: Tables, record: Record) -> str:
    results = SynergyResults(tables, record)
    signal = [row | {"best": _best_triples(results, row)} for row in results.signal]
    data = {
        "signal": signal,
        "links": {lag: results.best_links(lag, _LISTED) for lag in results.lags},
        "cells": {lag: results.link_cells(lag) for lag in results.lags},
        "charts": {
            "signal": synergy_charts.signal(results.signal, results.alpha),
            "links": synergy_charts.links(results.heat_map.shape, results.alpha),
        },
    }
    regions = [_summary(signal, region, results.alpha) for region in results.regions]
    needed = samples_needed(results.alpha)
    return render_page(
        "synergy", results, data, regions=regions, samples_needed=needed, scan_region=ALL, most_links=_LISTED
    )


def _best_triples(results: SynergyResults, signal: Row) -> list[Row]:
    most = _LISTED_FROM_SCAN if signal["region"] == ALL else _LISTED
    return results.best_triples(signal["region"], signal["lag"], most)


def is_above_chance(signal: Row, alpha: float) -> bool:
    """By more than the spread over year pairs, as in the paper. One pair has none, so phi must also be twice alpha.

    This is a reading aid: triples share links, so their number gives no standard error.
    """
    return bool(signal["phi"] - (signal["phi_std"] or 0) > alpha and signal["phi"] >= 2 * alpha)


def _summary(signal: list[Row], region: str, alpha: float) -> Row:
    """A region at the lag of its highest phi, and the lags at which it clears chance."""
    rows = matching(signal, region=region)
    above = [row for row in rows if is_above_chance(row, alpha)]
    return max(above or rows, key=lambda row: row["phi"]) | {"lags": len(rows), "lags_above": len(above)}
