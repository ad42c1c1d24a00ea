"""The synergy report's index.html."""

from triads_cli.nulls.monte_carlo import samples_needed
from triads_cli.report.page import render_page
from triads_cli.report.results import Record, Row, Tables, distinct, packed, records
from triads_cli.report.synergy import charts, sentences
from triads_cli.report.synergy.results import SynergyResults
from triads_cli.synergy.findings import LINKED, STRONGEST_LINKS
from triads_cli.synergy.published import ALL
from triads_cli.synergy.shuffling import LEVEL

_LISTED_TRIPLES = 100


def render(tables: Tables, record: Record) -> str:
    """Make the page. The browser reads each heat map and each ranking of triples only when it is chosen."""
    results, scanned = SynergyResults(tables, record), "scan_top" in tables
    names = distinct(results.signal, "name")
    maps = [{"region": region or "", "lag": lag} for region in (None, *results.regions) for lag in results.lags]
    rankings = [{name: row[name] for name in ("region", "name", "lag")} for row in results.signal]
    details = [*(_heat_map(results, view) for view in maps), *(_ranking(results, view) for view in rankings)]
    views = [view | {"detail": place} for place, view in enumerate([*maps, *rankings])]
    told = sentences.region_sentences(results)
    data = {
        "lags": results.lags,
        "regions": [row["region"] for row in told],
        "scores": packed(tables["scores"], 3),
        "links": packed(results.named(tables["strongest_links"])),
        "signal": results.same_years or results.signal,
        "years": results.years,
        "maps": views[: len(maps)],
        "rankings": views[len(maps) :],
        "charts": {
            "region": charts.region(),
            "signal": charts.signal(names, len(results.lags), results.alpha),
            "years": charts.years(names, results.alpha),
        },
    }
    return render_page(
        "synergy",
        results,
        data,
        details=details,
        headline=sentences.headline(results),
        regions=told,
        link_sentence=sentences.link_sentence(results),
        scan_sentence=sentences.scan_sentence(results) if scanned else "",
        years_note=sentences.years_note(results),
        p_text=sentences.p_text,
        level=LEVEL,
        linked=LINKED,
        samples_needed=samples_needed(results.alpha),
        most_links=STRONGEST_LINKS,
        most_triples=_LISTED_TRIPLES,
    )


def _heat_map(results: SynergyResults, view: Row) -> Row:
    cells = results.link_cells(view["lag"], view["region"] or None)
    axes = {name: cells[name].unique().tolist() for name in ("technology", "product")}
    return {"chart": charts.links(cells, results.alpha), **axes, **packed(cells[["share", "validated"]], 2)}


def _ranking(results: SynergyResults, view: Row) -> Row:
    best = results.best_triples(view["region"], view["lag"], _LISTED_TRIPLES)
    if view["region"] == ALL:
        best["thinnest"] = [sentences.thinnest_text(row) for row in records(best)]
    return packed(best)
